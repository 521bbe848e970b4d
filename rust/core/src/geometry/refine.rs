//! One Gauss-Newton step on the geometric error, for every kind of 3x3 model.
//!
//! The derivative of each error by the matrix is an outer product with a point of the first image.
//! So the normal equations are sums of Kronecker products, and few sums have to be kept. They are
//! added up on lanes and solved in `f64`.

use nalgebra::{SMatrix, SVector};

use super::algebra::{Square, flat};
use crate::ransac::prelude::*;
use crate::ransac::{splat, total};
use crate::simd::vectorized;

/// Rounding in the sums would otherwise decide the directions that the data leaves open.
const DAMPING: f64 = 1e-7;
/// How much more a step across the constraints costs than one along them.
const STIFFNESS: f64 = 1e3;

/// What one match adds to the normal equations, apart from the factor of `point`.
pub(super) struct Terms<S: Simd, const K: usize> {
    pub curvature: [Lanes<S>; K],
    pub gradient: [Lanes<S>; 3],
    pub point: [Lanes<S>; 2],
}

pub(super) trait Smooth<const K: usize>: Problem<4, 9> {
    /// `inverse` is one over the error's denominator. It and `weight` are 0 for outliers.
    fn terms<S: Simd>(
        model: &[Lanes<S>; 9],
        point: &[Lanes<S>; 4],
        inverse: Lanes<S>,
        weight: Lanes<S>,
    ) -> Terms<S, K>;

    /// The symmetric matrix whose distinct entries `Terms::curvature` holds.
    fn curvature(entries: [f64; K]) -> Square;
}

/// The model moved by one step at right angles to each of `fixed`.
pub(super) fn step<Q: Smooth<K>, const K: usize>(
    model: &[f64; 9],
    blocks: Blocks<4>,
    kernel: Kernel,
    fixed: &[Square],
) -> Option<[f64; 9]> {
    let (curvatures, gradient) = vectorized!(simd => sums::<_, Q, K>(simd, model, blocks, kernel));
    const MOMENT: [[usize; 3]; 3] = [[0, 1, 2], [1, 3, 4], [2, 4, 5]];
    let curvatures = curvatures.map(Q::curvature);
    let mut normal =
        SMatrix::<f64, 9, 9>::from_fn(|i, j| curvatures[MOMENT[i % 3][j % 3]][(i / 3, j / 3)]);
    let size = normal.trace();
    for index in 0..9 {
        normal[(index, index)] *= 1.0 + DAMPING;
    }
    for direction in fixed {
        let direction = SVector::from(flat(direction));
        normal += direction * (STIFFNESS * size / direction.norm_squared()) * direction.transpose();
    }
    let moved = SVector::from(*model) - normal.cholesky()?.solve(&SVector::from(gradient));
    moved.iter().all(|value| value.is_finite()).then(|| moved.into())
}

#[inline(always)]
fn sums<S: Simd, Q: Smooth<K>, const K: usize>(
    simd: S,
    model: &[f64; 9],
    blocks: Blocks<4>,
    kernel: Kernel,
) -> ([[f64; K]; 6], [f64; 9]) {
    let (model, zero) = (splat(simd, model), Lanes::splat(simd, 0.0));
    let (mut curvatures, mut gradient) = ([[zero; K]; 6], [zero; 9]);
    for block in 0..blocks.count() {
        let point = blocks.load(simd, block);
        let (numerator, denominator) = Q::error(&model, &point);
        let near = blocks.real(simd, block, numerator.simd_lt(denominator * kernel.reach.powi(2)));
        let inverse = near.select(denominator.recip(), zero);
        let weight = near.select(kernel.weight(numerator * inverse), zero);
        let terms = Q::terms(&model, &point, inverse, weight);
        let [x, y] = terms.point;
        for (sums, moment) in curvatures.iter_mut().zip([x * x, x * y, x, y * y, y, x.one()]) {
            for (sum, entry) in sums.iter_mut().zip(terms.curvature) {
                *sum = entry.mul_add(moment, *sum);
            }
        }
        for (sums, entry) in gradient.as_chunks_mut().0.iter_mut().zip(terms.gradient) {
            let [a, b, c] = *sums;
            *sums = [entry.mul_add(x, a), entry.mul_add(y, b), entry + c];
        }
    }
    let mut totals = ([[0.0; K]; 6], [0.0; 9]);
    for (value, lanes) in totals.0.as_flattened_mut().iter_mut().zip(curvatures.as_flattened()) {
        *value = total(*lanes);
    }
    for (value, lanes) in totals.1.iter_mut().zip(gradient) {
        *value = total(lanes);
    }
    totals
}
