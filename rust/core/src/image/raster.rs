//! Images as planes of floats.

use super::{ImageView, Layout};
use crate::simd::vectorized;

/// One channel, row by row.
#[derive(Clone, Debug)]
pub struct Raster {
    pub(crate) values: Vec<f32>,
    pub(crate) width: usize,
}

impl Raster {
    /// Grey, or red, green and blue, from 0 to 255.
    pub fn channels(image: ImageView) -> Vec<Self> {
        let offsets: &[usize] = match image.layout() {
            Layout::Gray => &[0],
            Layout::Rgb | Layout::Rgba => &[0, 1, 2],
            Layout::Bgr | Layout::Bgra => &[2, 1, 0],
        };
        let channel = |&offset: &usize| {
            let mut values = Vec::with_capacity(image.width() * image.height());
            for y in 0..image.height() {
                values.extend(
                    image
                        .row(y)
                        .chunks_exact(image.layout().bytes())
                        .map(|pixel| f32::from(pixel[offset])),
                );
            }
            Self { values, width: image.width() }
        };
        offsets.iter().map(channel).collect()
    }

    /// The number of rows.
    pub fn height(&self) -> usize {
        self.values.len() / self.width
    }

    /// A row, or the nearest one that exists.
    #[inline(always)]
    pub fn row(&self, y: isize) -> &[f32] {
        &self.values[y.clamp(0, self.height() as isize - 1) as usize * self.width..][..self.width]
    }

    /// A Gaussian blur, with edge pixels repeated. `sigma` is held to the range from 0 to 100.
    pub fn blurred(&self, sigma: f32) -> Self {
        let sigma = sigma.clamp(0.0, 100.0);
        let (reach, width) = ((3.5 * sigma).round() as usize, self.width);
        let mut taps: Vec<_> =
            (0..=reach).map(|i| (-0.5 * (i as f32 / sigma.max(1e-3)).powi(2)).exp()).collect();
        let total = 2.0 * taps.iter().sum::<f32>() - 1.0;
        taps.iter_mut().for_each(|tap| *tap /= total);
        let (mut values, mut padded) = (vec![0.0; self.values.len()], vec![0.0; width + 2 * reach]);
        #[inline(always)]
        fn filter<'a>(taps: &[f32], shifted: impl Fn(isize) -> &'a [f32], out: &mut [f32]) {
            out.iter_mut().zip(shifted(0)).for_each(|(sum, value)| *sum = taps[0] * value);
            for (i, tap) in (1..).zip(&taps[1..]) {
                out.iter_mut()
                    .zip(shifted(-i).iter().zip(shifted(i)))
                    .for_each(|(sum, (a, b))| *sum += tap * (a + b));
            }
        }
        vectorized!(_ => for (y, out) in (0..).zip(values.chunks_exact_mut(width)) {
            filter(&taps, |i| self.row(y + i), &mut padded[reach..reach + width]);
            let (first, last) = (padded[reach], padded[reach + width - 1]);
            padded[..reach].fill(first);
            padded[reach + width..].fill(last);
            filter(&taps, |i| &padded[reach.wrapping_add_signed(i)..], out);
        });
        Self { values, width }
    }
}
