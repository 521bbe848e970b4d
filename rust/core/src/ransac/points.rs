//! The data of a search: in the caller's order for sampling, and shuffled for verification.

use fearless_simd::prelude::*;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64Mcg;

use super::{LANES, Lanes, Mask};

/// Indices up to this are exact in the `f32` lanes that draw them.
pub const MAX_POINTS: usize = 1 << 24;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Block<const D: usize>([[f32; LANES]; D]);

/// Points of `D` coordinates, ready for [`search`](super::search()).
pub struct Points<const D: usize> {
    rows: Vec<[f32; D]>,
    ranked: bool,
    blocks: Vec<Block<D>>,
    /// The row at each place in the blocks.
    order: Vec<u32>,
}

/// The chosen rows, one on each lane.
#[inline(always)]
pub(super) fn gather<S: Simd, const D: usize>(
    simd: S,
    rows: &[[f32; D]],
    chosen: &[u32; LANES],
) -> [Lanes<S>; D] {
    let mut gathered = [[0.0; D]; LANES];
    for (out, &row) in gathered.iter_mut().zip(chosen) {
        *out = rows[row as usize];
    }
    let mut columns = [Lanes::splat(simd, 0.0); D];
    if !D.is_power_of_two() {
        for (axis, column) in columns.iter_mut().enumerate() {
            *column = Lanes::from_fn(simd, |lane| gathered[lane][axis]);
        }
        return columns;
    }
    for (column, values) in columns.iter_mut().zip(gathered.as_flattened().chunks_exact(LANES)) {
        *column = Lanes::from_slice(simd, values);
    }
    // Each round moves one bit from the lane's number to the vector's.
    for _ in 0..D.ilog2() {
        let before = columns;
        for i in 0..D / 2 {
            (columns[i], columns[i + D / 2]) = before[2 * i].deinterleave(before[2 * i + 1]);
        }
    }
    columns
}

impl<const D: usize> Points<D> {
    /// `ranked` says that the likeliest inliers come first, which turns on PROSAC.
    pub fn new(rows: Vec<[f32; D]>, ranked: bool, seed: u64) -> Self {
        let mut order: Vec<u32> = (0..rows.len() as u32).collect();
        order.shuffle(&mut Pcg64Mcg::seed_from_u64(seed));
        let mut blocks = vec![Block([[0.0; LANES]; D]); rows.len().div_ceil(LANES)];
        for (block, order) in blocks.iter_mut().zip(order.chunks(LANES)) {
            for (lane, &row) in order.iter().enumerate() {
                for (column, value) in block.0.iter_mut().zip(rows[row as usize]) {
                    column[lane] = value;
                }
            }
        }
        Self { rows, ranked, blocks, order }
    }

    /// The points, in the order in which they were given.
    pub fn rows(&self) -> &[[f32; D]] {
        &self.rows
    }

    /// Whether the likeliest inliers come first.
    pub fn is_ranked(&self) -> bool {
        self.ranked
    }

    /// The points, shuffled and laid out for vectors.
    pub fn blocks(&self) -> Blocks<'_, D> {
        Blocks { blocks: &self.blocks, points: self.rows.len() }
    }

    pub(super) fn order(&self) -> &[u32] {
        &self.order
    }

    /// The rows whose error is `wanted`, in their order.
    pub(crate) fn filter(&self, errors: &[f32], wanted: impl Fn(f32) -> bool) -> Vec<[f32; D]> {
        // Writing every row and advancing for some avoids a branch that cannot be predicted.
        let (mut rows, mut count) = (self.rows.clone(), 0);
        for (row, &error) in self.rows.iter().zip(errors) {
            rows[count] = *row;
            count += usize::from(wanted(error));
        }
        rows.truncate(count);
        rows
    }
}

/// Points in random order, a vector of them to a block.
#[derive(Clone, Copy)]
pub struct Blocks<'a, const D: usize> {
    blocks: &'a [Block<D>],
    points: usize,
}

impl<const D: usize> Blocks<'_, D> {
    /// The number of blocks.
    pub fn count(self) -> usize {
        self.blocks.len()
    }

    /// The number of points.
    pub fn points(self) -> usize {
        self.points
    }

    /// A random subset of about this many points, or all.
    pub(super) fn first(self, points: usize) -> Self {
        let blocks = &self.blocks[..points.div_ceil(LANES).min(self.count())];
        Self { blocks, points: self.points.min(blocks.len() * LANES) }
    }

    /// Each coordinate of a block's points.
    ///
    /// # Panics
    /// Unless `block` is below [`Self::count`].
    #[inline(always)]
    pub fn load<S: Simd>(self, simd: S, block: usize) -> [Lanes<S>; D] {
        let mut point = [Lanes::splat(simd, 0.0); D];
        for (lanes, column) in point.iter_mut().zip(&self.blocks[block].0) {
            *lanes = Lanes::load_array_ref(simd, column);
        }
        point
    }

    /// `mask` without the lanes that only fill up the last block.
    #[inline(always)]
    pub fn real<S: Simd>(self, simd: S, block: usize, mask: Mask<S>) -> Mask<S> {
        match self.points - block * LANES {
            LANES.. => mask,
            left => mask & Mask::from_bitmask(simd, (1 << left) - 1),
        }
    }
}
