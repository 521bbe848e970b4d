//! OpenCV's conversion to grey, and its `INTER_LINEAR_EXACT`.

use fearless_simd::prelude::*;
use fearless_simd::{u8x16, u16x8, u32x4};

use crate::image::{ImageView, Layout};

#[inline(always)]
pub(super) fn gray_row(image: ImageView, y: usize, out: &mut [u8]) {
    #[inline(always)]
    fn mix<const BYTES: usize>(row: &[u8], [a, b, c]: [u32; 3], out: &mut [u8]) {
        for (out, pixel) in out.iter_mut().zip(row.as_chunks::<BYTES>().0) {
            *out = ((a * u32::from(pixel[0])
                + b * u32::from(pixel[1])
                + c * u32::from(pixel[2])
                + (1 << 14))
                >> 15) as u8;
        }
    }
    let (rgb, bgr) = ([9798, 19235, 3735], [3735, 19235, 9798]);
    match image.layout() {
        Layout::Gray => out.copy_from_slice(image.row(y)),
        Layout::Rgb => mix::<3>(image.row(y), rgb, out),
        Layout::Bgr => mix::<3>(image.row(y), bgr, out),
        Layout::Rgba => mix::<4>(image.row(y), rgb, out),
        Layout::Bgra => mix::<4>(image.row(y), bgr, out),
    }
}

/// The source pixel before output pixel `index`, and the next one's weight in 256ths.
#[inline(always)]
fn tap(index: usize, source: usize, ratio: f64) -> (usize, u32) {
    let place = (ratio * (index as f64 + 0.5) - 0.5).clamp(0.0, (source - 1) as f64);
    (place as i32 as usize, ((place - place.floor()) * 256.0).round_ties_even() as i32 as u32)
}

/// Makes the rows of one level. Its memory is reused.
#[derive(Default)]
pub(super) struct Resizer {
    /// For each run of output pixels, where its sources start in `blended`, and the shuffle that
    /// picks each pixel's pair from the sixteen bytes there.
    runs: Vec<(usize, [u8; 16])>,
    run: usize,
    weights: Vec<u32>,
    /// Two source rows, mixed.
    blended: Vec<u16>,
    pixels: Vec<u32>,
    down: f64,
}

impl Resizer {
    #[inline(always)]
    pub fn prepare(&mut self, gray: ImageView, [width, height]: [usize; 2]) {
        // OpenCV divides twice, which rounds differently from once.
        let ratio = |level: usize, source: usize| 1.0 / (level as f64 / source as f64);
        let across = ratio(width, gray.width());
        self.run = (1 + (5.99 / across) as usize).min(4);
        self.runs.clear();
        self.weights.clear();
        for first in (0..width).step_by(self.run) {
            let (start, mut shuffle) = (tap(first, gray.width(), across).0, [[0; 4]; 4]);
            for (x, bytes) in (first..width).zip(&mut shuffle[..self.run]) {
                let (source, weight) = tap(x, gray.width(), across);
                *bytes = [0, 1, 2, 3].map(|byte| 2 * (source - start) as u8 + byte);
                self.weights.push(weight);
            }
            self.runs.push((start, std::array::from_fn(|i| shuffle[i / 4][i % 4])));
        }
        self.blended.resize(gray.width() + 8, 0);
        self.pixels.resize(width + 4, 0);
        self.down = ratio(height, gray.height());
    }

    /// Nothing is rounded before the end, so mixing down first gives OpenCV's values too.
    #[inline(always)]
    pub fn row<S: Simd>(&mut self, simd: S, gray: ImageView, y: usize) -> &[u32] {
        let (above, weight) = tap(y, gray.height(), self.down);
        let (rows, weight) = (
            gray.row(above).iter().zip(gray.row((above + 1).min(gray.height() - 1))),
            weight as u16,
        );
        let (blended, pixels, run) = (&mut self.blended[..], &mut self.pixels[..], self.run);
        for (out, (&upper, &lower)) in blended.iter_mut().zip(rows) {
            *out = u16::from(upper) * (256 - weight) + u16::from(lower) * weight;
        }
        for (index, (start, shuffle)) in self.runs.iter().enumerate() {
            let pairs = u16x8::from_slice(simd, &blended[*start..start + 8])
                .swizzle_dyn_within_blocks(u8x16::from_slice(simd, shuffle));
            pairs.bitcast::<u32x4<S>>().store_slice(&mut pixels[index * run..index * run + 4]);
        }
        for (pixel, weight) in pixels.iter_mut().zip(&self.weights) {
            *pixel =
                ((*pixel & 0xffff) * (256 - weight) + (*pixel >> 16) * weight + (1 << 15)) >> 16;
        }
        &pixels[..self.weights.len()]
    }
}
