//! The nearest of many centres, which is the hot loop of k-means and of word assignment.

use fearless_simd::prelude::*;

use crate::error::ensure;
use crate::simd::vectorized;
use crate::{Result, threads};

/// Centres and vectors of points that are compared at once. Their sums fill the registers.
const CENTRES: usize = 6;
const VECTORS: usize = 2;
/// Multiplications in one parallel job.
const JOB_PRODUCTS: usize = 1 << 24;

/// Centres, laid out for finding the nearest.
pub struct Vocabulary {
    /// By group of centres, then dimension. Their mean is taken out, which keeps `f32` precise.
    centres: Vec<[f32; CENTRES]>,
    /// Minus half of each squared length. The nearest centre has the largest product plus this.
    offsets: Vec<[f32; CENTRES]>,
    mean: Vec<f32>,
}

fn check_finite(values: &[f32], name: &str) -> Result<()> {
    let fine = values.iter().fold(true, |fine, value| fine & (value.abs() < 1e15));
    ensure!(fine, Argument, "{name} must be finite and below 1e15, but hold NaN or a larger value");
    Ok(())
}

impl Vocabulary {
    /// `centres` has a row of `dimensions` values for each word.
    pub fn new(centres: &[f32], dimensions: usize) -> Result<Self> {
        ensure!(
            dimensions > 0 && !centres.is_empty() && centres.len().is_multiple_of(dimensions),
            Argument,
            "a vocabulary needs at least one word and one dimension"
        );
        check_finite(centres, "the centres")?;
        let count = centres.len() / dimensions;
        let mean: Vec<_> = (0..dimensions)
            .map(|d| centres[d..].iter().step_by(dimensions).sum::<f32>() / count as f32)
            .collect();
        let groups = count.div_ceil(CENTRES);
        let (mut packed, mut offsets) =
            (vec![[0.0; CENTRES]; groups * dimensions], vec![[f32::NEG_INFINITY; CENTRES]; groups]);
        for (word, centre) in centres.chunks_exact(dimensions).enumerate() {
            let (group, slot, mut squares) = (word / CENTRES, word % CENTRES, 0.0);
            for (d, value) in centre.iter().zip(&mean).map(|(value, mean)| value - mean).enumerate()
            {
                packed[group * dimensions + d][slot] = value;
                squares += value * value;
            }
            offsets[group][slot] = -squares / 2.0;
        }
        Ok(Self { centres: packed, offsets, mean })
    }

    /// Values in one centre.
    pub fn dimensions(&self) -> usize {
        self.mean.len()
    }

    /// The nearest centre of each point, or the first of equally near ones.
    pub fn assign(&self, points: &[f32]) -> Result<Vec<u32>> {
        let dimensions = self.dimensions();
        ensure!(
            points.len().is_multiple_of(dimensions),
            Argument,
            "the points must have {dimensions} dimensions"
        );
        check_finite(points, "the descriptors")?;
        let mut words = vec![0; points.len() / dimensions];
        let job = self.points_in_job();
        threads::map(
            points.chunks(job * dimensions).zip(words.chunks_mut(job)),
            |(points, words)| self.assign_here(points, words),
        );
        Ok(words)
    }

    pub(super) fn points_in_job(&self) -> usize {
        (JOB_PRODUCTS / (self.centres.len() * CENTRES) + 1).next_multiple_of(32)
    }

    pub(super) fn assign_here(&self, points: &[f32], words: &mut [u32]) {
        vectorized!(simd => self.nearest(simd, points, words));
    }

    /// Lanes are points, so nothing is reduced across them.
    #[inline(always)]
    fn nearest<S: Simd>(&self, simd: S, points: &[f32], words: &mut [u32]) {
        let (len, dimensions, zero) = (S::f32s::LEN, self.dimensions(), S::f32s::splat(simd, 0.0));
        let mut tile = vec![[zero; VECTORS]; dimensions];
        for (points, words) in
            points.chunks(VECTORS * len * dimensions).zip(words.chunks_mut(VECTORS * len))
        {
            for (i, point) in points.chunks_exact(dimensions).enumerate() {
                for ((lanes, value), mean) in tile.iter_mut().zip(point).zip(&self.mean) {
                    lanes[i / len].as_mut_slice()[i % len] = value - mean;
                }
            }
            let mut best = [S::f32s::splat(simd, f32::NEG_INFINITY); VECTORS];
            let mut nearest = [S::u32s::splat(simd, 0); VECTORS];
            for (group, (centres, offsets)) in
                self.centres.chunks_exact(dimensions).zip(&self.offsets).enumerate()
            {
                let mut sums = [[zero; VECTORS]; CENTRES];
                for c in 0..CENTRES {
                    sums[c] = [S::f32s::splat(simd, offsets[c]); VECTORS];
                }
                for (lanes, centres) in tile.iter().zip(centres) {
                    for c in 0..CENTRES {
                        for v in 0..VECTORS {
                            sums[c][v] = lanes[v].mul_add(centres[c], sums[c][v]);
                        }
                    }
                }
                for (c, sums) in sums.iter().enumerate() {
                    let word = S::u32s::splat(simd, (group * CENTRES + c) as u32);
                    for v in 0..VECTORS {
                        nearest[v] = sums[v].simd_gt(best[v]).select(word, nearest[v]);
                        best[v] = best[v].max(sums[v]);
                    }
                }
            }
            for (i, word) in words.iter_mut().enumerate() {
                *word = nearest[i / len].as_slice()[i % len];
            }
        }
    }
}
