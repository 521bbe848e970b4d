//! The likeness of a box's word histogram to a query's, from integral histograms.
//!
//! In a set of boxes, a word's count lies between those of the intersection and the union, and so
//! does the number of points that it is divided by. Each bin is given the best value in that range.

use fearless_simd::Level;

use super::weights::{check_table, corners, larger, smaller};
use super::{BoxSet, Quality, Window};
use crate::Result;
use crate::error::ensure;
use crate::simd::{level, vectorized};
use crate::words::Words;

/// Bins are padded to a multiple of this, and summed in this many lanes at any vector level.
pub(super) const LANES: usize = 32;

/// The likeness of a box's histogram `p` to the query's `q`; higher is more alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    /// The sum of `min(q, p)`.
    Intersection,
    /// Minus the sum of `(q - p)² / (q + p)`.
    ChiSquare,
}

/// A histogram to look for. Scores are formed in `f32`.
pub struct Query {
    measure: Measure,
    min_points: Option<f32>,
    /// Each word's bin. Words that the query lacks share bin 0, which changes neither measure.
    bins: Vec<u32>,
    values: Vec<[f32; LANES]>,
    level: Level,
}

impl Query {
    /// With `min_points`, `histogram` is scaled to sum to one, and a box's counts are divided by
    /// its number of points or by `min_points`, whichever is more. Without, raw counts are compared.
    pub fn new(histogram: &[f64], measure: Measure, min_points: Option<f64>) -> Result<Self> {
        let total: f64 = histogram.iter().sum();
        ensure!(
            histogram.iter().all(|&value| value >= 0.0) && total > 0.0 && total < 1e18,
            Argument,
            "the query must hold finite counts, none negative and not all zero"
        );
        ensure!(
            min_points.is_none_or(|least| (1.0..1e18).contains(&least)),
            Argument,
            "min_points must be at least 1"
        );
        let scale = if min_points.is_some() { total } else { 1.0 };
        let (mut bins, mut values) = (vec![0; histogram.len()], vec![0.0]);
        for (bin, &value) in bins.iter_mut().zip(histogram).filter(|(_, value)| **value > 0.0) {
            *bin = values.len() as u32;
            values.push((value / scale) as f32);
        }
        values.resize(values.len().next_multiple_of(LANES), 0.0);
        let (values, min_points) =
            (values.as_chunks().0.to_vec(), min_points.map(|least| least as f32));
        Ok(Self { measure, min_points, bins, values, level: level() })
    }

    /// What counts are multiplied by in a box with this many points.
    #[inline(always)]
    fn scale(&self, points: u32) -> f32 {
        self.min_points.map_or(1.0, |least| 1.0 / larger(points as f32, least))
    }

    /// The bound for counts between `inner` and `outer`, given by block of bins, in boxes with
    /// `points[0]` to `points[1]` points.
    #[inline(always)]
    fn bound(
        &self,
        inner: impl Fn(usize) -> [f32; LANES],
        outer: impl Fn(usize) -> [f32; LANES],
        points: [u32; 2],
    ) -> f64 {
        let (mut sums, most, least) = ([0.0; LANES], self.scale(points[0]), self.scale(points[1]));
        for (block, query) in self.values.iter().enumerate() {
            let outer = outer(block);
            if self.measure == Measure::Intersection {
                for i in 0..LANES {
                    sums[i] += smaller(query[i], outer[i] * most);
                }
            } else {
                let inner = inner(block);
                for i in 0..LANES {
                    let (q, p) =
                        (query[i], larger(smaller(query[i], outer[i] * most), inner[i] * least));
                    sums[i] -= (q - p) * (q - p) / larger(q + p, f32::MIN_POSITIVE);
                }
            }
        }
        for half in [16, 8, 4, 2, 1] {
            for i in 0..half {
                sums[i] += sums[i + half];
            }
        }
        sums[0].into()
    }

    /// A bound on all of an image's boxes, which needs no table.
    pub(super) fn image_bound(&self, words: &Words) -> Result<f64> {
        words.check_vocabulary(self.bins.len())?;
        let mut counts = vec![[0u32; LANES]; self.values.len()];
        for feature in words.features() {
            counts.as_flattened_mut()[self.bins[feature.word as usize] as usize] += 1;
        }
        Ok(self.bound(|_| [0.0; LANES], |block| counts[block].map(|count| count as f32), [0; 2]))
    }
}

/// A count that is wide enough for all of an image's points.
pub(super) trait Count:
    Copy + Default + From<u8> + Into<u32> + std::ops::Add<Output = Self> + std::ops::Sub<Output = Self>
{
}
impl Count for u16 {}
impl Count for u32 {}

enum Counts {
    Narrow(Vec<[u16; LANES]>),
    Wide(Vec<[u32; LANES]>),
}

/// Integral histograms of an image's words, in the bins of a query.
pub struct Histogram<'a> {
    words: &'a Words,
    query: &'a Query,
    counts: Counts,
    points: Vec<u32>,
}

/// Corners in reading order, each with `blocks` blocks. Features come sorted by row and column.
#[inline(always)]
pub(super) fn integrate<C: Count, const N: usize>(
    words: &Words,
    blocks: usize,
    bin: impl Fn(u32) -> usize,
) -> Vec<[C; N]> {
    let ([columns, rows], zero) = (words.grid(), [C::default(); N]);
    let pitch = (columns + 1) * blocks;
    let mut table = Vec::with_capacity(pitch * (rows + 1));
    table.resize(pitch, zero);
    let (mut features, mut along) = (words.features().iter().peekable(), vec![zero; blocks]);
    for row in 0..rows {
        along.fill(zero);
        table.extend_from_within(row * pitch..);
        for (column, corner) in
            table[(row + 1) * pitch..].chunks_exact_mut(blocks).skip(1).enumerate()
        {
            while let Some(feature) = features
                .next_if(|next| (usize::from(next.row), usize::from(next.column)) == (row, column))
            {
                let count = &mut along.as_flattened_mut()[bin(feature.word)];
                *count = *count + C::from(1);
            }
            for (sum, &count) in corner.as_flattened_mut().iter_mut().zip(along.as_flattened()) {
                *sum = *sum + count;
            }
        }
    }
    table
}

impl<'a> Histogram<'a> {
    /// Fails if the query lacks a word of the image, or the tables would be too large.
    pub fn new(words: &'a Words, query: &'a Query) -> Result<Self> {
        words.check_vocabulary(query.bins.len())?;
        let (narrow, blocks) =
            (words.features().len() <= usize::from(u16::MAX), query.values.len());
        check_table(words.grid(), blocks * LANES * if narrow { 2 } else { 4 })?;
        let bin = |word: u32| query.bins[word as usize] as usize;
        let counts = vectorized!(_ => if narrow { Counts::Narrow(integrate(words, blocks, bin)) } else { Counts::Wide(integrate(words, blocks, bin)) });
        Ok(Self {
            words,
            query,
            counts,
            points: integrate::<u32, 1>(words, 1, |_| 0).into_flattened(),
        })
    }

    #[inline(always)]
    fn bound<C: Count>(&self, table: &[[C; LANES]], set: &BoxSet) -> f64 {
        let (blocks, pitch) = (self.query.values.len(), self.words.grid()[0] + 1);
        let places = |window: Window| corners(self.words.lines(window), pitch);
        let (inner, outer) = (places(set.intersection()), places(set.union()));
        let points = |[a, b, c, d]: [usize; 4]| {
            (self.points[d] - self.points[c]) - (self.points[b] - self.points[a])
        };
        let counts = |places: [usize; 4]| {
            let [a, b, c, d] = places.map(|place| &table[place * blocks..][..blocks]);
            #[inline(always)]
            move |block: usize| {
                let mut counts = [0.0; LANES];
                for (i, count) in counts.iter_mut().enumerate() {
                    *count = ((d[block][i] - c[block][i]) - (b[block][i] - a[block][i])).into()
                        as i32 as f32;
                }
                counts
            }
        };
        self.query.bound(counts(inner), counts(outer), [points(inner), points(outer)])
    }
}

impl Quality for Histogram<'_> {
    fn size(&self) -> [u32; 2] {
        self.words.size()
    }

    fn upper_bound(&self, set: &BoxSet) -> f64 {
        vectorized!(at self.query.level, _ => match &self.counts {
            Counts::Narrow(table) => self.bound(table, set),
            Counts::Wide(table) => self.bound(table, set),
        })
    }
}
