//! The surroundings of a match, resampled into the match's own frame.

use super::Frame;
use crate::image::{Channel, Channels, ImageView};

pub(super) const SIDE: usize = 96;
pub(super) const TILE: usize = 8;

pub(super) struct Octaves<'a>(Vec<Channel<'a>>);

impl<'a> Octaves<'a> {
    pub fn new(image: ImageView<'a>) -> Self {
        let halved = |last: &Channel| (last.width.min(last.height) >= 16).then(|| last.halved());
        Self(
            std::iter::successors(Some(Channels::new(image, false).luma), |last| halved(last))
                .collect(),
        )
    }
}

/// Maps a square of `SIDE` pixels, with the match in its middle, to an image.
#[derive(Clone, Copy)]
pub(super) struct Canvas<'a> {
    octave: &'a Channel<'a>,
    /// Image pixels in one of the octave's.
    factor: f32,
    point: [f32; 2],
    matrix: [[f32; 2]; 2],
}

impl<'a> Canvas<'a> {
    /// A canvas pixel is `step` units of the frame, which is about `pixels` of the image.
    pub fn new(octaves: &'a Octaves, frame: &Frame, step: f64, pixels: f64) -> Self {
        let index = ((1.2 * pixels) as u64).max(1).ilog2().min(octaves.0.len() as u32 - 1);
        let matrix = frame.matrix.map(|row| row.map(|value| (value * step) as f32));
        Self {
            octave: &octaves.0[index as usize],
            factor: (1u64 << index) as f32,
            point: frame.point.map(|at| at as f32),
            matrix,
        }
    }

    #[inline(always)]
    pub fn to_image(self, [x, y]: [usize; 2]) -> [f32; 2] {
        let [x, y] = [x, y].map(|at| at as f32 - (SIDE / 2) as f32);
        [0, 1].map(|i| self.point[i] + self.matrix[i][0] * x + self.matrix[i][1] * y)
    }

    /// Fills one tile. What lies outside the image is NaN, and so correlates with nothing.
    pub fn paint(self, [left, top]: [usize; 2], values: &mut [f32]) {
        let (&Channel { width, height, .. }, share) = (self.octave, 1.0 / self.factor);
        for y in top..top + TILE {
            for (x, value) in (left..).zip(&mut values[y * SIDE + left..][..TILE]) {
                let [u, v] = self.to_image([x, y]).map(|at| (at + 0.5) * share - 0.5);
                *value =
                    if u >= 0.0 && v >= 0.0 && u < (width - 1) as f32 && v < (height - 1) as f32 {
                        let (column, row) =
                            ((u as usize).min(width - 2), (v as usize).min(height - 2));
                        let across = |row: &[u8]| {
                            f32::from(row[column])
                                + (u - column as f32)
                                    * (f32::from(row[column + 1]) - f32::from(row[column]))
                        };
                        let (upper, lower) =
                            (across(self.octave.row(row)), across(self.octave.row(row + 1)));
                        upper + (v - row as f32) * (lower - upper) - 128.0
                    } else {
                        f32::NAN
                    };
            }
        }
    }
}
