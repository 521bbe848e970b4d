//! Fundamental matrices from seven matches. The error is Sampson's distance.

use super::algebra::{Square, apply, cofactors, cross, dot, epipolar_basis, flat, normal, square};
use super::refine::{Smooth, Terms, step};
use super::roots::real_roots;
use crate::ransac::prelude::*;

pub(super) struct Fundamental;

/// The algebraic residual, and its derivative by each of the four coordinates.
#[inline(always)]
fn residual<T: Real>(f: &[T; 9], &[x, y, u, v]: &[T; 4]) -> (T, [T; 4]) {
    let [a, b, c] = apply(f, x, y);
    let back = [
        f[0].times_plus(u, f[3].times_plus(v, f[6])),
        f[1].times_plus(u, f[4].times_plus(v, f[7])),
    ];
    (a.times_plus(u, b.times_plus(v, c)), [back[0], back[1], a, b])
}

/// Whether all the points can be on one side of each camera (Chum, Werner and Matas, 2004).
#[inline(always)]
pub(super) fn is_oriented<S: Simd>(
    simd: S,
    f: &[Lanes<S>; 9],
    sample: &[[Lanes<S>; 4]],
) -> Mask<S> {
    let epipole = normal(simd, &[[f[0], f[3], f[6]], [f[1], f[4], f[7]], [f[2], f[5], f[8]]]);
    let (mut all_ahead, mut all_behind) = (Mask::splat(simd, true), Mask::splat(simd, true));
    for &[x, y, u, v] in sample {
        let side = dot(&cross(&epipole, &[u, v, u.one()])[..2], &apply(f, x, y)[..2]);
        all_ahead &= side.simd_gt(0.0);
        all_behind &= side.simd_lt(0.0);
    }
    all_ahead | all_behind
}

/// A near matrix of rank two and unit norm, by Newton's method on the determinant.
pub(super) fn singular(matrix: &Square) -> Square {
    let mut matrix = matrix.normalize();
    for _ in 0..20 {
        let (slope, determinant) = (cofactors(&matrix), matrix.determinant());
        if determinant.abs() <= 1e-16 * slope.norm() {
            break;
        }
        matrix -= slope * (determinant / slope.norm_squared());
    }
    matrix
}

impl Problem<4, 9> for Fundamental {
    const SAMPLE_SIZE: usize = 7;
    const SAMPLE_COST: f64 = 250.0;
    const SOLVED_SHARE: f64 = 0.9;

    #[inline(always)]
    fn solve<S: Simd>(&self, simd: S, sample: &[[Lanes<S>; 4]], models: &mut Models<9>) {
        let [a, b] = epipolar_basis::<S, 7, 2>(simd, sample, &[[0.8, 0.6], [-0.6, 0.8]]);
        let mut cubic = [Lanes::splat(simd, 0.0); 4];
        for (i, first) in [&a, &b].into_iter().enumerate() {
            for (j, second) in [&a, &b].into_iter().enumerate() {
                let minors = cross(&first[..3], &second[3..6]);
                cubic[i + j] += dot(&minors, &a[6..]);
                cubic[i + j + 1] += dot(&minors, &b[6..]);
            }
        }
        let roots = real_roots::<S, 4, 2>(simd, &cubic);
        for (root, valid) in roots.values.into_iter().zip(roots.valid).take(roots.count) {
            let mut model = a;
            for (entry, other) in model.iter_mut().zip(b) {
                *entry = other.mul_add(root, *entry);
            }
            models.push(&model, valid & is_oriented(simd, &model, sample));
        }
    }

    #[inline(always)]
    fn error<T: Real>(model: &[T; 9], point: &[T; 4]) -> (T, T) {
        let (residual, [a, b, c, d]) = residual(model, point);
        (residual * residual, a.times_plus(a, b * b) + c.times_plus(c, d * d))
    }

    fn project(&self, model: [f64; 9]) -> [f64; 9] {
        flat(&singular(&square(&model)))
    }

    fn refine(&self, model: &[f64; 9], points: Blocks<4>, kernel: Kernel) -> Option<[f64; 9]> {
        let fixed = [square(model), cofactors(&square(model))];
        step::<Self, 6>(model, points, kernel, &fixed).map(|moved| self.project(moved))
    }
}

impl Smooth<6> for Fundamental {
    /// Sampson's distance changes like the algebraic residual of the points moved onto the model.
    #[inline(always)]
    fn terms<S: Simd>(
        model: &[Lanes<S>; 9],
        point: &[Lanes<S>; 4],
        inverse: Lanes<S>,
        weight: Lanes<S>,
    ) -> Terms<S, 6> {
        let (residual, slopes) = residual(model, point);
        let (mut moved, back) = (*point, -residual * inverse);
        for (coordinate, slope) in moved.iter_mut().zip(slopes) {
            *coordinate = slope.mul_add(back, *coordinate);
        }
        let ([x, y, u, v], one) = (moved, weight * inverse);
        let (along_u, along_v) = (one * u, one * v);
        Terms {
            curvature: [along_u * u, along_u * v, along_u, along_v * v, along_v, one],
            gradient: [along_u * residual, along_v * residual, one * residual],
            point: [x, y],
        }
    }

    fn curvature([uu, uv, u, vv, v, one]: [f64; 6]) -> Square {
        Square::new(uu, uv, u, uv, vv, v, u, v, one)
    }
}
