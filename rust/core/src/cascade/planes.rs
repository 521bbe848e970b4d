//! The 16-bit tables of one band of a level.
//!
//! The rows of a table lie end to end. For a scan at every second pixel, even and odd rows and
//! columns are kept in four planes, so that the loads of adjacent windows are still contiguous.

use fearless_simd::prelude::*;

use super::model::Model;
use super::program::{Corner, DEVIATION_UNITS, Program};
use crate::image::Integrals;

/// Room after each plane for the widest vector.
const SLACK: usize = 32;
/// Just under the deviation up to which OpenCV takes a window for flat.
const FLAT: f32 = 9.98;

/// Its memory is reused.
#[derive(Default)]
pub(super) struct Planes {
    pub values: Vec<i16>,
    /// For each window; zero if there is none, or if it is flat.
    pub deviations: Vec<i16>,
    pub pitch: usize,
    step: usize,
    plane: usize,
}

impl Planes {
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
        self.values.resize(size.max(self.values.len()), 0);
        for (table, planes) in
            self.values[..size].chunks_exact_mut(step * step * self.plane).enumerate()
        {
            let (values, shift) =
                ([&integrals.sums, &integrals.tilted][table / 2], table as u32 % 2 * program.shift);
            for y in 0..integrals.rows() {
                let (row, out) = (
                    &values[y * source..],
                    &mut planes[y % step * step * self.plane + y / step * self.pitch..],
                );
                for x in (0..self.pitch).step_by(2 * len) {
                    if step == 1 {
                        narrow(simd, &row[x..], shift).store_slice(&mut out[x..x + 2 * len]);
                    } else {
                        let (even, odd) = narrow(simd, &row[2 * x..], shift).deinterleave(narrow(
                            simd,
                            &row[2 * x + 2 * len..],
                            shift,
                        ));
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

    /// The places at which a window can be, counted along the rows.
    pub fn places(&self) -> usize {
        self.deviations.len() - 2 * SLACK
    }

    /// How far a corner is from its window's own place.
    #[inline(always)]
    pub fn offset(&self, corner: Corner) -> u32 {
        let ([table, x, y], half) = (corner.parts(), self.step as u32 / 2);
        let plane = (((table << half) + (y & half)) << half) + (x & half);
        plane * self.plane as u32 + (y >> half) * self.pitch as u32 + (x >> half)
    }
}

/// Sixteen bits of each of the first values.
#[inline(always)]
fn narrow<S: Simd>(simd: S, values: &[u32], shift: u32) -> S::i16s {
    let (low, high) = values[..2 * S::u32s::LEN].split_at(S::u32s::LEN);
    (S::u32s::from_slice(simd, low) >> shift)
        .narrow(S::u32s::from_slice(simd, high) >> shift)
        .bitcast()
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
