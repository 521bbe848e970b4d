//! Takes the windows of a band through the stages, in blocks of adjacent ones.

use fearless_simd::i16x8;
use fearless_simd::prelude::*;

use super::kernel::{Lanes, Stage};
use super::planes::Planes;
use super::program::Program;
use crate::boost::kernel::set_bits;

/// Blocks that go through the stages together, and those of them that share one reading of a tree.
const CHUNK: usize = 2048;
const GROUP: usize = 4;
const NARROW: usize = 8;

/// The first window of a block, and a bit for each that is still in the running.
#[derive(Clone, Copy)]
struct Block {
    first: usize,
    alive: u64,
}

/// A window that no stage rejected.
pub(super) struct Survivor {
    pub column: usize,
    pub row: usize,
    /// Bit `i % 64` is set unless it surely passes stage `i`.
    pub doubts: u64,
}

pub(super) struct Sieve<'a> {
    planes: &'a Planes,
    program: &'a Program,
    /// The corners of the stages that some block has reached.
    offsets: Vec<Vec<u32>>,
}

/// Covers the same windows with as few blocks of `len` as can be.
#[inline(always)]
fn repack(blocks: &[Block], len: usize, out: &mut Vec<Block>) {
    out.clear();
    let (mask, mut end) = ((1 << len) - 1, 0usize);
    for &Block { mut first, mut alive } in blocks {
        if let Some(before) = out.last_mut().filter(|_| first < end) {
            before.alive |= (alive << (first - before.first)) & mask;
            (first, alive) = (end, alive >> (end - first));
        }
        while alive != 0 {
            let idle = alive.trailing_zeros();
            out.push(Block { first: first + idle as usize, alive: (alive >> idle) & mask });
            end = first + idle as usize + len;
            (first, alive) = (end, alive >> idle >> len);
        }
    }
}

impl<'a> Sieve<'a> {
    pub fn new(planes: &'a Planes, program: &'a Program) -> Self {
        Self { planes, program, offsets: Vec::new() }
    }

    /// Leaves in each block the windows that pass a stage: possibly, or if `SURE`, surely.
    #[inline(always)]
    fn run<S: Simd, V: Lanes<S>, const SURE: bool>(
        &mut self,
        simd: S,
        index: usize,
        blocks: &mut [Block],
        slots: &mut [V],
    ) {
        let (planes, filter) = (self.planes, &self.program.filters[index]);
        if index == self.offsets.len() {
            let mut offsets = vec![0; filter.corners.len()];
            offsets
                .iter_mut()
                .zip(&filter.corners)
                .for_each(|(offset, &corner)| *offset = planes.offset(corner));
            self.offsets.push(offsets);
        }
        let stage = Stage { planes, filter, offsets: &self.offsets[index] };
        let (groups, rest) = blocks.as_chunks_mut::<GROUP>();
        for group in groups {
            let passed =
                stage.run::<S, V, GROUP, SURE>(simd, group.map(|block| block.first), slots);
            group.iter_mut().zip(passed).for_each(|(block, passed)| block.alive &= passed);
        }
        for block in rest {
            block.alive &= stage.run::<S, V, 1, SURE>(simd, [block.first], slots)[0];
        }
    }

    /// In reading order.
    #[inline(always)]
    pub fn survivors<S: Simd>(&mut self, simd: S) -> Vec<Survivor> {
        let (len, planes, stages) = (S::i16s::LEN, self.planes, self.program.filters.len());
        let mut wide_slots = vec![S::i16s::splat(simd, 0); GROUP * self.program.slots];
        let mut slots = vec![i16x8::splat(simd, 0); GROUP * self.program.slots];
        let (mut blocks, mut spare, mut survivors, mut next) =
            (Vec::new(), Vec::new(), Vec::new(), 0);
        while next < planes.places() {
            blocks.clear();
            while blocks.len() < CHUNK && next < planes.places() {
                let alive = S::i16s::from_slice(simd, &planes.deviations[next..next + len])
                    .simd_gt(0)
                    .to_bitmask();
                let idle = (alive.trailing_zeros() as usize).min(len);
                blocks.extend((idle == 0).then_some(Block { first: next, alive }));
                next += if idle == 0 { len } else { idle };
            }
            let mut stage = 0;
            // A wide load nearly always spans two cache lines, so it pays only for crowded blocks.
            while stage < stages && len > NARROW && is_crowded(&blocks, len) {
                self.run::<S, S::i16s, false>(simd, stage, &mut blocks, &mut wide_slots);
                repack(&blocks, len, &mut spare);
                std::mem::swap(&mut blocks, &mut spare);
                stage += 1;
            }
            loop {
                repack(&blocks, NARROW, &mut spare);
                std::mem::swap(&mut blocks, &mut spare);
                if stage == stages || blocks.is_empty() {
                    break;
                }
                self.run::<S, i16x8<S>, false>(simd, stage, &mut blocks, &mut slots);
                stage += 1;
            }
            let first = survivors.len();
            let places = blocks
                .iter()
                .flat_map(|block| set_bits(block.alive).map(|lane| block.first + lane));
            survivors.extend(places.map(|place| Survivor {
                column: place % planes.pitch,
                row: place / planes.pitch,
                doubts: 0,
            }));
            for stage in (0..stages).take_while(|_| !blocks.is_empty()) {
                spare.clone_from(&blocks);
                self.run::<S, i16x8<S>, true>(simd, stage, &mut spare, &mut slots);
                let sure = blocks
                    .iter()
                    .zip(&spare)
                    .flat_map(|(all, sure)| set_bits(all.alive).map(|lane| sure.alive >> lane & 1));
                survivors[first..]
                    .iter_mut()
                    .zip(sure)
                    .for_each(|(one, sure)| one.doubts |= (1 - sure) << (stage % 64));
            }
        }
        survivors
    }
}

/// Whether narrow blocks would be so many more that they cost more.
#[inline(always)]
fn is_crowded(blocks: &[Block], len: usize) -> bool {
    let narrow: usize = blocks
        .iter()
        .map(|block| {
            (0..len).step_by(NARROW).filter(|shift| block.alive >> shift & 0xff != 0).count()
        })
        .sum();
    8 * narrow > (7 + len / 4) * blocks.len()
}
