//! Draws a sample on each lane. A batch depends only on the seed and its own number.

use fearless_simd::prelude::*;
use fearless_simd::u32x16;

use super::points::gather;
use super::{LANES, Lanes};

/// Every batch of this many ignores the ranking, so that a misleading one hides no model.
const UNIFORM_EVERY: u64 = 4;
/// The pool grows no faster than by a row for this many samples.
const SAMPLES_A_ROW: f64 = 6.0;

#[derive(Clone, Copy)]
pub(super) struct Sampler<'a, const D: usize> {
    pub rows: &'a [[f32; D]],
    pub seed: u64,
    /// For PROSAC, the number of samples after which all rows are drawn from.
    pub ranked_for: Option<f64>,
}

/// The finaliser of SplitMix64.
pub(super) fn scramble(value: u64) -> u64 {
    let value = value.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let value = (value ^ (value >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ (value >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ (value >> 31)
}

impl<const D: usize> Sampler<'_, D> {
    /// PROSAC's growth (Chum and Matas, 2005): the best n rows get the share of all samples that
    /// uniform drawing would give them, only first.
    fn pool(&self, batch: u64, size: usize) -> usize {
        match self.ranked_for {
            Some(span) if !(batch + 1).is_multiple_of(UNIFORM_EVERY) => {
                let drawn = ((batch + 1) * LANES as u64) as f64;
                let share = f64::from(((drawn / span) as f32).powf(1.0 / size as f32));
                let grown = (share * self.rows.len() as f64).min(drawn / SAMPLES_A_ROW);
                (size + grown as usize).min(self.rows.len())
            }
            _ => self.rows.len(),
        }
    }

    /// Fills `sample` with distinct rows, by Floyd's method.
    #[inline(always)]
    pub fn draw<S: Simd>(&self, simd: S, batch: u64, sample: &mut [[Lanes<S>; D]]) {
        let (pool, size) = (self.pool(batch, sample.len()), sample.len());
        let key = scramble(scramble(self.seed) ^ batch);
        let mut counter = u32x16::from_fn(simd, |lane| lane as u32) + key as u32;
        let mut chosen = [counter; LANES];
        for index in 0..size {
            let mut bits = counter * 0x9e37_79b1;
            bits = (bits ^ (bits >> 16) ^ (key >> 32) as u32) * 0x85eb_ca6b;
            bits = (bits ^ (bits >> 13)) * 0xc2b2_ae35;
            counter += LANES as u32;

            let last = (pool - size + index) as u32;
            let fraction: Lanes<S> = (bits >> 8).cast_signed().to_float();
            let scaled = fraction * ((last + 1) as f32 / (1 << 24) as f32);
            let mut rows = scaled.to_int::<fearless_simd::i32x16<S>>().cast_unsigned().min(last);
            for earlier in &chosen[..index] {
                rows = rows.simd_eq(*earlier).select(u32x16::splat(simd, last), rows);
            }
            chosen[index] = rows;

            // A solver that fails on the only sample there is may succeed in another order.
            sample[(index + batch as usize) % size] = gather(simd, self.rows, &rows.to_array());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::vectorized;

    #[test]
    fn every_subset_is_equally_likely() {
        let rows: Vec<_> = (0..7).map(|row| [(1 << row) as f32]).collect();
        let sampler = Sampler { rows: &rows, seed: 5, ranked_for: None };
        let mut counts = [0.0; 512];
        for batch in 0..3500 {
            let subsets = vectorized!(simd => {
                let mut sample = [[Lanes::splat(simd, 0.0)]; 3];
                sampler.draw(simd, batch, &mut sample);
                (sample[0][0] + sample[1][0] + sample[2][0]).to_array()
            });
            subsets.iter().for_each(|&subset| counts[subset as usize] += 1.0);
        }
        let mut chi_square = 0.0;
        for (subset, count) in counts.into_iter().enumerate() {
            if subset < 128 && subset.count_ones() == 3 {
                chi_square += (count - 1600.0f64).powi(2) / 1600.0;
            } else {
                assert_eq!(count, 0.0);
            }
        }
        assert!(chi_square < 65.0, "{chi_square} at 34 degrees of freedom");
    }
}
