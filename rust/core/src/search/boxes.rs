//! The search over four edge intervals, for any quality function.

use super::{BoxSet, Budget, Limits, Open, Queue, Space, Stop, Window};
use crate::error::ensure;
use crate::{Deadline, Result};

/// A score for boxes that branch and bound can maximise.
pub trait Quality {
    /// The width and height of the image.
    fn size(&self) -> [u32; 2];

    /// At least the score of every box in `set`, and exact if it is one box. Never NaN.
    /// The set lies in the image, and its union is not empty.
    fn upper_bound(&self, set: &BoxSet) -> f64;

    /// Scores that differ by no more than this are equal but for rounding.
    fn tolerance(&self) -> f64 {
        0.0
    }

    /// The score of one box. Like a set, it must lie in the image, or this may panic.
    fn score(&self, window: Window) -> f64 {
        self.upper_bound(&BoxSet::single(window))
    }
}

/// Settings of a search for boxes.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The sizes and shapes that count.
    pub limits: Limits,
    /// How many boxes to find. Each is the best that shares no pixel with those before it.
    pub count: usize,
    /// The share of a box's width and height, from each edge, that later boxes may reach into.
    pub margin: f64,
    /// Only boxes that score above this count.
    pub min_score: f64,
    /// For each box.
    pub budget: Budget,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            limits: Limits::default(),
            count: 1,
            margin: 0.0,
            min_score: f64::NEG_INFINITY,
            budget: Budget::default(),
        }
    }
}

impl Options {
    pub(super) fn check(&self) -> Result<()> {
        ensure!(!self.min_score.is_nan(), Argument, "min_score must not be NaN");
        ensure!(
            (0.0..0.5).contains(&self.margin),
            Argument,
            "the margin must be from 0 and below 0.5"
        );
        self.limits.check()
    }
}

/// The outcome of one search.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Found {
    /// The best box, unless none is legal and scores above the minimum.
    pub window: Option<Window>,
    /// Minus infinity without a window.
    pub score: f64,
    /// No box scores more than this above `score`.
    pub gap: f64,
    /// Sets that were split, or boxes that a sliding window scored.
    pub steps: u64,
    /// Why the search ended.
    pub stop: Stop,
}

impl Found {
    pub(super) const NOTHING: Self =
        Self { window: None, score: f64::NEG_INFINITY, gap: 0.0, steps: 0, stop: Stop::Proven };

    pub(super) fn new<S: Clone>(best: Option<(Window, f64)>, queue: &Queue<S>, stop: Stop) -> Self {
        let (window, score) =
            best.map_or((None, f64::NEG_INFINITY), |(window, score)| (Some(window), score));
        Self { window, score, gap: queue.gap(stop, score), steps: queue.steps(), stop }
    }
}

/// Calls `next` with the boxes found so far, until there are enough or it finds none.
pub(super) fn one_by_one(
    options: &Options,
    mut next: impl FnMut(&[Window]) -> Result<Found>,
) -> Result<Vec<Found>> {
    let (mut all, mut taken) = (Vec::new(), Vec::new());
    while all.len() < options.count {
        let found = next(&taken)?;
        all.push(found);
        match found.window {
            Some([left, top, right, bottom]) if found.stop != Stop::Time => {
                let [x, y] = [right - left, bottom - top]
                    .map(|side| (f64::from(side) * options.margin) as u32);
                taken.push([left + x, top + y, right - x, bottom - y]);
            }
            _ => break,
        }
    }
    Ok(all)
}

pub(super) struct Boxes<'a, Q: ?Sized> {
    quality: &'a Q,
    limits: &'a Limits,
    taken: &'a [Window],
    floor: f64,
    pub best: Option<(Window, f64)>,
}

impl<'a, Q: Quality + ?Sized> Boxes<'a, Q> {
    pub fn new(quality: &'a Q, limits: &'a Limits, taken: &'a [Window], floor: f64) -> Self {
        Self { quality, limits, taken, floor, best: None }
    }

    pub fn start(&mut self) -> Queue<BoxSet> {
        Queue::new::<Self>(self.open(BoxSet::all(self.quality.size())))
    }

    #[inline(always)]
    fn open(&mut self, set: BoxSet) -> Option<Open<BoxSet>> {
        let set = self.limits.tighten(set)?;
        if self.taken.iter().any(|taken| set.always_meets(taken)) {
            return None;
        }
        let size = set.spread();
        if size > 0 {
            return Some(Open { bound: self.quality.upper_bound(&set), size, set });
        }
        // Tightening can leave one box that it has not yet looked at alone.
        let score = self.quality.upper_bound(&self.limits.tighten(set)?);
        if score > self.floor {
            (self.best, self.floor) = (Some((set.lowest, score)), score + self.quality.tolerance());
        }
        None
    }
}

impl<Q: Quality + ?Sized> Space for Boxes<'_, Q> {
    type Set = BoxSet;

    fn floor(&self) -> f64 {
        self.floor
    }

    fn split(&mut self, sets: &[Open<BoxSet>], parts: &mut Vec<Open<BoxSet>>) {
        for half in sets.iter().flat_map(|open| open.set.halves()) {
            parts.extend(self.open(half));
        }
    }
}

/// The best boxes, best first. If they run out, the last entry has no window.
pub fn best_boxes<Q: Quality + ?Sized>(
    quality: &Q,
    options: &Options,
    deadline: &Deadline,
) -> Result<Vec<Found>> {
    options.check()?;
    one_by_one(options, |taken| {
        let mut boxes = Boxes::new(quality, &options.limits, taken, options.min_score);
        let mut queue = boxes.start();
        let stop = queue.run(&mut boxes, options.budget, deadline);
        Ok(Found::new(boxes.best, &queue, stop))
    })
}
