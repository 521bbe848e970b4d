//! The loss-augmented quality of structured training (Blaschko and Lampert, 2008).

use super::{BoxSet, Quality, Window};
use crate::Rect;

/// A quality plus one, less the box's greatest overlap with a true box.
pub struct WithLoss<'a, Q: ?Sized> {
    /// The quality without the loss.
    pub quality: &'a Q,
    /// The true boxes.
    pub truths: &'a [Rect],
}

impl<Q: Quality + ?Sized> Quality for WithLoss<'_, Q> {
    fn size(&self) -> [u32; 2] {
        self.quality.size()
    }

    fn upper_bound(&self, set: &BoxSet) -> f64 {
        let rect = |window: Window| Rect::from(window.map(f64::from));
        let (union, intersection) = (rect(set.union()), rect(set.intersection()));
        let least_overlap = |truth: &Rect| {
            intersection.shared_area(truth)
                / (union.area() + truth.area() - union.shared_area(truth))
        };
        self.quality.upper_bound(set) + 1.0
            - self.truths.iter().map(least_overlap).fold(0.0, f64::max)
    }

    fn tolerance(&self) -> f64 {
        self.quality.tolerance() + 4.0 * f64::EPSILON
    }
}
