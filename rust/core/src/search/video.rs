//! The best box and span of frames in a video (Yuan, Liu and Wu, 2009).
//!
//! Only the box is branched on. Each frame is bounded like a plain sum, and Kadane's scan over
//! those bounds finds the span.

use std::ops::Range;

use fearless_simd::Level;

use super::vast::{Tiers, Vast};
use super::weights::{best_run, check_table, corners, larger, smaller};
use super::{BoxSet, Map, Quality, Weight, Window};
use crate::Result;
use crate::error::ensure;
use crate::simd::{level, vectorized};

const FRAMES_AT_ONCE: usize = 8;
type Frames = [f64; FRAMES_AT_ONCE];

/// A box scores the sum of its weights over the best span of frames.
pub struct Video {
    /// Integral images of positive and negative weights, with each corner's frames side by side.
    tables: [Vec<Frames>; 2],
    /// For each frame, or empty.
    vast: Vec<Vast>,
    size: [u32; 2],
    frames: usize,
    tolerance: f64,
    level: Level,
}

impl Video {
    /// `weights` is laid out by frame, row and column.
    pub fn new<T: Weight>(
        weights: &[T],
        [width, height]: [usize; 2],
        frames: usize,
    ) -> Result<Self> {
        let blocks = frames.div_ceil(FRAMES_AT_ONCE);
        check_table([width, height], blocks.max(1).saturating_mul(2 * size_of::<Frames>()))?;
        ensure!(
            weights.len() == width * height * frames,
            Argument,
            "{} weights do not make {frames} frames of {width}x{height}",
            weights.len()
        );
        let tiers = Tiers::new(weights)?;
        let each = weights.chunks_exact((width * height).max(1)).filter(|_| !tiers.is_empty());
        let vast = each
            .map(|frame| tiers.tables(Map::new(frame, width, height)?))
            .collect::<Result<_>>()?;
        let pitch = (width + 1) * blocks;
        let tables = [1.0, -1.0].map(|sign: f64| {
            let mut table = vec![Frames::default(); pitch * (height + 1)];
            for (y, block) in (0..height).flat_map(|y| (0..blocks).map(move |block| (y, block))) {
                let mut along = Frames::default();
                for x in 0..width {
                    for (frame, sum) in (block * FRAMES_AT_ONCE..frames).zip(&mut along) {
                        let weight = weights[(frame * height + y) * width + x].into();
                        *sum += larger(sign * tiers.ordinary(weight), 0.0);
                    }
                    let above = y * pitch + (x + 1) * blocks + block;
                    table[above + pitch] = std::array::from_fn(|i| table[above][i] + along[i]);
                }
            }
            table
        });
        let size = if frames == 0 { [0; 2] } else { [width as u32, height as u32] };
        Ok(Self { tables, vast, size, frames, tolerance: tiers.tolerance, level: level() })
    }

    /// The bound of each frame, with zeros after the last.
    #[inline(always)]
    fn bounds(&self, set: &BoxSet) -> impl Iterator<Item = Frames> {
        let (blocks, pitch) = (self.frames.div_ceil(FRAMES_AT_ONCE), self.size[0] as usize + 1);
        let rows = |table: usize, window| {
            corners(window, pitch).map(|corner| &self.tables[table][corner * blocks..][..blocks])
        };
        let (gains, losses) = (rows(0, set.union()), rows(1, set.intersection()));
        (0..blocks).map(
            #[inline(always)]
            move |block| {
                let sum = |[a, b, c, d]: [&[Frames]; 4], i: usize| {
                    (d[block][i] - c[block][i]) - (b[block][i] - a[block][i])
                };
                std::array::from_fn(|i| sum(gains, i) - sum(losses, i))
            },
        )
    }

    /// The frames over which a box scores most.
    ///
    /// # Panics
    /// If the box reaches outside the frames.
    pub fn span(&self, window: Window) -> Range<u32> {
        let (start, end, _) = self.best_span(&BoxSet::single(window));
        start..end
    }

    fn best_span(&self, set: &BoxSet) -> (u32, u32, f64) {
        let loss =
            |frame: usize| self.vast.get(frame).map_or(0.0, |own| own.loss(set.intersection()));
        best_run(
            (0..self.frames)
                .zip(self.bounds(set).flatten())
                .map(|(frame, bound)| bound - loss(frame)),
        )
    }
}

impl Quality for Video {
    fn size(&self) -> [u32; 2] {
        self.size
    }

    fn upper_bound(&self, set: &BoxSet) -> f64 {
        if !self.vast.is_empty() {
            return self.best_span(set).2;
        }
        vectorized!(at self.level, _ => {
            // As a running total less its lowest point, the scan waits for one addition a frame.
            let (mut total, mut lowest, mut best, mut left) = (0.0, 0.0, f64::NEG_INFINITY, self.frames);
            for bounds in self.bounds(set) {
                for bound in &bounds[..left.min(FRAMES_AT_ONCE)] {
                    total += bound;
                    best = larger(total - lowest, best);
                    lowest = smaller(total, lowest);
                }
                left = left.saturating_sub(FRAMES_AT_ONCE);
            }
            best
        })
    }

    fn tolerance(&self) -> f64 {
        self.tolerance
    }
}
