//! Homographies from four matches. The error is the distance in the second image.

use super::algebra::{Square, apply, cross, flat, square};
use super::refine::{Smooth, Terms, step};
use crate::ransac::prelude::*;

/// Twice the area of a triangle that still counts as one, in normalised units.
pub(super) const LEAST_AREA: f32 = 1e-6;

pub(super) struct Homography;

/// Twice the signed area of a triangle in each image.
#[inline(always)]
pub(super) fn areas<S: Simd>(
    a: &[Lanes<S>; 4],
    b: &[Lanes<S>; 4],
    c: &[Lanes<S>; 4],
) -> [Lanes<S>; 2] {
    [
        (b[0] - a[0]).mul_sub(c[1] - a[1], (b[1] - a[1]) * (c[0] - a[0])),
        (b[2] - a[2]).mul_sub(c[3] - a[3], (b[3] - a[3]) * (c[2] - a[2])),
    ]
}

/// The map that takes each of three points to its match, with that one's given weight.
#[inline(always)]
pub(super) fn through_triangle<S: Simd>(
    simd: S,
    sample: &[[Lanes<S>; 4]],
    weights: [Lanes<S>; 3],
) -> [Lanes<S>; 9] {
    let mut model = [Lanes::splat(simd, 0.0); 9];
    for (corner, weight) in weights.into_iter().enumerate() {
        let (b, c, one) = (sample[(corner + 1) % 3], sample[(corner + 2) % 3], weight.one());
        let opposite = cross(&[b[0], b[1], one], &[c[0], c[1], one]);
        let target = [sample[corner][2] * weight, sample[corner][3] * weight, weight];
        for (index, entry) in model.iter_mut().enumerate() {
            *entry = target[index / 3].mul_add(opposite[index % 3], *entry);
        }
    }
    model
}

impl Problem<4, 9> for Homography {
    const SAMPLE_SIZE: usize = 4;

    /// The fourth point's barycentric coordinates in the two images give the weights.
    #[inline(always)]
    fn solve<S: Simd>(&self, simd: S, sample: &[[Lanes<S>; 4]], models: &mut Models<9>) {
        let [first, second] = areas(&sample[0], &sample[1], &sample[2]);
        let mut valid = first.abs().min(second.abs()).simd_gt(LEAST_AREA);
        let (mut weights, scale) = ([first; 3], second.recip());
        for (corner, weight) in weights.iter_mut().enumerate() {
            let [from, to] =
                areas(&sample[3], &sample[(corner + 1) % 3], &sample[(corner + 2) % 3]);
            *weight = to / from * scale;
            // A plane seen by both cameras keeps the sense of all its triangles, or mirrors all.
            valid &= from.abs().min(to.abs()).simd_gt(LEAST_AREA) & (*weight * first).simd_gt(0.0);
        }
        models.push(&through_triangle(simd, sample, weights), valid);
    }

    #[inline(always)]
    fn error<T: Real>(model: &[T; 9], &[x, y, u, v]: &[T; 4]) -> (T, T) {
        let [a, b, depth] = apply(model, x, y);
        let (across, down) = (a - u * depth, b - v * depth);
        (across.times_plus(across, down * down), depth * depth)
    }

    fn project(&self, model: [f64; 9]) -> [f64; 9] {
        flat(&square(&model).normalize())
    }

    fn refine(&self, model: &[f64; 9], points: Blocks<4>, kernel: Kernel) -> Option<[f64; 9]> {
        step::<Self, 4>(model, points, kernel, &[square(model)])
    }
}

impl Smooth<4> for Homography {
    #[inline(always)]
    fn terms<S: Simd>(
        model: &[Lanes<S>; 9],
        &[x, y, u, v]: &[Lanes<S>; 4],
        inverse: Lanes<S>,
        weight: Lanes<S>,
    ) -> Terms<S, 4> {
        let [a, b, depth] = apply(model, x, y);
        let (a, b) = (a * (depth * inverse), b * (depth * inverse));
        let (first, second) = (weight * depth * inverse, weight * inverse);
        let (across, down) = ((a - u) * first, (b - v) * first);
        Terms {
            curvature: [second, second * a, second * b, second * a.mul_add(a, b * b)],
            gradient: [across, down, -a.mul_add(across, b * down)],
            point: [x, y],
        }
    }

    fn curvature([one, a, b, squares]: [f64; 4]) -> Square {
        Square::new(one, 0.0, -a, 0.0, one, -b, -a, -b, squares)
    }
}
