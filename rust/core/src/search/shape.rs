//! Feature-centric search for an implicit shape model (Lehmann, Leibe and Van Gool, 2009).
//!
//! Each feature votes for an object by its word, and by its place and scale relative to the
//! object's. For a set of centres and scales it is given its best vote in the range that they span.
//! Features that can no longer vote are not passed on to subsets.

use std::rc::Rc;

use fearless_simd::Level;

use super::weights::{check_sum, check_table, larger, smaller};
use super::{Budget, Open, Queue, Space, Stop};
use crate::error::ensure;
use crate::simd::{self, level, vectorized};
use crate::{Deadline, Result};

const VOTERS_AT_ONCE: usize = 16;

/// A local feature.
#[derive(Clone, Copy, Debug)]
pub struct Voter {
    /// x and y in the image.
    pub point: [f32; 2],
    /// The natural log of its scale.
    pub log_scale: f32,
    /// Its visual word.
    pub word: u32,
}

/// A vote for each word in each bin of a grid that is centred on the object.
pub struct VoteMaps {
    /// For each word and layer, and each power of two down and across, the best vote in a block of
    /// that size from each bin. A border of zeros stands for everything outside.
    peaks: Vec<f32>,
    words: usize,
    /// Columns, rows and layers, without the border.
    bins: [usize; 3],
    /// A bin's width and height in pixels at scale 1, and its depth in log scale.
    bin: [f32; 3],
    powers: [usize; 2],
    level: Level,
}

/// The best object, as its centre and the index of its scale.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Placed {
    /// x, y and the index of the scale, unless nothing scores above the minimum.
    pub best: Option<[u32; 3]>,
    /// Minus infinity without an object.
    pub score: f64,
    /// No place scores more than this above `score`.
    pub gap: f64,
    /// Sets of places that were split.
    pub steps: u64,
    /// Why the search ended.
    pub stop: Stop,
}

impl VoteMaps {
    /// `votes` is laid out by word, layer, row and column. See the fields for `bins` and `bin`.
    pub fn new(votes: &[f32], bins: [usize; 3], bin: [f32; 3]) -> Result<Self> {
        let [columns, rows, layers] = bins;
        ensure!(
            bins.iter().all(|count| (1..=256).contains(count))
                && votes.len().is_multiple_of(columns * rows * layers),
            Argument,
            "vote maps must have from 1 to 256 columns, rows and layers"
        );
        ensure!(
            bin.iter().all(|side| (1e-6..1e6).contains(side)),
            Argument,
            "a bin's sides must be positive"
        );
        check_sum(votes.iter().map(|&vote| f64::from(vote).abs()).sum())?;
        let (pitch, area) = (columns + 2, (columns + 2) * (rows + 2));
        let powers = [columns, rows].map(|count| (count + 2).ilog2() as usize + 1);
        let (maps, depth) = (votes.len() / (columns * rows), powers[0] * powers[1]);
        check_table([columns + 1, rows + 1], maps * depth * size_of::<f32>())?;
        let mut peaks = vec![0.0; maps * depth * area];
        for (votes, peaks) in
            votes.chunks_exact(columns * rows).zip(peaks.chunks_exact_mut(depth * area))
        {
            for (y, row) in votes.chunks_exact(columns).enumerate() {
                peaks[(y + 1) * pitch + 1..][..columns].copy_from_slice(row);
            }
            for table in 1..depth {
                let (across, down) = (table % powers[0], table / powers[0]);
                let (source, reach) = if across > 0 {
                    (table - 1, 1 << (across - 1))
                } else {
                    (table - powers[0], pitch << (down - 1))
                };
                for i in 0..area - reach {
                    peaks[table * area + i] =
                        larger(peaks[source * area + i], peaks[source * area + i + reach]);
                }
            }
        }
        Ok(Self { peaks, words: maps / layers, bins, bin, powers, level: level() })
    }

    /// The best centre, at a multiple of `step` in an image of `size`, and the best of the rising
    /// `scales`, if they score above `min_score`.
    #[expect(clippy::too_many_arguments)]
    pub fn search(
        &self,
        voters: &[Voter],
        size: [u32; 2],
        step: u32,
        scales: &[f32],
        min_score: f64,
        budget: Budget,
        deadline: &Deadline,
    ) -> Result<Placed> {
        ensure!(
            step >= 1 && !min_score.is_nan(),
            Argument,
            "step must be at least 1, and min_score not NaN"
        );
        ensure!(
            !scales.is_empty()
                && scales.is_sorted()
                && scales.iter().all(|scale| (1e-6..1e6).contains(scale)),
            Argument,
            "scales must be positive and rising"
        );
        ensure!(
            voters.iter().all(|voter| (voter.word as usize) < self.words
                && (voter.point[0] + voter.point[1] + voter.log_scale).is_finite()),
            Argument,
            "features must have finite points, positive scales and words below {}",
            self.words
        );
        let mut space =
            Placements { maps: self, scales, step, floor: min_score, best: None, kept: Vec::new() };
        let highest = [
            size[0].saturating_sub(1) / step,
            size[1].saturating_sub(1) / step,
            scales.len() as u32 - 1,
        ];
        let root = Places { lowest: [0; 3], highest, voters: voters.into() };
        let mut queue = Queue::new::<Placements>(
            (size[0] > 0 && size[1] > 0).then(|| space.open(root)).flatten(),
        );
        let stop = queue.run(&mut space, budget, deadline);
        let score = space.best.map_or(f64::NEG_INFINITY, |_| space.floor);
        let best = space.best.map(|[x, y, scale]| [x * step, y * step, scale]);
        Ok(Placed { best, score, gap: queue.gap(stop, score), steps: queue.steps(), stop })
    }

    /// Sums each voter's best vote for a centre and scale in the ranges, and lists in `kept` those
    /// that can reach the maps.
    #[inline(always)]
    fn bound(
        &self,
        voters: &[Voter],
        [lowest, highest]: [[f32; 3]; 2],
        kept: &mut Vec<Voter>,
    ) -> f64 {
        let [columns, rows, layers] = self.bins.map(|count| count as u32);
        let (pitch, area, depth) =
            (columns + 2, (columns + 2) * (rows + 2), (self.powers[0] * self.powers[1]) as u32);
        let (inverses, logs) =
            ([lowest[2], highest[2]].map(f32::recip), [lowest[2], highest[2]].map(f32::ln));
        let mut sum = 0.0;
        for voters in voters.chunks(VOTERS_AT_ONCE) {
            // The first and last bin on each axis, counting the border.
            let mut ranges = [[[0u32; VOTERS_AT_ONCE]; 2]; 3];
            let mut values = [[0.0; VOTERS_AT_ONCE]; 3];
            for (i, voter) in voters.iter().enumerate() {
                (values[0][i], values[1][i], values[2][i]) =
                    (voter.point[0], voter.point[1], voter.log_scale);
            }
            for (axis, [first, last]) in ranges.iter_mut().enumerate() {
                let (count, per_bin) = (self.bins[axis] as f32, 1.0 / self.bin[axis]);
                let bin = |offset: f32| {
                    let whole =
                        smaller(larger(offset * per_bin + (count / 2.0 + 1.0), 0.0), count + 1.0)
                            .floor();
                    simd::nearest(whole) & 0xffff
                };
                for (i, value) in values[axis].into_iter().enumerate() {
                    let (low, high) = if axis == 2 {
                        (value - logs[1], value - logs[0])
                    } else {
                        let (low, high) = (value - highest[axis], value - lowest[axis]);
                        (
                            smaller(low * inverses[0], low * inverses[1]),
                            larger(high * inverses[0], high * inverses[1]),
                        )
                    };
                    (first[i], last[i]) = (bin(low), bin(high));
                }
            }
            for (i, voter) in voters.iter().enumerate() {
                let [[left, right], [top, bottom], [near, far]] =
                    ranges.each_ref().map(|[first, last]| [first[i], last[i]]);
                if right == 0
                    || bottom == 0
                    || far == 0
                    || left > columns
                    || top > rows
                    || near > layers
                {
                    continue;
                }
                let (across, down) = ((right - left + 1).ilog2(), (bottom - top + 1).ilog2());
                let (right, bottom) = (right + 1 - (1 << across), bottom + 1 - (1 << down));
                let mut best = if near == 0 || far > layers { 0.0 } else { f32::NEG_INFINITY };
                for layer in near.max(1) - 1..far.min(layers) {
                    let table = ((voter.word * layers + layer) * depth
                        + down * self.powers[0] as u32
                        + across)
                        * area;
                    let peak = |x: u32, y: u32| self.peaks[(table + y * pitch + x) as usize];
                    best = larger(
                        best,
                        larger(
                            larger(peak(left, top), peak(right, top)),
                            larger(peak(left, bottom), peak(right, bottom)),
                        ),
                    );
                }
                sum += f64::from(best);
                kept.push(*voter);
            }
        }
        sum
    }
}

/// Ranges of centres, in steps, and of scale indices, with the features that can vote for them.
#[derive(Clone)]
struct Places {
    lowest: [u32; 3],
    highest: [u32; 3],
    voters: Rc<[Voter]>,
}

struct Placements<'a> {
    maps: &'a VoteMaps,
    scales: &'a [f32],
    step: u32,
    floor: f64,
    best: Option<[u32; 3]>,
    kept: Vec<Voter>,
}

impl Placements<'_> {
    fn values(&self, [x, y, scale]: [u32; 3]) -> [f32; 3] {
        [(x * self.step) as f32, (y * self.step) as f32, self.scales[scale as usize]]
    }

    fn open(&mut self, mut set: Places) -> Option<Open<Places>> {
        let (ends, maps) = ([set.lowest, set.highest].map(|end| self.values(end)), self.maps);
        self.kept.clear();
        let bound = vectorized!(at maps.level, _ => maps.bound(&set.voters, ends, &mut self.kept));
        let size = (0..3).map(|i| u64::from(set.highest[i] - set.lowest[i])).sum();
        if bound <= self.floor {
            return None;
        } else if size == 0 {
            (self.best, self.floor) = (Some(set.lowest), bound);
            return None;
        }
        // A list is shared until a new one would be clearly shorter.
        if 4 * self.kept.len() < 3 * set.voters.len() {
            set.voters = self.kept.as_slice().into();
        }
        Some(Open { bound, size, set })
    }
}

impl Space for Placements<'_> {
    type Set = Places;

    fn floor(&self) -> f64 {
        self.floor
    }

    fn split(&mut self, sets: &[Open<Places>], parts: &mut Vec<Open<Places>>) {
        for Open { set, .. } in sets {
            // Halve the range that moves the votes through most bins.
            let (lowest, highest, VoteMaps { bins, bin, .. }) =
                (self.values(set.lowest), self.values(set.highest), self.maps);
            let shift = |i: usize| (highest[i] - lowest[i]) / (bin[i] * lowest[2]);
            let growth = (highest[2] / lowest[2]).ln()
                * (1.0 / bin[2]).max(bins[0].max(bins[1]) as f32 / 2.0);
            // While the scales reach past the layers, halving them sheds features.
            let sheds = (highest[2] / lowest[2]).ln() > 0.5 * bins[2] as f32 * bin[2];
            let moves = [shift(0), shift(1), if sheds { f32::INFINITY } else { growth }];
            let open = (0..3).filter(|&i| set.lowest[i] < set.highest[i]);
            let Some(axis) = open.max_by(|&a, &b| moves[a].total_cmp(&moves[b])) else { continue };
            let (mut low, mut high) = (set.clone(), set.clone());
            low.highest[axis] = set.lowest[axis].midpoint(set.highest[axis]);
            high.lowest[axis] = low.highest[axis] + 1;
            parts.extend(self.open(low));
            parts.extend(self.open(high));
        }
    }

    fn held_bytes(set: &Places) -> usize {
        size_of_val(&*set.voters)
    }
}
