//! Follows one target: search, refine, judge, learn.

use rand::RngExt;

use super::learner::{Learner, Samples};
use super::view::{Pose, View};
use crate::error::ensure;
use crate::image::{ImageView, Pyramid};
use crate::{Rect, Result, threads};

/// Window pixels along the geometric mean of the target's sides.
const TARGET_SIDE: f64 = 29.0;
const LONGEST_SIDE: f64 = 100.0;
/// Cells of a window beyond the target, on both sides together.
const CONTEXT: usize = 3;
/// How far, in cells, the target is looked for, and how near and far negatives are drawn.
const SEARCH_REACH: usize = 16;
const NEAREST_NEGATIVE: i32 = 3;
const FARTHEST_NEGATIVE: i32 = 13;
/// Confidences at which the target is lost, found again nearby, and found again anywhere.
const LOST_BELOW: f64 = 0.25;
const FOUND_NEAR: f64 = 0.35;
const FOUND_FAR: f64 = 0.55;
/// Confidence that a place loses for each square cell of distance.
const DISTANCE_COST: f64 = 0.0005;
/// The loss of confidence at which a neighbour of the peak counts 1/e.
const PEAK_SOFTNESS: f64 = 0.15;
/// The log of the change of size that is tried, and the share of the best change that is made.
const SCALE_PROBE: f64 = 0.08;
const SCALE_RATE: f64 = 0.9;
/// Starting weights of windows one cell off the target, and of those of the wrong size.
const NEIGHBOUR_WEIGHT: f32 = 0.3;
const WRONG_SCALE_WEIGHT: f32 = 5.0;
const WRONG_SCALE: f64 = 1.25;
/// How often the first frame is learnt.
const FIRST_LESSONS: usize = 3;
const NEGATIVES: usize = 150;
/// The reach, in cells, of each tile of a search of the whole frame.
const TILE_REACH: usize = 48;

/// Where a target is in one frame.
#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    /// While the target is lost, its last box.
    pub rect: Rect,
    /// 0 is like the surroundings, and 1 like the target as it was last learnt.
    pub confidence: f64,
    /// Whether nothing was enough like the target.
    pub lost: bool,
    /// Windows that were looked at in this frame.
    pub windows: u64,
    /// Ferns that those windows needed, of `stages` each without Wald's test.
    pub evaluations: u64,
    /// The length of the sequence of ferns.
    pub stages: usize,
}

/// One target's place, and what has been learnt of its looks.
pub struct Tracker {
    learner: Learner,
    pose: Pose,
    /// The target's width and height in window pixels, and the window's in cells.
    object: [f64; 2],
    window: [usize; 2],
    frame: [usize; 2],
    /// The running mean of the confidence.
    usual: f64,
    /// What `probe` gets wrong on the very frame that was learnt. It would add up over time.
    bias: [f64; 3],
    lost: bool,
    work: [u64; 2],
}

impl Tracker {
    /// Learns the target from its box in the first frame.
    pub fn new(frame: ImageView, rect: Rect, seed: u64) -> Result<Self> {
        let (width, height) = (frame.width(), frame.height());
        ensure!(
            rect.size() >= 2.0 && rect.area().is_finite(),
            Argument,
            "the box must be (left, top, right, bottom), at least 2 pixels a side"
        );
        let whole = Rect::from([0.0, 0.0, width as f64, height as f64]);
        ensure!(
            2.0 * rect.shared_area(&whole) >= rect.area(),
            Argument,
            "the box lies mostly outside the {width}x{height} frame"
        );
        let scale =
            (rect.area().sqrt() / TARGET_SIDE).max(rect.width().max(rect.height()) / LONGEST_SIDE);
        let object = [rect.width() / scale, rect.height() / scale];
        let window = object.map(|side| (side / 2.0).round().max(2.0) as usize + CONTEXT);
        let pose = Pose { middle: rect.middle(), scale };
        let mut tracker = Self {
            learner: Learner::new(window, seed),
            pose,
            object,
            window,
            frame: [width, height],
            usual: 0.8,
            bias: [0.0; 3],
            lost: false,
            work: [0; 2],
        };
        let pyramid = Pyramid::new(frame, false, 2.0 * scale);
        for _ in 0..FIRST_LESSONS {
            tracker.learn(&pyramid);
        }
        Ok(tracker)
    }

    /// Moves each tracker on by one frame. They share its pyramid, and run in parallel.
    pub fn update(trackers: &mut [&mut Self], frame: ImageView) -> Result<Vec<Estimate>> {
        let size = [frame.width(), frame.height()];
        ensure!(
            trackers.iter().all(|one| one.frame == size),
            Argument,
            "the frame is {}x{}, unlike the first",
            size[0],
            size[1]
        );
        let pyramid = Pyramid::new(
            frame,
            false,
            trackers.iter().map(|one| 2.0 * one.pose.scale).fold(1.0, f64::max),
        );
        Ok(threads::map(trackers.iter_mut(), |one| one.step(&pyramid)))
    }

    fn step(&mut self, pyramid: &Pyramid) -> Estimate {
        self.work = [0; 2];
        let near = self.peak(pyramid, self.pose, SEARCH_REACH, true);
        let mut best = near
            .or_else(|| self.peak(pyramid, self.pose, SEARCH_REACH, false))
            .map(|(pose, _)| self.refine(pyramid, pose));
        let is_found = |best: Option<(Pose, f64)>, least: f64| {
            best.is_some_and(|(_, confidence)| confidence > least)
        };
        if self.lost && !is_found(best, FOUND_NEAR) {
            let far = self.search_frame(pyramid).map(|pose| self.refine(pyramid, pose));
            best = if is_found(far, FOUND_FAR) { far } else { best };
        }
        self.lost = !is_found(best, if self.lost { FOUND_NEAR } else { LOST_BELOW });
        let (pose, confidence) = best.unwrap_or((self.pose, 0.0));
        if !self.lost {
            let middle = [0, 1].map(|i| pose.middle[i].clamp(0.0, self.frame[i] as f64));
            let largest = (0..2)
                .map(|i| 2.0 * self.frame[i] as f64 / self.object[i])
                .fold(f64::INFINITY, f64::min);
            self.pose =
                Pose { middle, scale: pose.scale.min(largest).max(self.pose.scale.min(0.2)) };
            self.usual += 0.1 * (confidence.min(1.0) - self.usual);
            self.learn(pyramid);
        }
        let (rect, [windows, evaluations]) = (
            Rect::around(self.pose.middle, self.object.map(|side| side * self.pose.scale)),
            self.work,
        );
        Estimate {
            rect,
            confidence: confidence.clamp(0.0, 1.0),
            lost: self.lost,
            windows,
            evaluations,
            stages: self.learner.ferns.len(),
        }
    }

    /// The best place near `pose`, between cells, and its confidence.
    fn peak(
        &mut self,
        pyramid: &Pyramid,
        pose: Pose,
        reach: usize,
        early: bool,
    ) -> Option<(Pose, f64)> {
        let Learner { ferns, outputs, reject, extremes, .. } = &self.learner;
        let (never, [low, high]) = (vec![i16::MIN; reject.len()], extremes.map(f64::from));
        let (mut found, evaluations) = View::new(pyramid, pose, self.window, reach).scan(
            ferns,
            outputs,
            if early { reject } else { &never },
        );
        self.work = [self.work[0] + (2 * reach as u64 + 1).pow(2), self.work[1] + evaluations];
        found.iter_mut().for_each(|(_, score)| *score = (*score - low) / (high - low).max(1.0));
        let cells = |a: &Pose, b: &Pose| {
            (a.middle[0] - b.middle[0]).hypot(a.middle[1] - b.middle[1]) / (2.0 * pose.scale)
        };
        // Of two alike, the nearer is more likely.
        let far = if reach == TILE_REACH { 0.0 } else { DISTANCE_COST };
        let merit = |(other, score): &&(Pose, f64)| score - far * cells(other, &pose).powi(2);
        let &(best, top) = found.iter().max_by(|a, b| merit(a).total_cmp(&merit(b)))?;
        let mut sums = [0.0; 3];
        for (other, score) in found.iter().filter(|(other, _)| cells(other, &best) < 1.5) {
            let weight = ((score - top) / PEAK_SOFTNESS).exp();
            sums = [
                sums[0] + weight * other.middle[0],
                sums[1] + weight * other.middle[1],
                sums[2] + weight,
            ];
        }
        Some((Pose { middle: [sums[0] / sums[2], sums[1] / sums[2]], ..pose }, top))
    }

    /// The best place near `start`, the log of the best change of size there, and the confidence.
    fn probe(&mut self, pyramid: &Pyramid, start: Pose) -> (Pose, f64, f64) {
        let (pose, _) = self.peak(pyramid, start, 1, false).unwrap_or((start, 0.0));
        let [smaller, same, larger] = [-SCALE_PROBE, 0.0, SCALE_PROBE].map(|growth| {
            let scaled = Pose { scale: pose.scale * growth.exp(), ..pose };
            self.peak(pyramid, scaled, 0, false).map_or(0.0, |(_, confidence)| confidence)
        });
        let shift = (larger - smaller) / (2.0 * (2.0 * same - smaller - larger).max(0.05));
        (pose, SCALE_PROBE * shift.clamp(-1.0, 1.0), same)
    }

    fn refine(&mut self, pyramid: &Pyramid, start: Pose) -> (Pose, f64) {
        let (pose, growth, confidence) = self.probe(pyramid, start);
        let middle = [0, 1].map(|i| pose.middle[i] - self.bias[i]);
        (
            Pose { middle, scale: pose.scale * (SCALE_RATE * (growth - self.bias[2])).exp() },
            confidence,
        )
    }

    fn search_frame(&mut self, pyramid: &Pyramid) -> Option<Pose> {
        let mut best: Option<(Pose, f64)> = None;
        for scale in [0.8, 1.0, 1.25].map(|factor| factor * self.pose.scale) {
            let span = 4.0 * TILE_REACH as f64 * scale;
            let [across, down] = self.frame.map(|side| (side as f64 / span).ceil() as usize);
            for tile in 0..across * down {
                let middle =
                    [tile % across, tile / across].map(|index| (index as f64 + 0.5) * span);
                let found = self.peak(pyramid, Pose { middle, scale }, TILE_REACH, true);
                best = [best, found].into_iter().flatten().max_by(|a, b| a.1.total_cmp(&b.1));
            }
        }
        best.map(|(pose, _)| pose)
    }

    fn learn(&mut self, pyramid: &Pyramid) {
        let (reach, gap) = (FARTHEST_NEGATIVE, NEAREST_NEGATIVE);
        let around = View::new(pyramid, self.pose, self.window, reach as usize);
        let mut shifts = vec![([0, 0], 1.0)];
        shifts.extend([[1, 0], [-1, 0], [0, 1], [0, -1]].map(|shift| (shift, NEIGHBOUR_WEIGHT)));
        while shifts.len() < NEGATIVES {
            // Near ones teach where the target is, and far ones what it is not.
            let limit = if shifts.len() % 2 == 0 { reach } else { gap + 2 };
            let shift = [0; 2].map(|_| self.learner.random.random_range(-limit..=limit));
            shifts.extend(
                shift
                    .iter()
                    .any(|part| part.abs() >= gap)
                    .then_some((shift.map(|part| part as isize), -1.0)),
            );
        }
        let (lanes, weights) =
            shifts.into_iter().map(|(shift, weight)| (around.lane(shift), weight)).unzip();
        let scaled = [1.0 / WRONG_SCALE, WRONG_SCALE].map(|factor| {
            View::new(
                pyramid,
                Pose { scale: factor * self.pose.scale, ..self.pose },
                self.window,
                0,
            )
        });
        let [smaller, larger] = scaled.each_ref().map(|view| Samples {
            view,
            lanes: vec![0],
            weights: vec![-WRONG_SCALE_WEIGHT],
        });
        self.learner.learn(
            &[Samples { view: &around, lanes, weights }, smaller, larger],
            self.usual as f32,
        );
        let (work, own) = (self.work, self.pose);
        let start = self.peak(pyramid, own, 2, true).map_or(own, |(pose, _)| pose);
        let (Pose { middle, .. }, growth, _) = self.probe(pyramid, start);
        (self.bias, self.work) =
            ([middle[0] - own.middle[0], middle[1] - own.middle[1], growth], work);
    }
}
