//! Bands in 16-bit integers, whose scan is several times as fast and nearly as tight.
//!
//! Each column's rounding error is carried into the next. The errors of a run of columns then
//! telescope to those at its two ends, so the bound is off by two units however wide the box is.

use fearless_simd::prelude::*;
use fearless_simd::{f64x8, i16x8, u8x16};

use super::band::{PARTS, Parts};
use crate::search::weights::larger;
use crate::simd::vectorized;

/// No sum of a column is over this many units, so that differences fit.
const MOST_UNITS: f64 = 16_000.0;
/// Adding this rounds to a whole number, which it leaves in the low bits.
const ROUNDER: f64 = 6_755_399_441_055_744.0;

/// The unit for a map with such running sums and scores. As a power of two, it leaves whole
/// weights exact, and so tied boxes can still be told from better ones.
pub(super) fn unit(magnitude: f64, best: f64) -> f64 {
    (magnitude.max(best / 4.0) / MOST_UNITS).log2().ceil().exp2()
}

pub(super) struct Sketch {
    columns: Vec<[i16; PARTS]>,
    /// The most by which any run of columns is off, in units.
    error: f64,
}

impl Sketch {
    pub fn new(table: &[Parts], unit: f64) -> Self {
        let (mut columns, scale) = (vec![[0; PARTS]; table.len()], unit.recip());
        let worst = vectorized!(simd => {
            let [mut carries, mut worst] = [f64x8::splat(simd, 0.0); 2];
            for (column, parts) in columns.iter_mut().zip(table) {
                let wanted = f64x8::from_slice(simd, &parts.0) * scale + carries;
                let rounded = wanted + ROUNDER;
                *column = rounded.to_array().map(|value| value.to_bits() as i16);
                carries = wanted - (rounded - ROUNDER);
                worst = worst.max(carries.abs());
            }
            worst.to_array()
        });
        Self { columns, error: 2.001 * worst.into_iter().fold(0.0, larger) }
    }

    /// Like [`Band::bounds`](super::band::Band::bounds) with these as the lowest sums, but never
    /// below zero, and infinite where the integers overflow.
    pub fn bounds(&self, highs: &Self, unit: f64) -> [[f64; PARTS]; PARTS] {
        let best = vectorized!(simd => kadane(simd, &self.columns, &highs.columns));
        let error = self.error + highs.error;
        let bound = |best: i16| match best {
            i16::MAX => f64::INFINITY,
            _ => (f64::from(best) - f64::from(i16::MIN) + error) * unit,
        };
        std::array::from_fn(|top| std::array::from_fn(|bottom| bound(best[top * PARTS + bottom])))
    }
}

/// Each block of 128 bits has one top edge and all bottom edges. Runs count from `i16::MIN`, so
/// saturation starts them afresh.
#[inline(always)]
fn kadane<S: Simd>(simd: S, lows: &[[i16; PARTS]], highs: &[[i16; PARTS]]) -> [i16; PARTS * PARTS] {
    let (len, zero) = (S::i16s::LEN, S::i16s::splat(simd, i16::MIN));
    // As many vectors at once as the registers hold.
    let vectors = (PARTS * PARTS / len).min(4);
    let mut all = [0; PARTS * PARTS];
    for (pass, all) in all.chunks_exact_mut(vectors * len).enumerate() {
        let mut tops = [S::u8s::splat(simd, 0); 4];
        for (vector, top) in tops.iter_mut().enumerate() {
            let first = (pass * vectors + vector) * len / PARTS;
            *top = S::u8s::from_fn(simd, |byte| (2 * (first + byte / 16) + byte % 2) as u8);
        }
        let (mut runs, mut best) = ([zero; 4], [zero; 4]);
        for (low, high) in lows.iter().zip(highs) {
            let low: u8x16<S> = i16x8::from_slice(simd, low).bitcast();
            let (low, high) =
                (S::u8s::block_splat(low), S::i16s::block_splat(i16x8::from_slice(simd, high)));
            for vector in 0..vectors {
                let low: S::i16s = low.swizzle_dyn_within_blocks(tops[vector]).bitcast();
                runs[vector] = runs[vector].saturating_add(high - low);
                best[vector] = best[vector].max(runs[vector]);
            }
        }
        for (best, out) in best.iter().zip(all.chunks_exact_mut(len)) {
            best.store_slice(out);
        }
    }
    all
}
