//! Real roots of a polynomial on each lane: sign changes on a grid, then Newton's method.
//!
//! Two roots in one cell are missed, and so are huge ones. That costs a few samples in a hundred,
//! far less than isolating every root would.

use fearless_simd::u32x16;

use crate::ransac::prelude::*;

/// The cells whose sign changes fit one word.
const CELLS: usize = 31;

pub(super) struct Roots<S: Simd, const N: usize> {
    /// How many of the slots hold a root on some lane.
    pub count: usize,
    pub values: [Lanes<S>; N],
    pub valid: [Mask<S>; N],
}

/// Coefficients go from the constant up.
#[inline(always)]
pub(super) fn evaluate<S: Simd>(coefficients: &[Lanes<S>], at: Lanes<S>) -> Lanes<S> {
    let mut value = coefficients[coefficients.len() - 1];
    for &coefficient in coefficients.iter().rev().skip(1) {
        value = value.mul_add(at, coefficient);
    }
    value
}

/// The grid is close to the tangents of even angles, which is how the roots are spread.
#[inline(always)]
fn grid<S: Simd>(index: Lanes<S>, cells: usize) -> Lanes<S> {
    let even = index.mul_add(2.0 / (cells + 1) as f32, -(cells as f32) / (cells + 1) as f32);
    even * 1.4 / even.mul_add(-even, 1.0)
}

#[inline(always)]
pub(super) fn real_roots<S: Simd, const N: usize, const WORDS: usize>(
    simd: S,
    coefficients: &[Lanes<S>; N],
) -> Roots<S, N> {
    let (zero, no_bits) = (Lanes::splat(simd, 0.0), u32x16::splat(simd, 0));
    let (mut polynomial, mut largest) = (*coefficients, zero);
    for coefficient in coefficients {
        largest = largest.max(coefficient.abs());
    }
    let scale = largest.recip();
    for coefficient in &mut polynomial {
        *coefficient *= scale;
    }

    let mut changes = [no_bits; WORDS];
    for (word, changes) in changes.iter_mut().enumerate() {
        let mut signs = no_bits;
        for first in [word * CELLS, word * CELLS + 16] {
            let indices = Lanes::from_fn(simd, |lane| lane as f32) + first as f32;
            for place in grid(indices, WORDS * CELLS).to_array() {
                let value = evaluate(&polynomial, Lanes::splat(simd, place));
                signs = (signs >> 1) | (value.to_bits() & (1 << 31));
            }
        }
        *changes = (signs ^ (signs >> 1)) & (u32::MAX >> 1);
    }

    let mut roots = Roots { count: 0, values: [zero; N], valid: [Mask::splat(simd, false); N] };
    let mut brackets = [[zero; 3]; N];
    while roots.count < N - 1 {
        let (mut found, mut cell) = (Mask::splat(simd, false), no_bits);
        for (word, changes) in changes.iter_mut().enumerate() {
            let (here, less) = (changes.simd_ne(0) & !found, *changes - 1);
            cell = here.select((less & !*changes).count_ones() + (word * CELLS) as u32, cell);
            *changes = here.select(*changes & less, *changes);
            found |= here;
        }
        if !found.any_true() {
            break;
        }
        let cell: Lanes<S> = cell.cast_signed().to_float();
        let (low, high) = (grid(cell, WORDS * CELLS), grid(cell + 1.0, WORDS * CELLS));
        brackets[roots.count] = [low, high, evaluate(&polynomial, low)];
        (roots.values[roots.count], roots.valid[roots.count]) = ((low + high) * 0.5, found);
        roots.count += 1;
    }
    for _ in 0..5 {
        for (root, [low, high, at_low]) in roots.values[..roots.count].iter_mut().zip(&mut brackets)
        {
            let (mut value, mut slope) = (polynomial[N - 1], zero);
            for &coefficient in polynomial.iter().rev().skip(1) {
                slope = slope.mul_add(*root, value);
                value = value.mul_add(*root, coefficient);
            }
            let below = (value.to_bits() ^ at_low.to_bits()).simd_lt(1 << 31);
            (*low, *high) = (below.select(*root, *low), below.select(*high, *root));
            let next = *root - value / slope;
            *root = (next.simd_ge(*low) & next.simd_le(*high)).select(next, (*low + *high) * 0.5);
        }
    }
    roots
}
