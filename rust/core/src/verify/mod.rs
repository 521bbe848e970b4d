//! Sequential correspondence verification (Čech, Matas and Perďoch, 2010).
//!
//! A tentative match is grown into its surroundings, as in dense stereo. After 0, 10, 100 and 1,000
//! steps, statistics of the growth are projected to one number, on which Wald's test may decide.

mod canvas;
mod growth;

use self::canvas::{Canvas, Octaves};
use self::growth::Growth;
use crate::error::ensure;
use crate::image::ImageView;
use crate::simd::vectorized;
use crate::{Deadline, Result, threads};

/// The steps of growth after which each stage decides.
pub const BUDGETS: [u32; 4] = [0, 10, 100, 1000];
/// The length of a stage's [statistics](Verdict::statistics).
pub const STATISTICS: usize = 8;
/// Growth is this coarse, in units of a frame, unless that would enlarge an image.
const FINEST_STEP: f64 = 1.2;

/// A point, and the matrix that takes the region's own coordinates to offsets from it.
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    /// x and y in the image.
    pub point: [f64; 2],
    /// As rows.
    pub matrix: [[f64; 2]; 2],
}

/// A tentative match between two regions.
#[derive(Clone, Copy, Debug)]
pub struct Match {
    /// The region in each image.
    pub frames: [Frame; 2],
    /// The ratio of descriptor distances. Give it no weight if there is none.
    pub ratio: f64,
}

/// A projection of the statistics. A score at or below `reject`, or at or above `accept`, decides.
#[derive(Clone, Copy, Debug)]
pub struct Stage {
    /// One for each statistic.
    pub weights: [f64; STATISTICS],
    /// The highest score that rejects.
    pub reject: f64,
    /// The lowest score that accepts.
    pub accept: f64,
}

/// What the growth of one match showed.
#[derive(Clone, Debug, Default)]
pub struct Verdict {
    /// The last stage that was reached, and its score. A singular frame scores minus infinity.
    pub stage: usize,
    /// The projection of that stage's statistics.
    pub score: f64,
    /// The steps of growth that were taken.
    pub steps: u32,
    /// For each stage reached: 1, the ratio and its fourth power, matched pixels for each step of
    /// the budget and their log, their mean correlation, the share that met a taken pixel, and the
    /// root of their mean distance from where the frames put them.
    pub statistics: [[f64; STATISTICS]; 4],
    /// On request, the grown pixels as x and y in both images.
    pub region: Vec<[f32; 4]>,
}

/// Matches that have not been started when `deadline` passes are rejected.
pub fn verify(
    images: [ImageView; 2],
    matches: &[Match],
    stages: &[Stage; 4],
    regions: bool,
    deadline: &Deadline,
) -> Result<Vec<Verdict>> {
    let is_finite = |one: &Match| {
        one.frames
            .iter()
            .flat_map(|frame| frame.point.iter().chain(frame.matrix.as_flattened()))
            .chain([&one.ratio])
            .all(|value| value.is_finite())
    };
    ensure!(matches.iter().all(is_finite), Argument, "points, frames and ratios must be finite");
    let octaves = images.map(Octaves::new);
    let parts = threads::map(matches.chunks(64), |matches| {
        let (mut growth, mut verdicts) = (Growth::default(), Vec::new());
        vectorized!(simd => for one in matches {
            let mut verdict = Verdict { score: f64::NEG_INFINITY, ..Verdict::default() };
            if let Some(canvases) = canvases(&octaves, one).filter(|_| !deadline.has_passed()) {
                growth.start(canvases);
                for (index, (stage, budget)) in stages.iter().zip(BUDGETS).enumerate() {
                    let [grown, correlation, shared, drift] = growth.grow(simd, budget);
                    let rate = grown / f64::from(budget.max(1));
                    let statistics = [1.0, one.ratio, one.ratio.powi(4), rate, grown.ln_1p(), correlation, shared, drift.sqrt()];
                    (verdict.stage, verdict.statistics[index]) = (index, statistics);
                    verdict.score = statistics.iter().zip(stage.weights).map(|(value, weight)| value * weight).sum();
                    if verdict.score <= stage.reject || verdict.score >= stage.accept {
                        break;
                    }
                }
                verdict.steps = growth.steps;
                if regions {
                    verdict.region = growth.region();
                }
            }
            verdicts.push(verdict);
        });
        verdicts
    });
    Ok(parts.into_iter().flatten().collect())
}

/// Both images in one frame, at the resolution of the coarser. `None` if a frame is singular.
fn canvases<'a>(octaves: &'a [Octaves; 2], one: &Match) -> Option<[Canvas<'a>; 2]> {
    let scale = |frame: &Frame| {
        let [[a, b], [c, d]] = frame.matrix;
        let area = (a * d - b * c).abs();
        (area > 1e-6 * (a * a + b * b + c * c + d * d) && area < 1e18).then(|| area.sqrt())
    };
    let scales = [scale(&one.frames[0])?, scale(&one.frames[1])?];
    let step = FINEST_STEP.max(1.0 / scales[0].min(scales[1]));
    Some([0, 1].map(|i| Canvas::new(&octaves[i], &one.frames[i], step, step * scales[i])))
}
