//! Turns an image into luma and half-resolution chroma, and halves such channels.

use std::borrow::Cow;

use super::{ImageView, Layout};
use crate::simd::vectorized;
use crate::threads;

/// Pixels in one parallel job. Below this, waking a thread costs more than it saves.
const JOB_PIXELS: usize = 1 << 19;

/// One byte a pixel.
pub(crate) struct Channel<'a> {
    pub data: Cow<'a, [u8]>,
    pub width: usize,
    pub height: usize,
    pub stride: usize,
}

impl Channel<'_> {
    /// Calls `fill(first_row, rows)` on bands of a new channel, in parallel.
    fn build(width: usize, height: usize, fill: impl Fn(usize, &mut [u8]) + Sync) -> Self {
        let mut data = vec![0; width * height];
        let band = JOB_PIXELS.div_ceil(width);
        threads::map(data.chunks_mut(band * width).enumerate(), |(i, rows)| fill(i * band, rows));
        Self { data: data.into(), width, height, stride: width }
    }

    #[inline(always)]
    pub fn row(&self, y: usize) -> &[u8] {
        &self.data[y * self.stride..][..self.width]
    }

    /// Means of 2x2 pixels. An odd last row or column is repeated.
    pub fn halved(&self) -> Channel<'static> {
        let width = self.width.div_ceil(2);
        Channel::build(width, self.height.div_ceil(2), |first, rows| {
            vectorized!(_ => for (y, out) in (first..).zip(rows.chunks_exact_mut(width)) {
                halve_rows(self.row(2 * y), self.row((2 * y + 1).min(self.height - 1)), out);
            })
        })
    }
}

#[inline(always)]
fn halve_rows(upper: &[u8], lower: &[u8], out: &mut [u8]) {
    let ((upper, upper_rest), (lower, lower_rest)) = (upper.as_chunks(), lower.as_chunks());
    let sum = |pair: &[u8; 2]| {
        let both = u16::from_le_bytes(*pair);
        (both & 255) + (both >> 8)
    };
    for ((out, a), b) in out.iter_mut().zip(upper).zip(lower) {
        *out = ((sum(a) + sum(b) + 2) >> 2) as u8;
    }
    if let ([a], [b]) = (upper_rest, lower_rest) {
        out[upper.len()] = (u16::from(*a) + u16::from(*b)).div_ceil(2) as u8;
    }
}

/// Weights of red, green and blue, and an offset, all in 16-bit fixed point (BT.601, as in JPEG).
type Mix = ([i32; 3], i32);
const LUMA: Mix = ([19595, 38470, 7471], 1 << 15);
const BLUE_CHROMA: Mix = ([-11059, -21709, 32768], (257 << 15) - 1);
const RED_CHROMA: Mix = ([32768, -27439, -5329], (257 << 15) - 1);

#[inline(always)]
fn mix_pixels<const BYTES: usize>(row: &[u8], ([r, g, b], offset): Mix, out: &mut [u8]) {
    for (out, pixel) in out.iter_mut().zip(row.as_chunks::<BYTES>().0) {
        let sum = r * i32::from(pixel[0]) + g * i32::from(pixel[1]) + b * i32::from(pixel[2]);
        *out = ((sum + offset) >> 16) as u8;
    }
}

#[inline(always)]
fn mix_row(image: ImageView, y: usize, mix: Mix, out: &mut [u8]) {
    let ([r, g, b], offset) = mix;
    let swapped = ([b, g, r], offset);
    match image.layout() {
        Layout::Gray => {}
        Layout::Rgb => mix_pixels::<3>(image.row(y), mix, out),
        Layout::Bgr => mix_pixels::<3>(image.row(y), swapped, out),
        Layout::Rgba => mix_pixels::<4>(image.row(y), mix, out),
        Layout::Bgra => mix_pixels::<4>(image.row(y), swapped, out),
    }
}

fn luma(image: ImageView) -> Channel {
    let (width, height) = (image.width(), image.height());
    if image.layout() == Layout::Gray {
        let (data, stride) = image.raw();
        return Channel { data: data.into(), width, height, stride };
    }
    Channel::build(width, height, |first, rows| {
        vectorized!(_ => for (y, out) in (first..).zip(rows.chunks_exact_mut(width)) {
            mix_row(image, y, LUMA, out);
        })
    })
}

fn chroma(image: ImageView, mix: Mix) -> Channel<'static> {
    let width = image.width().div_ceil(2);
    Channel::build(width, image.height().div_ceil(2), |first, rows| {
        // Grey pixels leave these rows as they are: neutral.
        let (mut upper, mut lower) = (vec![128; image.width()], vec![128; image.width()]);
        vectorized!(_ => for (y, out) in (first..).zip(rows.chunks_exact_mut(width)) {
            mix_row(image, 2 * y, mix, &mut upper);
            mix_row(image, (2 * y + 1).min(image.height() - 1), mix, &mut lower);
            halve_rows(&upper, &lower, out);
        })
    })
}

/// An image as the detector sees it.
pub(crate) struct Channels<'a> {
    pub luma: Channel<'a>,
    /// Blue and red difference, one value for 2x2 pixels; empty without colour.
    pub chroma: Vec<Channel<'a>>,
}

impl<'a> Channels<'a> {
    pub fn new(image: ImageView<'a>, color: bool) -> Self {
        let mixes: &[Mix] = if color { &[BLUE_CHROMA, RED_CHROMA] } else { &[] };
        Self { luma: luma(image), chroma: mixes.iter().map(|&mix| chroma(image, mix)).collect() }
    }

    pub fn halved(&self) -> Channels<'static> {
        Channels {
            luma: self.luma.halved(),
            chroma: self.chroma.iter().map(Channel::halved).collect(),
        }
    }
}
