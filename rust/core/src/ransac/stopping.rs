//! How sure a search can be that no better model is left, given the good ones it may have rejected.

use super::verify::Screen;

/// The samples spent under each verification.
#[derive(Default)]
pub(super) struct History(Vec<(Screen, u64)>);

/// The model that a search must not miss.
#[derive(Clone, Copy)]
pub(super) struct Sought {
    /// The chance that a sample gives it.
    pub chance: f64,
    /// The share of points that agree with it as a minimal sample gives it, before refinement.
    pub support: f64,
}

impl Sought {
    fn log_miss(self, screen: &Screen) -> f64 {
        (-self.chance * screen.survival(self.support)).ln_1p().max(-50.0)
    }
}

/// The chance that `size` distinct points of `count` are all among the inliers.
pub(super) fn all_inliers(inliers: f64, count: usize, size: usize) -> f64 {
    (0..size).map(|drawn| (inliers - drawn as f64).max(0.0) / (count - drawn) as f64).product()
}

impl History {
    pub fn record(&mut self, screen: Screen, samples: u64) {
        match self.0.last_mut() {
            Some((last, spent)) if *last == screen => *spent += samples,
            _ => self.0.push((screen, samples)),
        }
    }

    /// The confidence reached, and how many more samples like the last would reach `wanted`.
    pub fn outlook(&self, sought: Sought, wanted: f64) -> (f64, u64) {
        let (mut log_miss, mut latest) = (0.0, 0.0);
        for (screen, spent) in &self.0 {
            latest = sought.log_miss(screen);
            log_miss += *spent as f64 * latest;
        }
        let lacking = log_miss - (-wanted).ln_1p();
        let more = if lacking <= 0.0 { 0 } else { (lacking / latest.abs()).ceil() as u64 };
        (log_miss.exp_m1().abs(), more)
    }
}
