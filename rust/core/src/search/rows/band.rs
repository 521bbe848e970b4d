//! Running sums down the columns of a map, summarised for runs of horizontal edges.

use std::cell::RefCell;
use std::sync::OnceLock;

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use super::sketch::Sketch;
use crate::search::weights::{larger, smaller};
use crate::search::{Map, Weight};
use crate::simd::vectorized;
use crate::threads;

pub(super) const PARTS: usize = 8;

/// A column's value in each part.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct Parts(pub [f64; PARTS]);

/// The most memory that a thread keeps for later searches.
const SPARE_BYTES: usize = 8 << 20;

thread_local! {
    /// Faulting in fresh pages for the tables would take as long as a small search.
    static SPARE: RefCell<Vec<Vec<Parts>>> = RefCell::default();
}

/// [`Parts`] for each column.
struct Table(Vec<Parts>);

impl Table {
    fn with_room(width: usize) -> Self {
        let mut columns = SPARE.with_borrow_mut(Vec::pop).unwrap_or_default();
        columns.clear();
        columns.reserve_exact(width);
        Self(columns)
    }
}

impl Drop for Table {
    fn drop(&mut self) {
        let bytes = |table: &Vec<Parts>| table.capacity() * size_of::<Parts>();
        SPARE.with_borrow_mut(|spare| {
            if spare.len() < 128
                && spare.iter().map(bytes).sum::<usize>() + bytes(&self.0) <= SPARE_BYTES
            {
                spare.push(std::mem::take(&mut self.0));
            }
        });
    }
}

/// Eight consecutive parts, each a run of edges. At an edge, a column's running sum holds all the
/// weights above it.
pub(super) struct Band {
    /// The sum at the first edge of each part.
    first: Table,
    /// The lowest and highest sum at any edge of each part. Single edges need none.
    range: Option<[Table; 2]>,
    /// The sums at the first edge of the next band.
    next: Vec<f64>,
    /// Of the lowest and highest sums.
    sketches: [OnceLock<Sketch>; 2],
}

/// Moves `sums` down over `R` rows, and widens their range by the edge above each.
#[inline(always)]
fn descend<T: Weight, const R: usize>(
    map: Map<T>,
    y: usize,
    sums: &mut [f64],
    lows: &mut [f64],
    highs: &mut [f64],
) {
    let rows: [&[T]; R] = std::array::from_fn(|i| map.row(y + i));
    let (sums, lows, highs) =
        (&mut sums[..map.width], &mut lows[..map.width], &mut highs[..map.width]);
    for x in 0..map.width {
        let (mut sum, mut low, mut high) = (sums[x], lows[x], highs[x]);
        for row in rows {
            (low, high) = (smaller(sum, low), larger(sum, high));
            sum += row[x].into();
        }
        (sums[x], lows[x], highs[x]) = (sum, low, high);
    }
}

/// Turns `PARTS` rows into columns.
#[inline(always)]
fn by_column<S: Simd>(simd: S, rows: &[f64], width: usize) -> Table {
    let rows: [&[f64]; PARTS] = std::array::from_fn(|part| &rows[part * width..][..width]);
    let mut table = Table::with_room(width);
    let columns = &mut table.0;
    for x in (0..width / PARTS).map(|square| square * PARTS) {
        let mut square = [f64x8::splat(simd, 0.0); PARTS];
        for (vector, row) in square.iter_mut().zip(rows) {
            *vector = f64x8::from_slice(simd, &row[x..x + PARTS]);
        }
        // Each perfect shuffle moves one bit from the row number to the column number.
        for _ in 0..PARTS.ilog2() {
            let before = square;
            for i in 0..PARTS / 2 {
                (square[2 * i], square[2 * i + 1]) = before[i].interleave(before[i + PARTS / 2]);
            }
        }
        let mut turned = [Parts([0.0; PARTS]); PARTS];
        for (parts, vector) in turned.iter_mut().zip(square) {
            vector.store_slice(&mut parts.0);
        }
        columns.extend_from_slice(&turned);
    }
    columns.extend((columns.len()..width).map(|x| Parts(rows.map(|row| row[x]))));
    table
}

impl Band {
    /// Parts of `edges` edges each, from edge `top`, at which the running sums are `sums`.
    pub fn new<T: Weight>(map: Map<T>, top: usize, edges: usize, mut sums: Vec<f64>) -> Self {
        let width = map.width;
        let mut tables = [(); 3].map(|()| Vec::with_capacity(PARTS * width));
        vectorized!(simd => {
            for start in (0..PARTS).map(|part| top + part * edges) {
                let ([first, lows, highs], end) = (&mut tables, (start + edges).min(map.height));
                let at = first.len();
                first.extend(&sums);
                if edges == 1 {
                    let row = if start < end { map.row(start) } else { &[] };
                    sums.iter_mut().zip(row).for_each(|(sum, &weight)| *sum += weight.into());
                    continue;
                }
                lows.extend(&sums);
                highs.extend(&sums);
                let (lows, highs, mut y) = (&mut lows[at..], &mut highs[at..], start);
                while y + 8 <= end {
                    descend::<T, 8>(map, y, &mut sums, lows, highs);
                    y += 8;
                }
                (y..end).for_each(|y| descend::<T, 1>(map, y, &mut sums, lows, highs));
                if end < start + edges {
                    // The map's bottom edge has no row below it.
                    for ((low, high), &sum) in lows.iter_mut().zip(highs).zip(&sums) {
                        (*low, *high) = (smaller(sum, *low), larger(sum, *high));
                    }
                }
            }
            let [first, lows, highs] = &tables;
            let range = match edges {
                1 => None,
                _ => Some([by_column(simd, lows, width), by_column(simd, highs, width)]),
            };
            Self { first: by_column(simd, first, width), range, next: sums, sketches: Default::default() }
        })
    }

    /// Bands that cover the map, and the largest running sum, which is not finite if a weight is not.
    pub fn stack<T: Weight>(map: Map<T>, edges: usize, parallel: bool) -> (Vec<Self>, f64) {
        let tops = (0..map.height + 1).step_by(PARTS * edges);
        let mut bands =
            threads::map_if(parallel, tops, |top| Self::new(map, top, edges, vec![0.0; map.width]));
        let mut sums = vec![0.0; map.width];
        let mut starts = Vec::new();
        for band in &bands {
            starts.push(sums.clone());
            sums.iter_mut().zip(&band.next).for_each(|(sum, added)| *sum += added);
        }
        let peaks = threads::map_if(parallel, bands.iter_mut().zip(&starts), |(band, start)| {
            band.shift(start)
        });
        let unless_finite: f64 = sums.iter().map(|sum| sum * 0.0).sum();
        (bands, peaks.into_iter().fold(0.0, larger) + unless_finite)
    }

    /// Adds the sums of the rows above the band, and returns the largest magnitude.
    fn shift(&mut self, sums: &[f64]) -> f64 {
        vectorized!(_ => {
            let mut peaks = [0.0; PARTS];
            for table in self.range.iter_mut().flatten().chain([&mut self.first]) {
                for (parts, sum) in table.0.iter_mut().zip(sums) {
                    for (value, peak) in parts.0.iter_mut().zip(&mut peaks) {
                        *value += sum;
                        *peak = larger(value.abs(), *peak);
                    }
                }
            }
            peaks.into_iter().fold(0.0, larger)
        })
    }

    /// Each column's sum at the first edge of a part.
    pub fn sums_at(&self, part: usize) -> impl Iterator<Item = f64> {
        self.first.0.iter().map(move |parts| parts.0[part])
    }

    /// For a top edge in each part of this band and a bottom edge in each part of `below`, a bound
    /// on the best box. It lets each column choose its own edges.
    pub fn bounds(&self, below: &Self) -> [[f64; PARTS]; PARTS] {
        vectorized!(simd => kadane(simd, self.extremes(0), below.extremes(1)))
    }

    /// A slightly looser and much quicker [`Self::bounds`]. `unit` must always be the same.
    pub fn rough_bounds(&self, below: &Self, unit: f64) -> [[f64; PARTS]; PARTS] {
        self.sketch(0, unit).bounds(below.sketch(1, unit), unit)
    }

    /// The lowest sums for side 0, and the highest for side 1.
    fn extremes(&self, side: usize) -> &[Parts] {
        &self.range.as_ref().map_or(&self.first, |range| &range[side]).0
    }

    fn sketch(&self, side: usize, unit: f64) -> &Sketch {
        let side = if self.range.is_some() { side } else { 0 };
        self.sketches[side].get_or_init(|| Sketch::new(self.extremes(side), unit))
    }
}

#[inline(always)]
fn kadane<S: Simd>(simd: S, lows: &[Parts], highs: &[Parts]) -> [[f64; PARTS]; PARTS] {
    let (len, zero) = (S::f64s::LEN, S::f64s::splat(simd, 0.0));
    // As many top edges at once as the registers hold.
    let tops = if len == PARTS { PARTS } else { PARTS / 2 };
    let mut bounds = [[0.0; PARTS]; PARTS];
    for first_top in (0..PARTS).step_by(tops) {
        for first_bottom in (0..PARTS).step_by(len) {
            let (mut runs, mut best) =
                ([zero; PARTS], [S::f64s::splat(simd, f64::NEG_INFINITY); PARTS]);
            for (low, high) in lows.iter().zip(highs) {
                let high = S::f64s::from_slice(simd, &high.0[first_bottom..][..len]);
                for top in 0..tops {
                    runs[top] = runs[top].max(zero) + (high - low.0[first_top + top]);
                    best[top] = best[top].max(runs[top]);
                }
            }
            for top in 0..tops {
                best[top].store_slice(&mut bounds[first_top + top][first_bottom..][..len]);
            }
        }
    }
    bounds
}
