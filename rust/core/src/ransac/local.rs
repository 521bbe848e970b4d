//! Refinement by reweighted least squares: quick during the search, thorough after it.

use super::{Kernel, Points, Problem, Scored, errors};
use crate::simd;

/// The kernel's reach at each step of a climb, in thresholds.
const NARROWING: [f32; 3] = [16.0, 5.0, 1.5];
/// A climb is repeated, up to so many times, while it raises the score by this factor.
const CLIMBS: usize = 4;
const WORTH_ANOTHER: f64 = 1.1;
/// A climb uses a subset of the points that holds about this many inliers.
const CLIMBING_INLIERS: usize = 150;
const POLISHING_STEPS: usize = 5;

/// Climbs from a rough model, with a kernel that starts wide and narrows to the threshold.
pub(crate) fn optimize<Q: Problem<D, P>, const D: usize, const P: usize>(
    problem: &Q,
    points: &Points<D>,
    model: [f64; P],
    threshold: f32,
) -> Scored<P> {
    let score = |model| Scored::new::<Q, D>(model, points.blocks(), threshold);
    let mut best = score(problem.project(model));
    for _ in 0..CLIMBS {
        let enough = CLIMBING_INLIERS * points.rows().len() / best.inliers.max(1);
        let (blocks, mut model) = (points.blocks().first(enough), best.model);
        for reach in NARROWING.map(|factor| factor * threshold) {
            model = problem
                .refine(&model, blocks, Kernel { knee: reach / 2.0, reach })
                .unwrap_or(model);
        }
        let (refined, before) = (score(model), best.score);
        if refined.score > before {
            best = refined;
        }
        if refined.score < WORTH_ANOTHER * before {
            break;
        }
    }
    best
}

/// The mean error of the inliers, or a little above zero.
pub(crate) fn noise(errors: &[f32], threshold: f32) -> f32 {
    // In steps of the threshold over 1024, since integers can be summed in vectors.
    let (mut sum, mut count) = (0u64, 0u64);
    for &error in errors {
        sum += u64::from(simd::nearest(error.min(threshold) * (1024.0 / threshold)))
            * u64::from(error < threshold);
        count += u64::from(error < threshold);
    }
    (sum as f32 / count as f32).max(1.0) * threshold / 1024.0
}

/// The final fit, on all points and with a kernel that suits the noise of the inliers.
pub(crate) fn polish<Q: Problem<D, P>, const D: usize, const P: usize>(
    problem: &Q,
    points: &Points<D>,
    start: &Scored<P>,
    threshold: f32,
) -> [f64; P] {
    let noise = noise(&errors::<Q, D, P>(&start.model, points), threshold);
    let kernel = Kernel { knee: 1.25 * noise, reach: (3.0 * threshold).min(20.0 * noise) };
    let mut model = start.model;
    for _ in 0..POLISHING_STEPS {
        model = problem.refine(&model, points.blocks(), kernel).unwrap_or(model);
    }
    // The steps are not damped, so on nearly degenerate data they can lead astray.
    let polished = Scored::new::<Q, D>(model, points.blocks(), threshold);
    if polished.score > 0.9 * start.score { model } else { start.model }
}
