//! Linear qualities: the sum of the weights in a box, or in each cell of a spatial pyramid.
//!
//! No box of a set gains more than the positive weights in the union, or loses less than the
//! negative ones in the intersection.

use super::vast::{Tiers, Vast};
use super::weights::{check_table, corners};
use super::{BoxSet, Map, Quality, Weight, Window};
use crate::error::ensure;
use crate::words::Words;
use crate::{Result, threads};

const BYTES_A_CORNER: usize = size_of::<u32>() + size_of::<f64>();
/// Smaller pyramids are built on one thread.
const PARALLEL_CORNERS: usize = 1 << 18;

/// Two integral images. Gains are rounded up to whole units, which saves a quarter of the memory.
/// The losses take that back, so the bound holds and a single box's sum is exact.
struct Tables {
    gains: Vec<u32>,
    losses: Vec<f64>,
    vast: Vast,
    unit: f64,
    pitch: usize,
    tolerance: f64,
}

impl Tables {
    fn new<T: Weight>(map: Map<T>) -> Result<Self> {
        let tiers = Tiers::new(map.values)?;
        let unit = (tiers.gain.max(1e-290).log2().ceil() - 31.0).exp2();
        let (pitch, units) = (map.width + 1, 1.0 / unit);
        let mut gains = vec![0u32; pitch * (map.height + 1)];
        let mut losses = vec![0.0; gains.len()];
        for y in 0..map.height {
            let (gains_above, gains) = gains[y * pitch + 1..].split_at_mut(pitch);
            let (losses_above, losses) = losses[y * pitch + 1..].split_at_mut(pitch);
            let (mut gain, mut loss) = (0, 0.0);
            for (x, &weight) in map.row(y).iter().enumerate() {
                let weight = tiers.ordinary(weight.into());
                let below = (weight * units) as u32;
                let rounded = below + u32::from(f64::from(below) * unit < weight);
                (gain, loss) = (gain + rounded, loss + (weight - f64::from(rounded) * unit));
                (gains[x], losses[x]) = (gains_above[x] + gain, losses_above[x] + loss);
            }
        }
        Ok(Self {
            gains,
            losses,
            vast: tiers.tables(map)?,
            unit,
            pitch,
            tolerance: tiers.tolerance,
        })
    }

    #[inline(always)]
    fn bound(&self, union: Window, intersection: Window) -> f64 {
        let [a, b, c, d] = corners(union, self.pitch).map(|index| self.gains[index]);
        let gain = f64::from((d - c) - (b - a)) * self.unit;
        let [a, b, c, d] = corners(intersection, self.pitch).map(|index| self.losses[index]);
        gain + ((d - c) - (b - a)) - self.vast.loss(intersection)
    }
}

/// The sum of a map's weights. Without limits, [`best_sums`](super::best_sums) is much faster.
pub struct Sum {
    tables: Tables,
    size: [u32; 2],
}

impl Sum {
    /// Builds the integral images. The weights must be finite.
    pub fn new<T: Weight>(map: Map<T>) -> Result<Self> {
        check_table([map.width, map.height], BYTES_A_CORNER)?;
        Ok(Self { tables: Tables::new(map)?, size: map.size() })
    }
}

impl Quality for Sum {
    fn size(&self) -> [u32; 2] {
        self.size
    }

    #[inline(always)]
    fn upper_bound(&self, set: &BoxSet) -> f64 {
        self.tables.bound(set.union(), set.intersection())
    }

    fn tolerance(&self) -> f64 {
        self.tables.tolerance
    }
}

/// Each level cuts the box into a grid, and each cell has its own weight for each word.
///
/// Edge `j` of `n` lies at `left + j * (right - left) / n`, rounded down.
pub struct Pyramid<'a> {
    words: &'a Words,
    levels: &'a [[u32; 2]],
    cells: Vec<Tables>,
    tolerance: f64,
}

impl<'a> Pyramid<'a> {
    /// The most columns or rows of a level.
    pub const MAX_CELLS: usize = 32;

    /// `levels` gives columns and rows. `weights` has a row for each cell, level by level and in
    /// reading order, and a column for each word.
    pub fn new<T: Weight>(
        words: &'a Words,
        levels: &'a [[u32; 2]],
        weights: Map<T>,
    ) -> Result<Self> {
        ensure!(
            levels.as_flattened().iter().all(|&n| (1..=Self::MAX_CELLS).contains(&(n as usize))),
            Argument,
            "a level must have from 1 to {} columns and rows",
            Self::MAX_CELLS
        );
        let count: usize = levels.iter().map(|[columns, rows]| (columns * rows) as usize).sum();
        ensure!(
            weights.height == count,
            Argument,
            "the levels have {count} cells, but there are weights for {}",
            weights.height
        );
        words.check_vocabulary(weights.width)?;
        let [columns, rows] = words.grid();
        check_table([columns, rows], count * BYTES_A_CORNER)?;
        let build = |cell: usize| {
            let (mut map, weights) = (vec![0.0; columns * rows], weights.row(cell));
            for feature in words.features() {
                map[usize::from(feature.row) * columns + usize::from(feature.column)] +=
                    weights[feature.word as usize].into();
            }
            Tables::new(Map::new(&map, columns, rows)?)
        };
        let cells: Result<Vec<_>> =
            threads::map_if(count * columns * rows > PARALLEL_CORNERS, 0..count, build)
                .into_iter()
                .collect();
        let cells = cells?;
        Ok(Self { words, levels, tolerance: cells.iter().map(|cell| cell.tolerance).sum(), cells })
    }

    /// The grid lines of each cell edge along one axis, for a box from `start` to `end`.
    #[inline(always)]
    fn edges(&self, axis: usize, window: Window, count: u32, out: &mut [u32]) {
        let (start, end) = (window[axis], window[axis + 2]);
        for (j, edge) in (0..=count).zip(out) {
            *edge = self.words.line(axis, ((count - j) * start + j * end) / count);
        }
    }
}

impl Quality for Pyramid<'_> {
    fn size(&self) -> [u32; 2] {
        self.words.size()
    }

    fn upper_bound(&self, set: &BoxSet) -> f64 {
        let (mut bound, mut cells) = (0.0, self.cells.iter());
        let [mut low_x, mut high_x, mut low_y, mut high_y] = [[0; Self::MAX_CELLS + 1]; 4];
        for &[columns, rows] in self.levels {
            // A cell's edge rises with both of the box's, so it is extreme where they are.
            self.edges(0, set.lowest, columns, &mut low_x);
            self.edges(0, set.highest, columns, &mut high_x);
            self.edges(1, set.lowest, rows, &mut low_y);
            self.edges(1, set.highest, rows, &mut high_y);
            for y in 0..rows as usize {
                for (x, tables) in (0..columns as usize).zip(&mut cells) {
                    let cell = BoxSet {
                        lowest: [low_x[x], low_y[y], low_x[x + 1], low_y[y + 1]],
                        highest: [high_x[x], high_y[y], high_x[x + 1], high_y[y + 1]],
                    };
                    bound += tables.bound(cell.union(), cell.intersection());
                }
            }
        }
        bound
    }

    fn tolerance(&self) -> f64 {
        self.tolerance
    }
}
