//! Bilinear resampling at ratios below 2, with edge pixels repeated outside the image.
//!
//! Weights have 8 bits. Columns are blended first, then rows, and each blend is rounded. These
//! rules are part of the model format: a trained model has seen exactly such pixels.

use fearless_simd::prelude::*;

use super::channels::Channel;
use crate::simd::WIDEST;

/// Output pixels `first, first + step, ..` along one axis, each covering `ratio` source pixels.
#[derive(Clone, Copy)]
pub(super) struct Axis {
    pub first: f64,
    pub step: usize,
    pub count: usize,
    pub ratio: f64,
}

impl Axis {
    /// The source pixel before output pixel `index`, and the weight of the one after it.
    #[inline(always)]
    fn source(&self, index: usize, limit: usize) -> (usize, u16) {
        let middle = self.first + (self.step * index) as i32 as f64 + 0.5;
        let position = ((middle * self.ratio - 0.5) * 256.0 + 0.5) as i64;
        let position = position.clamp(0, (limit as i64 - 1) << 8) as usize;
        (position >> 8, position as u16 & 255)
    }
}

/// For each half vector of outputs: where its sources start, and how to shuffle and weigh them.
#[derive(Default)]
pub(super) struct Columns {
    starts: Vec<usize>,
    pairs: Vec<u8>,
    weights: Vec<u16>,
    count: usize,
}

impl Columns {
    #[inline(always)]
    pub fn prepare<S: Simd>(&mut self, _: S, axis: Axis, limit: usize) {
        let half = S::u16s::LEN;
        let padded = axis.count.next_multiple_of(2 * half);
        self.count = axis.count;
        self.starts.clear();
        self.pairs.resize(2 * padded, 0);
        self.weights.resize(padded, 0);
        let groups = self.pairs.chunks_exact_mut(2 * half).zip(self.weights.chunks_exact_mut(half));
        for (group, (pairs, weights)) in groups.enumerate() {
            let start = axis.source(group * half, limit).0;
            self.starts.push(start);
            for (i, (pair, weight)) in pairs.as_chunks_mut().0.iter_mut().zip(weights).enumerate() {
                let (column, share) = axis.source(group * half + i, limit);
                // Past the last column the second byte is arbitrary, but its weight is zero.
                *pair = [(column - start) as u8, (column - start + 1) as u8];
                *weight = share;
            }
        }
    }
}

#[inline(always)]
fn load_padded<S: Simd>(simd: S, row: &[u8], start: usize) -> S::u8s {
    #[cold]
    fn padded(rest: &[u8]) -> [u8; WIDEST] {
        let mut bytes = [0; WIDEST];
        bytes[..rest.len()].copy_from_slice(rest);
        bytes
    }
    match row.get(start..start + S::u8s::LEN) {
        Some(bytes) => S::u8s::from_slice(simd, bytes),
        None => S::u8s::from_slice(simd, &padded(&row[start..])[..S::u8s::LEN]),
    }
}

#[inline(always)]
fn blend<S: Simd>(a: S::u16s, b: S::u16s, weight: S::u16s) -> S::u16s {
    // The difference may wrap; the sum is back in range.
    ((a << 8) + (b - a) * weight + 128) >> 8
}

#[inline(always)]
fn blend_columns<S: Simd>(bytes: S::u8s, pairs: S::u8s, weights: S::u16s) -> S::u16s {
    let both: S::u16s = bytes.swizzle_dyn(pairs).bitcast();
    blend::<S>(both & 255, both >> 8, weights)
}

/// Writes the rows end to end. `out` needs a vector of room after the last one.
#[inline(always)]
pub(super) fn resample<S: Simd>(
    simd: S,
    source: &Channel,
    columns: &Columns,
    rows: Axis,
    out: &mut [u8],
) {
    let (len, half) = (S::u8s::LEN, S::u16s::LEN);
    for y in 0..rows.count {
        let (row, weight) = rows.source(y, source.height);
        let upper = &source.data[row * source.stride..];
        let lower = &source.data[(row + 1).min(source.height - 1) * source.stride..];
        let row_weight = S::u16s::splat(simd, weight);
        let tables = columns.pairs.chunks_exact(2 * len).zip(columns.weights.chunks_exact(len));
        let steps = columns.starts.as_chunks::<2>().0.iter().zip(tables);
        for ((starts, (pairs, weights)), out) in
            steps.zip(out[y * columns.count..].chunks_exact_mut(len))
        {
            let mut halves = [row_weight; 2];
            for i in 0..2 {
                let pairs = S::u8s::from_slice(simd, &pairs[i * len..][..len]);
                let weights = S::u16s::from_slice(simd, &weights[i * half..][..half]);
                let upper = blend_columns::<S>(load_padded(simd, upper, starts[i]), pairs, weights);
                let lower = blend_columns::<S>(load_padded(simd, lower, starts[i]), pairs, weights);
                halves[i] = blend::<S>(upper, lower, row_weight);
            }
            halves[0].to_bytes().unzip_low(halves[1].to_bytes()).store_slice(out);
        }
    }
}
