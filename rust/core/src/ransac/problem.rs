//! What the search needs to know about a kind of model.

use std::ops::{Add, Mul, Sub};

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, mask32x16};

use super::Blocks;

/// The same on every processor, so that a seed draws the same samples everywhere.
pub const LANES: usize = 16;
/// One number for each of [`LANES`] samples or points.
pub type Lanes<S> = f32x16<S>;
/// One truth value for each lane.
pub type Mask<S> = mask32x16<S>;

/// One number or a vector of them.
pub trait Real: Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> {
    /// `self * factor + term`, fused where that is faster.
    fn times_plus(self, factor: Self, term: Self) -> Self;
    /// The number 1, of the same type.
    fn one(self) -> Self;
}

impl Real for f64 {
    #[inline(always)]
    fn times_plus(self, factor: Self, term: Self) -> Self {
        self * factor + term
    }

    #[inline(always)]
    fn one(self) -> Self {
        1.0
    }
}

impl<S: Simd> Real for Lanes<S> {
    #[inline(always)]
    fn times_plus(self, factor: Self, term: Self) -> Self {
        self.mul_add(factor, term)
    }

    #[inline(always)]
    fn one(self) -> Self {
        Self::splat(self.simd, 1.0)
    }
}

/// Models of `P` parameters for points of `D` coordinates, which should be of order one.
///
/// Mark `solve`, `error` and all that they call `#[inline(always)]`: that is how they get compiled
/// for each instruction set.
pub trait Problem<const D: usize, const P: usize>: Sync {
    /// The points in a minimal sample, from 1 to 16.
    const SAMPLE_SIZE: usize;
    /// The time to draw and solve a sample, in point checks. It sets Wald's threshold.
    const SAMPLE_COST: f64 = 60.0;
    /// The share of samples of inliers for which `solve` finds the right model.
    const SOLVED_SHARE: f64 = 1.0;

    /// Pushes the models through a sample, of which each lane holds another.
    fn solve<S: Simd>(&self, simd: S, sample: &[[Lanes<S>; D]], models: &mut Models<P>);

    /// The squared error as a numerator and a denominator, neither of them negative.
    fn error<T: Real>(model: &[T; P], point: &[T; D]) -> (T, T);

    /// The nearest model that meets the problem's constraints exactly.
    fn project(&self, model: [f64; P]) -> [f64; P] {
        model
    }

    /// One step of reweighted least squares, or `None` if there is none to take.
    fn refine(&self, _model: &[f64; P], _points: Blocks<D>, _kernel: Kernel) -> Option<[f64; P]> {
        None
    }
}

/// Robust weights: Cauchy's, which halve at `knee`, times Tukey's, which end at `reach`.
#[derive(Clone, Copy, Debug)]
pub struct Kernel {
    /// The error at which Cauchy's weight is a half.
    pub knee: f32,
    /// The error at which Tukey's weight reaches zero.
    pub reach: f32,
}

impl Kernel {
    /// The weight of each lane, from 0 to 1.
    #[inline(always)]
    pub fn weight<S: Simd>(self, squared_error: Lanes<S>) -> Lanes<S> {
        let taper = squared_error.mul_add(-self.reach.powi(-2), 1.0).max(0.0);
        taper * taper / squared_error.mul_add(self.knee.powi(-2), 1.0)
    }
}

/// Collects a solver's models.
pub struct Models<const P: usize> {
    pub(super) groups: Vec<([[f32; LANES]; P], u16)>,
}

impl<const P: usize> Models<P> {
    /// Adds the model of each lane that is `valid`.
    #[inline(always)]
    pub fn push<S: Simd>(&mut self, models: &[Lanes<S>; P], valid: Mask<S>) {
        let mut values = [[0.0; LANES]; P];
        for (values, lanes) in values.iter_mut().zip(models) {
            lanes.store_slice(values);
        }
        self.groups.push((values, valid.to_bitmask() as u16));
    }
}

/// One model on every lane.
#[inline(always)]
pub(crate) fn splat<S: Simd, const P: usize>(simd: S, model: &[f64; P]) -> [Lanes<S>; P] {
    let mut lanes = [Lanes::splat(simd, 0.0); P];
    for (lanes, &value) in lanes.iter_mut().zip(model) {
        *lanes = Lanes::splat(simd, value as f32);
    }
    lanes
}

/// The sum of the lanes, added in the same order at every vector level.
#[inline(always)]
pub(crate) fn total<S: Simd>(lanes: Lanes<S>) -> f64 {
    let (low, high) = lanes.split();
    let (low, high) = (low + high).split();
    let [a, b, c, d] = (low + high).to_array();
    f64::from((a + c) + (b + d))
}
