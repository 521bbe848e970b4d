//! Runs the 16-bit program on blocks of adjacent windows.
//!
//! The rows of a table lie end to end. For a scan at every second pixel, even and odd rows and
//! columns are kept in four planes, so that a block's loads are still contiguous.

use fearless_simd::prelude::*;

use super::exact::RING;
use super::model::Model;
use super::program::{Corner, DEVIATION_UNITS, Decision, Filter, Operand, Program, Term};
use crate::boost::kernel::set_bits;
use crate::image::Integrals;

/// Room after each plane for the widest vector.
const SLACK: usize = 32;
/// Blocks that go through the stages together, and those of them that share one reading of a tree.
const CHUNK: usize = 96;
const GROUP: usize = 4;
/// Just under the deviation up to which OpenCV takes a window for flat.
const FLAT: f32 = 9.98;

/// A stage's corners as offsets from a window's own place.
#[derive(Default)]
struct Placed {
    terms: Vec<Term<u32>>,
    grids: Vec<[u32; 16]>,
}

/// The tables of one band of a level. Its memory is reused.
#[derive(Default)]
pub(super) struct Sieve {
    planes: Vec<i16>,
    /// For each window; zero if there is none, or if it is flat.
    deviations: Vec<i16>,
    step: usize,
    pitch: usize,
    plane: usize,
    /// The stages that some block has reached.
    placed: Vec<Placed>,
}

/// The first window of a block, and a bit for each that is still in the running.
#[derive(Clone, Copy)]
struct Block {
    first: usize,
    alive: u64,
}

impl Sieve {
    /// `windows` has the columns and rows of windows, which are `step` pixels apart.
    #[inline(always)]
    pub fn prepare<S: Simd>(
        &mut self,
        simd: S,
        model: &Model,
        program: &Program,
        integrals: &Integrals<u32>,
        step: usize,
        windows: [usize; 2],
    ) {
        let (source, len) = (integrals.pitch(), S::u32s::LEN);
        (self.step, self.pitch) = (step, source.div_ceil(step));
        self.plane = self.pitch * (integrals.rows().div_ceil(step) + 1) + 2 * SLACK;
        let size = program.tables * step * step * self.plane;
        self.planes.resize(size.max(self.planes.len()), 0);
        self.placed.clear();
        for (table, planes) in
            self.planes[..size].chunks_exact_mut(step * step * self.plane).enumerate()
        {
            let (values, shift) =
                ([&integrals.sums, &integrals.tilted][table / 2], table as u32 % 2 * program.shift);
            for y in 0..integrals.rows() {
                let (row, out) = (
                    &values[y * source..],
                    &mut planes[y % step * step * self.plane + y / step * self.pitch..],
                );
                let narrow = |at: usize| -> S::i16s {
                    let load = |at: usize| S::u32s::from_slice(simd, &row[at..at + len]) >> shift;
                    load(at).narrow(load(at + len)).bitcast()
                };
                for x in (0..self.pitch).step_by(2 * len) {
                    if step == 1 {
                        narrow(x).store_slice(&mut out[x..x + 2 * len]);
                    } else {
                        let (even, odd) = narrow(2 * x).deinterleave(narrow(2 * x + 2 * len));
                        even.store_slice(&mut out[x..x + 2 * len]);
                        odd.store_slice(&mut out[self.plane + x..][..2 * len]);
                    }
                }
            }
        }
        self.deviations.resize(self.pitch * windows[1] + 2 * SLACK, 0);
        for y in 0..windows[1] {
            let out = &mut self.deviations[y * self.pitch..];
            if model.is_haar {
                deviations(
                    simd,
                    model.window,
                    integrals,
                    y * step,
                    step,
                    &mut out[..windows[0].next_multiple_of(2 * len)],
                );
            } else {
                out[..windows[0]].fill(1);
            }
            out[windows[0]..self.pitch + 2 * SLACK].fill(0);
        }
    }

    fn offset(&self, [table, x, y]: Corner) -> u32 {
        let (phase, half) = (self.step - 1, self.step / 2);
        (((table * self.step + (y & phase)) * self.step + (x & phase)) * self.plane
            + (y >> half) * self.pitch
            + (x >> half)) as u32
    }

    fn place(&mut self, filter: &Filter) {
        let term = |term: &Term<Corner>| Term {
            corners: term.corners.map(|corner| self.offset(corner)),
            factor: term.factor,
        };
        let grids =
            filter.grids.iter().map(|grid| grid.map(|corner| self.offset(corner))).collect();
        self.placed.push(Placed { terms: filter.terms.iter().map(term).collect(), grids });
    }

    /// Lists the column and row of each window that passes every stage, in reading order.
    #[inline(always)]
    pub fn survivors<S: Simd>(&mut self, simd: S, program: &Program, out: &mut Vec<[usize; 2]>) {
        let (len, zero) = (S::i16s::LEN, S::i16s::splat(simd, 0));
        let (mut blocks, mut slots) =
            (Vec::with_capacity(CHUNK), vec![zero; GROUP * program.slots]);
        let (mut next, end) = (0, self.deviations.len() - 2 * SLACK);
        while next < end {
            while blocks.len() < CHUNK && next < end {
                let alive = S::i16s::from_slice(simd, &self.deviations[next..next + len])
                    .simd_gt(zero)
                    .to_bitmask();
                // A block starts at a window that matters.
                match alive.trailing_zeros() as usize {
                    0 => {
                        blocks.push(Block { first: next, alive });
                        next += len;
                    }
                    idle => next += idle.min(len),
                }
            }
            for (stage, filter) in program.filters.iter().enumerate() {
                if blocks.is_empty() {
                    break;
                } else if stage == self.placed.len() {
                    self.place(filter);
                }
                let (groups, rest) = blocks.as_chunks_mut::<GROUP>();
                for group in groups {
                    self.run(simd, filter, &self.placed[stage], group, &mut slots);
                }
                for block in rest {
                    self.run(
                        simd,
                        filter,
                        &self.placed[stage],
                        std::array::from_mut(block),
                        &mut slots,
                    );
                }
                repack(&mut blocks, len);
            }
            for Block { first, alive } in blocks.drain(..) {
                out.extend(
                    set_bits(alive)
                        .map(|lane| [(first + lane) % self.pitch, (first + lane) / self.pitch]),
                );
            }
        }
    }

    #[inline(always)]
    fn run<S: Simd, const N: usize>(
        &self,
        simd: S,
        filter: &Filter,
        placed: &Placed,
        blocks: &mut [Block; N],
        slots: &mut [S::i16s],
    ) {
        let (len, zero) = (S::i16s::LEN, S::i16s::splat(simd, 0));
        // With views of one length, an offset is checked once for all.
        let reach = self.planes.len() - blocks[N - 1].first;
        let (mut views, mut deviations, mut sums) = ([&self.planes[..0]; N], [zero; N], [zero; N]);
        for i in 0..N {
            views[i] = &self.planes[blocks[i].first..][..reach];
            deviations[i] = S::i16s::from_slice(simd, &self.deviations[blocks[i].first..][..len]);
        }
        let (mut terms, mut grids) = (&placed.terms[..], placed.grids.iter());
        for stump in &filter.stumps {
            let values = haar(simd, views, &mut terms, stump.terms);
            for i in 0..N {
                let gains =
                    values[i].simd_gt(scaled::<S>(deviations[i], stump.threshold) - stump.error);
                sums[i] = gains.select(sums[i] + stump.gain, sums[i]);
            }
        }
        for step in &filter.steps {
            let mut sides = [[zero; N]; 2];
            for (side, child) in sides.iter_mut().zip(step.children) {
                match child {
                    Operand::Leaf(value) => *side = [S::i16s::splat(simd, value); N],
                    Operand::Slot(slot) => side.copy_from_slice(&slots[slot * N..][..N]),
                }
            }
            let ([left, right], mut outcomes) = (sides, [zero; N]);
            match &step.decision {
                &Decision::Haar { terms: count, threshold, error } => {
                    let values = haar(simd, views, &mut terms, count);
                    for i in 0..N {
                        let threshold = scaled::<S>(deviations[i], threshold);
                        let may_go_left =
                            values[i].simd_lt(threshold + error).select(left[i], zero);
                        outcomes[i] = values[i]
                            .simd_gt(threshold - error)
                            .select(may_go_left.max(right[i]), may_go_left);
                    }
                }
                Decision::Lbp(set) => {
                    let Some(grid) = grids.next() else { break };
                    for i in 0..N {
                        outcomes[i] = lbp(simd, views[i], grid, set).select(left[i], right[i]);
                    }
                }
                Decision::Unsure => (0..N).for_each(|i| outcomes[i] = left[i].max(right[i])),
            }
            for i in 0..N {
                if step.slot == 0 {
                    sums[i] += outcomes[i];
                } else {
                    slots[step.slot * N + i] = outcomes[i];
                }
            }
        }
        for i in 0..N {
            blocks[i].alive &= sums[i].simd_ge(filter.least).to_bitmask();
        }
    }
}

/// Drops dead blocks, and slides each to its first live window, which lets neighbours merge.
#[inline(always)]
fn repack(blocks: &mut Vec<Block>, len: usize) {
    let mut kept = 0;
    for index in 0..blocks.len() {
        let Block { first, mut alive } = blocks[index];
        if kept > 0 && first < blocks[kept - 1].first + len {
            let before = &mut blocks[kept - 1];
            let distance = first - before.first;
            before.alive |= (alive << distance) & ((1 << len) - 1);
            alive &= u64::MAX << (len - distance);
        }
        let idle = alive.trailing_zeros() % 64;
        blocks[kept] = Block { first: first + idle as usize, alive: alive >> idle };
        kept += usize::from(alive != 0);
    }
    blocks.truncate(kept);
}

/// The high half of each product.
#[inline(always)]
fn scaled<S: Simd>(mut deviations: S::i16s, threshold: i16) -> S::i16s {
    for lane in deviations.as_mut_slice() {
        *lane = ((i32::from(*lane) * i32::from(threshold)) >> 16) as i16;
    }
    deviations
}

#[inline(always)]
fn load<S: Simd>(simd: S, view: &[i16], offset: u32) -> S::i16s {
    S::i16s::from_slice(simd, &view[offset as usize..offset as usize + S::i16s::LEN])
}

/// Takes `count` terms and sums them.
#[inline(always)]
fn haar<S: Simd, const N: usize>(
    simd: S,
    views: [&[i16]; N],
    terms: &mut &[Term<u32>],
    count: usize,
) -> [S::i16s; N] {
    let (mut values, own) = ([S::i16s::splat(simd, 0); N], terms.split_off(..count).unwrap_or(&[]));
    for &Term { corners: [plus, minus], factor } in own {
        for i in 0..N {
            values[i] += (load(simd, views[i], plus) - load(simd, views[i], minus)) * factor;
        }
    }
    values
}

/// Whether each window's pattern is in the set.
#[inline(always)]
fn lbp<S: Simd>(simd: S, view: &[i16], grid: &[u32; 16], set: &[u16; 16]) -> S::mask16s {
    let splat = |value: u16| S::u16s::splat(simd, value);
    let mut strips = [[splat(0); 3]; 4];
    for (strip, offsets) in strips.iter_mut().zip(grid.as_chunks::<4>().0) {
        let mut left: S::u16s = load(simd, view, offsets[0]).bitcast();
        for x in 0..3 {
            let right = load(simd, view, offsets[x + 1]).bitcast();
            (strip[x], left) = (right - left, right);
        }
    }
    let middle = strips[2][1] - strips[1][1];
    let mut bits = [middle.simd_eq(middle); 8];
    for (bit, [x, y]) in bits.iter_mut().zip(RING) {
        *bit = (strips[y + 1][x] - strips[y][x]).simd_ge(middle);
    }
    // Four bits pick a bit of a word, three pick a word's two bytes, and the last picks the half.
    let (mut flag, mut bytes) = (splat(1), splat(0x0100));
    for (i, bit) in bits[..4].iter().enumerate() {
        flag = bit.select(flag << (1u32 << i), flag);
    }
    for (i, bit) in bits[4..7].iter().enumerate() {
        bytes = bit.select(bytes + (0x0202u16 << i), bytes);
    }
    let low = S::u16s::block_splat(fearless_simd::u16x8::from_slice(simd, &set[..8]))
        .swizzle_dyn_within_blocks(bytes.to_bytes());
    let high = S::u16s::block_splat(fearless_simd::u16x8::from_slice(simd, &set[8..]))
        .swizzle_dyn_within_blocks(bytes.to_bytes());
    (bits[7].select(high, low) & flag).simd_eq(flag)
}

/// The standard deviation inside the border of each window whose top is row `top`.
#[inline(always)]
fn deviations<S: Simd>(
    simd: S,
    [width, height]: [usize; 2],
    integrals: &Integrals<u32>,
    top: usize,
    step: usize,
    out: &mut [i16],
) {
    let (pitch, len, share) =
        (integrals.pitch(), S::u32s::LEN, 1.0 / ((width - 2) * (height - 2)) as f32);
    let tables =
        [&integrals.sums[(top + 1) * pitch + 1..], &integrals.squares[(top + 1) * pitch + 1..]];
    let corners = [0, width - 2, (height - 2) * pitch, (height - 2) * pitch + width - 2];
    for (x, out) in (0..).step_by(2 * len * step).zip(out.chunks_exact_mut(2 * len)) {
        let mut halves = [S::i32s::splat(simd, 0); 2];
        for (half, whole) in halves.iter_mut().enumerate() {
            let mut means = [S::f32s::splat(simd, 0.0); 2];
            for (mean, table) in means.iter_mut().zip(tables) {
                let mut sums = [S::u32s::splat(simd, 0); 2];
                for (part, sum) in sums.iter_mut().enumerate().take(step) {
                    let table = &table[x + (half * step + part) * len..];
                    let corner = |i: usize| &table[corners[i]..][..len];
                    *sum = S::u32s::from_slice(simd, corner(0))
                        - S::u32s::from_slice(simd, corner(1))
                        - S::u32s::from_slice(simd, corner(2))
                        + S::u32s::from_slice(simd, corner(3));
                }
                *mean = if step == 2 { sums[0].unzip_low(sums[1]) } else { sums[0] }
                    .to_float::<S::f32s>()
                    * share;
            }
            let deviation = (means[1] - means[0] * means[0]).max(0.0).sqrt();
            *whole = deviation
                .simd_gt(FLAT)
                .select(deviation * DEVIATION_UNITS + 0.5, S::f32s::splat(simd, 0.0))
                .to_int();
        }
        halves[0].narrow(halves[1]).store_slice(out);
    }
}
