//! OpenCV's conversion to grey, and its `INTER_LINEAR_EXACT`.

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
    (place as usize, ((place - place.floor()) * 256.0).round_ties_even() as u32)
}

/// Makes the rows of one level. Its memory is reused.
#[derive(Default)]
pub(super) struct Resizer {
    /// Where each output pixel's pair starts in `blended`.
    starts: Vec<u32>,
    weights: Vec<u32>,
    /// Two source rows mixed, as little-endian 16-bit values.
    blended: Vec<u8>,
    pixels: Vec<u32>,
    down: f64,
}

impl Resizer {
    #[inline(always)]
    pub fn prepare(&mut self, gray: ImageView, [width, height]: [usize; 2]) {
        // OpenCV divides twice, which rounds differently from once.
        let ratio = |level: usize, source: usize| 1.0 / (level as f64 / source as f64);
        let across = ratio(width, gray.width());
        self.starts.clear();
        self.weights.clear();
        for (start, weight) in (0..width).map(|x| tap(x, gray.width(), across)) {
            self.starts.push(2 * start as u32);
            self.weights.push(weight);
        }
        self.blended.resize(2 * gray.width() + 2, 0);
        self.pixels.resize(width, 0);
        self.down = ratio(height, gray.height());
    }

    /// Nothing is rounded before the end, so mixing down first gives OpenCV's values too.
    #[inline(always)]
    pub fn row(&mut self, gray: ImageView, y: usize) -> &[u32] {
        let (above, weight) = tap(y, gray.height(), self.down);
        let (rows, weight) = (
            gray.row(above).iter().zip(gray.row((above + 1).min(gray.height() - 1))),
            weight as u16,
        );
        for (out, (&upper, &lower)) in self.blended.as_chunks_mut().0.iter_mut().zip(rows) {
            *out = (u16::from(upper) * (256 - weight) + u16::from(lower) * weight).to_le_bytes();
        }
        let last = self.blended.len() - 4;
        for (pair, &start) in self.pixels.iter_mut().zip(&self.starts) {
            let start = (start as usize).min(last);
            *pair =
                self.blended[start..].first_chunk().map_or(0, |bytes| u32::from_le_bytes(*bytes));
        }
        for (pixel, weight) in self.pixels.iter_mut().zip(&self.weights) {
            *pixel =
                ((*pixel & 0xffff) * (256 - weight) + (*pixel >> 16) * weight + (1 << 15)) >> 16;
        }
        &self.pixels
    }
}
