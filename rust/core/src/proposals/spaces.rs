//! Colour spaces, each with values from 0 to 255.

use crate::image::Raster;
use crate::simd::vectorized;

#[derive(Clone, Copy)]
pub(super) enum Space {
    Hsv,
    Lab,
    /// The shares of red and green, and intensity.
    RgI,
    Hue,
    Gray,
}

#[inline(always)]
fn hsv([r, g, b]: [f32; 3]) -> [f32; 3] {
    let most = r.max(g).max(b);
    let range = most - r.min(g).min(b);
    let (turn, sector) = if most == r {
        (g - b, if g < b { 6.0 } else { 0.0 })
    } else if most == g {
        (b - r, 2.0)
    } else {
        (r - g, 4.0)
    };
    [(sector + turn / range.max(1e-3)) * 42.5, 255.0 * range / most.max(1.0), most]
}

/// Squares and roots stand in for the powers of CIELAB. They differ little, and they vectorise.
#[inline(always)]
fn lab(rgb: [f32; 3]) -> [f32; 3] {
    let [r, g, b] = rgb.map(|value| value * value);
    let [x, y, z] = [
        0.434 * r + 0.376 * g + 0.190 * b,
        0.213 * r + 0.715 * g + 0.072 * b,
        0.018 * r + 0.109 * g + 0.873 * b,
    ]
    .map(f32::sqrt);
    [y, 128.0 + 1.7 * (x - y), 128.0 + 0.7 * (y - z)]
}

#[inline(always)]
fn rg_i([r, g, b]: [f32; 3]) -> [f32; 3] {
    let share = 255.0 / (r + g + b + 3.0);
    [(r + 1.0) * share, (g + 1.0) * share, 0.299 * r + 0.587 * g + 0.114 * b]
}

#[inline(always)]
fn converted(rgb: &[Raster], convert: impl Fn([f32; 3]) -> [f32; 3]) -> Vec<Raster> {
    let [mut a, mut b, mut c] = [0, 1, 2].map(|i| rgb[i].clone());
    for ((a, b), c) in a.values.iter_mut().zip(&mut b.values).zip(&mut c.values) {
        [*a, *b, *c] = convert([*a, *b, *c]);
    }
    vec![a, b, c]
}

impl Space {
    pub fn channels(self, rgb: &[Raster]) -> Vec<Raster> {
        vectorized!(_ => match self {
            _ if rgb.len() == 1 => rgb.to_vec(),
            Self::Hsv => converted(rgb, hsv),
            Self::Lab => converted(rgb, lab),
            Self::RgI => converted(rgb, rg_i),
            Self::Hue => converted(rgb, hsv).drain(..1).collect(),
            Self::Gray => converted(rgb, rg_i).split_off(2),
        })
    }
}
