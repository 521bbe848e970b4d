//! Checks a model against the points, a point on each lane.

use fearless_simd::prelude::*;

use super::problem::{splat, total};
use super::{Blocks, LANES, Lanes, Points, Problem};
use crate::simd::vectorized;
use crate::sprt::BernoulliTest;

/// A model whose log likelihood ratio falls below this is scored without more testing.
const CONVINCING: f32 = -5.0;
/// Points add to a score up to this many thresholds away, by Tukey's loss.
const SCORED_TO: f32 = 1.5;
/// Scoring is given up this many standard deviations below the score to beat (Capel, 2005). That
/// is checked after so many blocks, and after each doubling.
const HOPELESS: f64 = 3.0;
const FIRST_LOOK: usize = 4;

/// How bad models are told from those that deserve a look at every point.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Verification {
    /// Wald's sequential test.
    #[default]
    Wald,
    /// T(d,d): the given number of random points, from 1 to 16, must all agree.
    PreTest(usize),
    /// Every model sees every point.
    Plain,
}

/// A model that has seen every point.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scored<const P: usize> {
    /// Its parameters.
    pub model: [f64; P],
    /// Each point adds 1 if it fits exactly, and less the worse it does.
    pub score: f64,
    /// The number of points within the threshold.
    pub inliers: usize,
}

/// The verification in force during one round.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Screen {
    Wald(Sequential),
    PreTest(usize),
    Plain,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Sequential {
    pub test: BernoulliTest,
    steps: [f32; 2],
    bound: f32,
    /// Blocks before the first decision: those that a usual bad model needs.
    head: usize,
}

impl Sequential {
    pub fn new(test: BernoulliTest) -> Self {
        let bound = test.threshold.ln();
        let head = (bound / test.drift(test.bad) / LANES as f64).ceil().clamp(1.0, 64.0) as usize;
        Self { test, steps: test.steps().map(|step| step as f32), bound: bound as f32, head }
    }
}

pub(super) struct Screening {
    pub passed: bool,
    pub checked: u32,
    pub agreed: u32,
}

impl Screen {
    /// The chance that a model with this share of inliers passes.
    pub fn survival(&self, share: f64) -> f64 {
        match self {
            Self::Wald(sequential) => sequential.test.survival(share),
            Self::PreTest(points) => share.powi(*points as i32),
            Self::Plain => 1.0,
        }
    }

    /// Reads full blocks only, going round from a place that `random` picks.
    #[inline(always)]
    pub fn run<S: Simd, Q: Problem<D, P>, const D: usize, const P: usize>(
        &self,
        simd: S,
        model: &[Lanes<S>; P],
        blocks: Blocks<D>,
        threshold: f32,
        random: u32,
    ) -> Screening {
        let full = blocks.points() / LANES;
        let mut at = ((u64::from(random) * full as u64) >> 32) as usize;
        match *self {
            Self::Wald(Sequential { steps, bound, head, .. }) if full > 0 => {
                let (mut seen, mut agreed, mut stretch) = (0, 0, head.min(full));
                loop {
                    for _ in 0..stretch {
                        agreed += agreeing::<S, Q, D, P>(model, &blocks.load(simd, at), threshold)
                            .count_ones();
                        at = if at + 1 == full { 0 } else { at + 1 };
                    }
                    seen += stretch;
                    let checked = (seen * LANES) as u32;
                    let ratio = agreed as f32 * steps[0] + (checked - agreed) as f32 * steps[1];
                    if ratio > bound || ratio < CONVINCING || seen == full {
                        return Screening { passed: ratio <= bound, checked, agreed };
                    }
                    stretch = head.div_ceil(2).min(full - seen);
                }
            }
            Self::PreTest(points) if full > 0 => {
                let lanes = agreeing::<S, Q, D, P>(model, &blocks.load(simd, at), threshold);
                let agreed = lanes.rotate_left(random >> 12).trailing_ones().min(points as u32);
                let passed = agreed == points as u32;
                Screening { passed, checked: agreed + u32::from(!passed), agreed }
            }
            _ => Screening { passed: true, checked: 0, agreed: 0 },
        }
    }
}

#[inline(always)]
fn agreeing<S: Simd, Q: Problem<D, P>, const D: usize, const P: usize>(
    model: &[Lanes<S>; P],
    point: &[Lanes<S>; D],
    threshold: f32,
) -> u16 {
    let (numerator, denominator) = Q::error(model, point);
    numerator.simd_lt(denominator * (threshold * threshold)).to_bitmask() as u16
}

impl<const P: usize> Scored<P> {
    pub(crate) fn new<Q: Problem<D, P>, const D: usize>(
        model: [f64; P],
        blocks: Blocks<D>,
        threshold: f32,
    ) -> Self {
        vectorized!(simd => Self::unless_below::<_, Q, D>(simd, model, blocks, threshold, 0.0).0)
    }

    /// Gives up, with a score of zero, once the points so far show that the score will not reach
    /// `bar`. Also returns how many points it took.
    #[inline(always)]
    pub(super) fn unless_below<S: Simd, Q: Problem<D, P>, const D: usize>(
        simd: S,
        model: [f64; P],
        blocks: Blocks<D>,
        threshold: f32,
        bar: f64,
    ) -> (Self, usize) {
        let (lanes, zero) = (splat(simd, &model), Lanes::splat(simd, 0.0));
        let (limit, reach) = (threshold * threshold, (SCORED_TO * threshold).powi(2));
        let (mut score, mut inliers) = (zero, zero);
        let (mut start, mut end) = (0, if bar > 0.0 { FIRST_LOOK } else { usize::MAX });
        loop {
            for block in start..end.min(blocks.count()) {
                let (numerator, denominator) = Q::error(&lanes, &blocks.load(simd, block));
                let error = numerator / denominator;
                let gain = blocks
                    .real(simd, block, error.simd_lt(reach))
                    .select(error.mul_add(-1.0 / reach, 1.0), zero);
                score = (gain * gain).mul_add(gain, score);
                inliers += gain.simd_gt(1.0 - limit / reach).select(zero + 1.0, zero);
            }
            if end >= blocks.count() {
                let scored = Self { model, score: total(score), inliers: total(inliers) as usize };
                return (scored, blocks.points());
            }
            // The points are a random sample, and gains from 0 to 1 vary no more than a coin does.
            let all = blocks.points() as f64;
            let (seen, rate) = ((end * LANES) as f64, bar / all);
            let variance = seen * rate * (1.0 - rate) * (1.0 - seen / all);
            let lacking = seen * rate - total(score);
            if lacking > 0.0 && lacking * lacking > HOPELESS * HOPELESS * variance {
                return (Self { model, score: 0.0, inliers: 0 }, end * LANES);
            }
            (start, end) = (end, 2 * end);
        }
    }
}

/// The error of each row: not squared, and infinite where there is none.
pub(crate) fn errors<Q: Problem<D, P>, const D: usize, const P: usize>(
    model: &[f64; P],
    points: &Points<D>,
) -> Vec<f32> {
    let mut errors = vec![0.0; points.rows().len()];
    vectorized!(simd => {
        let model = splat(simd, model);
        for (block, rows) in points.order().chunks(LANES).enumerate() {
            let (numerator, denominator) = Q::error(&model, &points.blocks().load(simd, block));
            let lanes = (numerator / denominator).sqrt().min_precise(f32::INFINITY);
            for (&row, error) in rows.iter().zip(lanes.to_array()) {
                errors[row as usize] = error;
            }
        }
    });
    errors
}
