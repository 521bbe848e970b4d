//! Maps of weights, and the checks that every table of sums needs.

use crate::Result;
use crate::error::ensure;

/// The most memory for the tables of one quality function.
pub const MAX_TABLE_BYTES: u64 = 4 << 30;

/// `f32` or `f64`. Sums are always formed in `f64`.
pub trait Weight: Copy + Into<f64> + Send + Sync {}
impl Weight for f32 {}
impl Weight for f64 {}

/// A weight for each pixel, row by row.
#[derive(Clone, Copy, Debug)]
pub struct Map<'a, T> {
    pub(super) values: &'a [T],
    pub(super) width: usize,
    pub(super) height: usize,
}

impl<'a, T: Weight> Map<'a, T> {
    /// Fails unless there are exactly `width * height` values.
    pub fn new(values: &'a [T], width: usize, height: usize) -> Result<Self> {
        ensure!(
            width.checked_mul(height) == Some(values.len()) && width.max(height) < 1 << 31,
            Argument,
            "{} weights do not make a map of {width}x{height}, or a side is over 2^31",
            values.len()
        );
        Ok(Self { values, width, height })
    }

    #[inline(always)]
    pub(super) fn row(&self, y: usize) -> &'a [T] {
        &self.values[y * self.width..][..self.width]
    }

    pub(super) fn size(&self) -> [u32; 2] {
        [self.width as u32, self.height as u32]
    }
}

/// Refuses weights whose sum shows that one of them is NaN or infinite.
pub(super) fn check_sum(sum: f64) -> Result<()> {
    ensure!(
        sum.abs() < 1e300,
        Argument,
        "the weights must be finite, but hold NaN, infinity or values near it"
    );
    Ok(())
}

/// Refuses a table with `bytes` for each corner of a grid, if it would be too large.
pub(super) fn check_table([columns, rows]: [usize; 2], bytes: usize) -> Result<()> {
    let total = (columns as f64 + 1.0) * (rows as f64 + 1.0) * bytes as f64;
    ensure!(
        total <= MAX_TABLE_BYTES as f64,
        Argument,
        "the search would need {:.1} GiB of tables, over the limit of {}; use a coarser grid",
        total / f64::from(1 << 30),
        MAX_TABLE_BYTES >> 30
    );
    crate::check_memory(total)
}

/// Where the corners of a box are in a table with `pitch` entries a row, in reading order.
#[inline(always)]
pub(super) fn corners([left, top, right, bottom]: [u32; 4], pitch: usize) -> [usize; 4] {
    let [left, right, top, bottom] =
        [left as usize, right as usize, top as usize * pitch, bottom as usize * pitch];
    [top + left, top + right, bottom + left, bottom + right]
}

/// The larger value, in the form that vectorises.
#[inline(always)]
pub(super) fn larger<T: PartialOrd>(a: T, b: T) -> T {
    if a > b { a } else { b }
}

#[inline(always)]
pub(super) fn smaller<T: PartialOrd>(a: T, b: T) -> T {
    if a < b { a } else { b }
}

/// The shortest of the earliest best runs of values, as its start, end and sum (Kadane's scan).
pub(super) fn best_run(values: impl Iterator<Item = f64>) -> (u32, u32, f64) {
    let (mut best, mut start, mut sum) = ((0, 0, f64::NEG_INFINITY), 0, 0.0);
    for (index, value) in (0..).zip(values) {
        if sum <= 0.0 {
            (start, sum) = (index, 0.0);
        }
        sum += value;
        if sum > best.2 {
            best = (start, index + 1, sum);
        }
    }
    best
}
