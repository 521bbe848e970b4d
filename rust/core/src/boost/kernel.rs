//! Ferns on vector lanes, one window a lane. Scanning and training both run this code.

use fearless_simd::i8x16;
use fearless_simd::prelude::*;

use super::LANES;
use super::fern::{LEAVES, PlacedFern, PlacedTest};

/// Which lanes pass the test. `planes` starts at the first lane's window.
#[inline(always)]
pub(crate) fn passes<S: Simd>(simd: S, planes: &[u8], test: &PlacedTest) -> S::mask8s {
    let a = S::u8s::from_slice(simd, &planes[test.a as usize..test.a as usize + S::u8s::LEN]);
    let b = S::u8s::from_slice(simd, &planes[test.b as usize..test.b as usize + S::u8s::LEN]);
    let threshold: S::u8s = S::u32s::splat(simd, test.threshold).bitcast();
    !a.saturating_sub(b).simd_le(threshold)
}

/// The leaf that each lane falls into.
#[inline(always)]
pub(crate) fn leaves<S: Simd>(simd: S, planes: &[u8], fern: &PlacedFern) -> S::u8s {
    let zero = S::u8s::splat(simd, 0);
    let mut leaves = zero;
    for (bit, test) in fern.iter().enumerate() {
        leaves |= passes(simd, planes, test).select(S::u8s::splat(simd, 1 << bit), zero);
    }
    leaves
}

/// Saturating 16-bit sums for one vector of byte lanes: those of even lanes, then of odd ones.
/// Widening in place this way takes shifts and no shuffle.
#[derive(Clone, Copy)]
pub(crate) struct Sums<S: Simd>([S::i16s; 2]);

impl<S: Simd> Sums<S> {
    #[inline(always)]
    pub fn zero(simd: S) -> Self {
        Self([S::i16s::splat(simd, 0); 2])
    }

    #[inline(always)]
    fn widen(bytes: S::i8s) -> [S::i16s; 2] {
        let pairs: S::i16s = bytes.bitcast();
        [(pairs << 8) >> 8, pairs >> 8]
    }

    #[inline(always)]
    pub fn add(&mut self, simd: S, outputs: &[i8; LEAVES], leaves: S::u8s) {
        let table = S::i8s::block_splat(i8x16::from_slice(simd, outputs));
        let [even, odd] = Self::widen(table.swizzle_dyn_within_blocks(leaves));
        self.0 = [self.0[0].saturating_add(even), self.0[1].saturating_add(odd)];
    }

    #[inline(always)]
    pub fn store(self, out: &mut [i16]) {
        let (low, high) = self.0[0].interleave(self.0[1]);
        low.store_slice(&mut out[..S::i16s::LEN]);
        high.store_slice(&mut out[S::i16s::LEN..2 * S::i16s::LEN]);
    }
}

/// The stages of a sequential test, placed on a grid. A score at or below `reject` ends it.
#[derive(Clone, Copy)]
pub(crate) struct Stages<'a> {
    pub ferns: &'a [PlacedFern],
    pub outputs: &'a [[i8; LEAVES]],
    pub reject: &'a [i16],
}

/// What became of [`LANES`] windows.
pub(crate) struct Outcome {
    /// One bit for each window that no stage rejected.
    pub survivors: u64,
    /// Ferns evaluated on windows that were still undecided.
    pub evaluations: u64,
}

/// Runs the stages on those of [`LANES`] windows whose byte in `wanted` is not zero, and leaves
/// the survivors' scores in `scores`.
#[inline(always)]
pub(crate) fn run<S: Simd>(
    simd: S,
    planes: &[u8],
    stages: Stages,
    wanted: &[i8],
    scores: &mut [i16; LANES],
) -> Outcome {
    let len = S::u8s::LEN;
    // Two vectors share the cost of reading a fern; more would keep too many dead lanes running.
    let vectors = (LANES / len).min(2);
    let mut outcome = Outcome { survivors: 0, evaluations: 0 };
    for first in (0..LANES).step_by(vectors * len) {
        let views = [&planes[first..], &planes[first + (vectors - 1) * len..]];
        let views = [&views[0][..views[1].len()], views[1]];
        let mut sums = [Sums::zero(simd); 2];
        let mut alive = [[S::mask16s::splat(simd, false); 2]; 2];
        for v in 0..vectors {
            let [even, odd] =
                Sums::<S>::widen(S::i8s::from_slice(simd, &wanted[first + v * len..][..len]));
            alive[v] = [even.simd_gt(0), odd.simd_gt(0)];
        }
        let mut counts = S::i16s::splat(simd, 0);
        let mut any = true;
        for ((fern, outputs), &reject) in stages.ferns.iter().zip(stages.outputs).zip(stages.reject)
        {
            let mut left = S::mask16s::splat(simd, false);
            for v in 0..vectors {
                sums[v].add(simd, outputs, leaves(simd, views[v], fern));
                for (alive, sum) in alive[v].iter_mut().zip(sums[v].0) {
                    counts -= alive.to_vector();
                    *alive &= sum.simd_gt(reject);
                    left |= *alive;
                }
            }
            any = left.any_true();
            if !any {
                break;
            }
        }
        outcome.evaluations +=
            u64::from(counts.cast_unsigned().pairwise_widening_add().reduce_sum());
        if any {
            for v in 0..vectors {
                let [even, odd] = alive[v];
                let flags: S::i8s = ((even.to_vector() & 0xff) | (odd.to_vector() << 8)).bitcast();
                outcome.survivors |= flags.simd_lt(0).to_bitmask() << (first + v * len);
                sums[v].store(&mut scores[first + v * len..]);
            }
        }
    }
    outcome
}

/// The positions of the set bits, lowest first.
#[inline(always)]
pub(crate) fn set_bits(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let position = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        position
    })
}
