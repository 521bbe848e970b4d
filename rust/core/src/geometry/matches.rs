//! From the caller's matches to the normalised, independent ones that the search works on.

use super::algebra::Square;
use crate::Result;
use crate::error::ensure;
use crate::ransac::{MAX_POINTS, Points};

/// Of matches that share a point, no more than this many are used.
const MOST_SHARING: u16 = 3;
/// Points count as one within the threshold, or within this normalised distance if that is less.
const LARGEST_CELL: f64 = 1.0 / 128.0;
/// Normalised coordinates are cut off here, so that their products fit an `f32`.
const FARTHEST: f64 = 1e4;

/// `first[i]` in one image may show what `second[i]` shows in the other.
#[derive(Clone, Copy, Debug)]
pub struct Matches<'a> {
    /// x and y in the first image.
    pub first: &'a [[f64; 2]],
    /// x and y in the second image.
    pub second: &'a [[f64; 2]],
    /// Ranks the matches for PROSAC: lower is likelier to be right.
    pub distances: Option<&'a [f64]>,
}

impl Matches<'_> {
    pub(super) fn check(&self) -> Result<()> {
        let count = self.first.len();
        ensure!(
            count == self.second.len(),
            Argument,
            "x1 has {count} points and x2 has {}; they must pair up",
            self.second.len()
        );
        ensure!(
            count <= MAX_POINTS,
            Argument,
            "at most {MAX_POINTS} matches can be used, not {count}"
        );
        let distances = self.distances.map_or(count, <[f64]>::len);
        ensure!(
            distances == count,
            Argument,
            "distances has {distances} values for {count} matches"
        );
        for (name, values, width) in [
            ("x1", self.first.as_flattened(), 2),
            ("x2", self.second.as_flattened(), 2),
            ("distances", self.distances.unwrap_or_default(), 1),
        ] {
            // Without an early exit this is vector code.
            let finite = values.iter().fold(true, |all, value| all & value.is_finite());
            let row = || values.iter().take_while(|value| value.is_finite()).count() / width;
            ensure!(finite, Argument, "{name}[{}] is NaN or infinite; leave that match out", row());
        }
        Ok(())
    }
}

/// Moves an image's points to about -1 to 1.
#[derive(Clone, Copy)]
pub(super) struct Frame {
    middle: [f64; 2],
    pub scale: f64,
}

impl Frame {
    /// From quantiles of a few points, so that wild ones have no say.
    fn new(points: &[[f64; 2]]) -> Self {
        let within = |step: usize, trimmed: usize| {
            let ranges = [0, 1].map(|axis| {
                let mut values: Vec<_> =
                    points.iter().step_by(step).map(|point| point[axis]).collect();
                values.sort_unstable_by(f64::total_cmp);
                let cut = values.len() * trimmed / 100;
                [values[cut], values[values.len() - 1 - cut]]
            });
            let extent = (ranges[0][1] - ranges[0][0]).max(ranges[1][1] - ranges[1][0]);
            Self { middle: ranges.map(|[low, high]| low.midpoint(high)), scale: 2.0 / extent }
        };
        let usable = |frame: &Self| frame.scale.is_normal();
        (Some(within(points.len() / 24 + 1, 10)).filter(usable))
            .or_else(|| Some(within(1, 0)).filter(usable))
            .unwrap_or(Self { middle: points[0], scale: 1.0 })
    }

    fn apply(&self, point: [f64; 2]) -> [f32; 2] {
        [0, 1].map(|axis| {
            ((point[axis] - self.middle[axis]) * self.scale).clamp(-FARTHEST, FARTHEST) as f32
        })
    }

    pub fn matrix(&self) -> Square {
        let ([x, y], scale) = (self.middle, self.scale);
        Square::new(scale, 0.0, -scale * x, 0.0, scale, -scale * y, 0.0, 0.0, 1.0)
    }
}

pub(super) struct Normalized {
    pub points: Points<4>,
    pub frames: [Frame; 2],
}

impl Normalized {
    /// `same_scale` is for errors that mix the two images. There has to be a match.
    pub fn new(matches: Matches, threshold: f64, same_scale: bool, seed: u64) -> Self {
        let mut frames = [matches.first, matches.second].map(Frame::new);
        if same_scale {
            let scale = frames[0].scale.sqrt() * frames[1].scale.sqrt();
            frames = frames.map(|frame| Frame { scale, ..frame });
        }
        let row = |index: usize| {
            let ([x, y], [u, v]) =
                (frames[0].apply(matches.first[index]), frames[1].apply(matches.second[index]));
            [x, y, u, v]
        };
        let mut rows: Vec<_> = match matches.distances {
            Some(distances) => ranking(distances).map(row).collect(),
            None => (0..matches.first.len()).map(row).collect(),
        };
        thin(&mut rows, (threshold * frames[1].scale).min(LARGEST_CELL) as f32);
        Self { points: Points::new(rows, matches.distances.is_some(), seed), frames }
    }
}

/// Indices from the lowest distance up.
fn ranking(distances: &[f64]) -> impl Iterator<Item = usize> {
    const INDEX: u64 = MAX_POINTS as u64 - 1;
    let key = |(index, distance): (usize, &f64)| {
        let bits = distance.to_bits();
        let ordered = if distance.is_sign_negative() { !bits } else { bits | 1 << 63 };
        ordered & !INDEX | index as u64
    };
    let mut keys: Vec<_> = distances.iter().enumerate().map(key).collect();
    keys.sort_unstable();
    keys.into_iter().map(|key| (key & INDEX) as usize)
}

/// Drops repeated matches, and all but the first few that share a point. They are no independent
/// evidence, and a model that collapses onto a shared point would gain them all.
///
/// The hash table does not resolve collisions, which now and then drops another match.
fn thin(rows: &mut Vec<[f32; 4]>, cell: f32) {
    let bits = (8 * rows.len()).next_power_of_two().max(4096).ilog2();
    // Each entry has a count in its two low bits, and above them a tag of the last partner.
    let mut tables = [vec![0u16; 1 << bits], vec![0u16; 1 << bits]];
    let hash = |x: f32, y: f32| {
        // Adding this leaves the number of the cell in the low bits.
        let [x, y] = [x, y].map(|value| u64::from((value * cell.recip() + 12_582_912.0).to_bits()));
        let mixed = (x << 32 | y).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (mixed ^ mixed >> 32).wrapping_mul(0xbf58_476d_1ce4_e5b9)
    };
    let mut kept = 0;
    for index in 0..rows.len() {
        let row = rows[index];
        let hashes = [hash(row[0], row[1]), hash(row[2], row[3])];
        let places = hashes.map(|hash| (hash >> (64 - bits)) as usize);
        let tags = [hashes[1], hashes[0]].map(|hash| (hash >> 16) as u16 & !3);
        let entries = [tables[0][places[0]], tables[1][places[1]]];
        let free = |side: usize| {
            (entries[side] & 3 < MOST_SHARING)
                & ((entries[side] & !3 != tags[side]) | (entries[side] == 0))
        };
        let keep = free(0) & free(1);
        for side in 0..2 {
            let counted = tags[side] | ((entries[side] & 3) + 1);
            tables[side][places[side]] = if keep { counted } else { entries[side] };
        }
        rows[kept] = row;
        kept += usize::from(keep);
    }
    rows.truncate(kept);
}
