//! One stage of the 16-bit program, with adjacent windows as vector lanes.

use fearless_simd::i16x8;
use fearless_simd::prelude::*;

use super::exact::RING;
use super::planes::Planes;
use super::program::{Decision, Filter, Operand};

/// A vector of any width.
pub(super) trait Lanes<S: Simd>: SimdInt<S, Element = i16, Block = i16x8<S>> {}
impl<S: Simd, V: SimdInt<S, Element = i16, Block = i16x8<S>>> Lanes<S> for V {}

pub(super) struct Stage<'a> {
    pub planes: &'a Planes,
    pub filter: &'a Filter,
    /// Those of the filter's corners.
    pub offsets: &'a [u32],
}

impl Stage<'_> {
    /// For the block at each of the rising `places`, a bit for each window that may pass or, if
    /// `SURE`, that must.
    #[inline(always)]
    pub fn run<S: Simd, V: Lanes<S>, const N: usize, const SURE: bool>(
        &self,
        simd: S,
        places: [usize; N],
        slots: &mut [V],
    ) -> [u64; N] {
        let (Planes { values, .. }, zero) = (self.planes, V::splat(simd, 0));
        // With views of one length, an offset is checked once for all.
        let reach = values.len() - places[N - 1];
        let (mut views, mut deviations, mut sums) = ([&values[..0]; N], [zero; N], [zero; N]);
        for i in 0..N {
            views[i] = &values[places[i]..][..reach];
            deviations[i] = load(simd, &self.planes.deviations[places[i]..], 0);
        }
        let (mut offsets, mut factors) =
            (self.offsets.as_chunks::<2>().0, &self.filter.factors[..]);
        for stump in &self.filter.stumps {
            let values: [V; N] = haar(simd, views, &mut offsets, &mut factors, stump.terms);
            let error = if SURE { stump.error } else { -stump.error };
            for i in 0..N {
                let gains = values[i].simd_gt(scaled(deviations[i], stump.threshold) + error);
                sums[i] = gains.select(sums[i] + stump.gain, sums[i]);
            }
        }
        // Where a window might go either way, it gets the better outcome, or if `SURE` the worse.
        let neutral = if SURE { V::splat(simd, i16::MAX) } else { zero };
        for step in &self.filter.steps {
            let mut sides = [[zero; N]; 2];
            for (side, child) in sides.iter_mut().zip(step.children) {
                match child {
                    Operand::Leaf(value) => *side = [V::splat(simd, value); N],
                    Operand::Slot(slot) => side.copy_from_slice(&slots[slot * N..][..N]),
                }
            }
            let ([left, right], mut outcomes) = (sides, [zero; N]);
            match &step.decision {
                &Decision::Haar { terms, threshold, error } => {
                    let values: [V; N] = haar(simd, views, &mut offsets, &mut factors, terms);
                    for i in 0..N {
                        let threshold = scaled(deviations[i], threshold);
                        let so_far = values[i].simd_lt(threshold + error).select(left[i], neutral);
                        outcomes[i] = values[i]
                            .simd_gt(threshold - error)
                            .select(either::<S, V, SURE>(so_far, right[i]), so_far);
                    }
                }
                Decision::Lbp(set) => {
                    let grid = offsets.split_off(..8).unwrap_or(&[]).as_flattened();
                    let patterns = lbp::<S, V, N>(simd, views, grid, set);
                    for i in 0..N {
                        outcomes[i] = patterns[i].simd_eq(zero).select(right[i], left[i]);
                    }
                }
                Decision::Unsure => {
                    for i in 0..N {
                        outcomes[i] = either::<S, V, SURE>(left[i], right[i]);
                    }
                }
            }
            for i in 0..N {
                if step.slot == 0 {
                    sums[i] += outcomes[i];
                } else {
                    slots[step.slot * N + i] = outcomes[i];
                }
            }
        }
        let mut passed = [0; N];
        for i in 0..N {
            passed[i] = sums[i]
                .simd_ge(if SURE { self.filter.enough } else { self.filter.least })
                .to_bitmask();
        }
        passed
    }
}

#[inline(always)]
fn either<S: Simd, V: Lanes<S>, const SURE: bool>(a: V, b: V) -> V {
    if SURE { a.min(b) } else { a.max(b) }
}

/// The high half of each product.
#[inline(always)]
fn scaled<S: Simd, V: Lanes<S>>(mut deviations: V, threshold: i16) -> V {
    for lane in deviations.as_mut_slice() {
        *lane = ((i32::from(*lane) * i32::from(threshold)) >> 16) as i16;
    }
    deviations
}

#[inline(always)]
fn load<S: Simd, V: Lanes<S>>(simd: S, view: &[i16], offset: u32) -> V {
    V::from_slice(simd, &view[offset as usize..offset as usize + V::LEN])
}

/// Takes `count` terms and sums them.
#[inline(always)]
fn haar<S: Simd, V: Lanes<S>, const N: usize>(
    simd: S,
    views: [&[i16]; N],
    offsets: &mut &[[u32; 2]],
    factors: &mut &[i16],
    count: usize,
) -> [V; N] {
    let mut values = [V::splat(simd, 0); N];
    let terms = offsets
        .split_off(..count)
        .unwrap_or(&[])
        .iter()
        .zip(factors.split_off(..count).unwrap_or(&[]));
    for (&[plus, minus], &factor) in terms {
        for i in 0..N {
            values[i] +=
                (load::<S, V>(simd, views[i], plus) - load::<S, V>(simd, views[i], minus)) * factor;
        }
    }
    values
}

/// Not zero where a window's pattern is in the set. `grid` has 4x4 corners.
#[inline(always)]
fn lbp<S: Simd, V: Lanes<S>, const N: usize>(
    simd: S,
    views: [&[i16]; N],
    grid: &[u32],
    set: &[i16; 16],
) -> [V; N] {
    let (zero, reach) = (V::splat(simd, 0), views[0].len());
    let grid: [u32; 16] = std::array::from_fn(|i| grid[i]);
    // This spares every block the same checks.
    assert!(grid.iter().all(|&offset| offset as usize + V::LEN <= reach));
    let (low, high) = (
        V::block_splat(i16x8::from_slice(simd, &set[..8])),
        V::block_splat(i16x8::from_slice(simd, &set[8..])),
    );
    let mut members = [zero; N];
    for (member, view) in members.iter_mut().zip(views) {
        let (view, mut strips) = (&view[..reach], [[zero; 3]; 4]);
        for (y, strip) in strips.iter_mut().enumerate() {
            let mut left: V = load(simd, view, grid[4 * y]);
            for (x, sum) in strip.iter_mut().enumerate() {
                let right = load(simd, view, grid[4 * y + x + 1]);
                // This flips the sign bit of every cell, so that signed comparisons order them.
                (*sum, left) = ((right - left) ^ (y as i16 % 2 * i16::MIN), right);
            }
        }
        let middle = strips[2][1] - strips[1][1];
        // Four bits pick a bit of a word, three pick a word's two bytes, and the last picks the half.
        let (mut flag, mut bytes) = (V::splat(simd, 1), V::splat(simd, 0x0100));
        for (bit, [x, y]) in (0u32..).zip(RING) {
            let set = (strips[y + 1][x] - strips[y][x]).simd_ge(middle);
            match bit {
                0..4 => flag = set.select(flag << (1u32 << bit), flag),
                4..7 => bytes = set.select(bytes + (0x0202 << (bit - 4)), bytes),
                _ => {
                    *member = flag
                        & set.select(
                            high.swizzle_dyn_within_blocks(bytes.to_bytes()),
                            low.swizzle_dyn_within_blocks(bytes.to_bytes()),
                        )
                }
            }
        }
    }
    members
}
