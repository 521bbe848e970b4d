//! Renders varied training crops from pictures of objects.

use super::{ImageView, Layout};
use crate::error::ensure;
use crate::memory::check_array;
use crate::{Result, threads};

/// Crops in one parallel job.
const JOB_CROPS: usize = 256;
/// A pass of three taps can give each neighbour a third at most.
const MAX_BLUR_PASSES: f32 = 16.0;

/// How one crop is taken from a picture.
#[derive(Clone, Copy, Debug)]
pub struct Pose {
    /// An index into the pictures.
    pub picture: usize,
    /// Position in the picture, across and down, as weights of `1`, `u`, `v` and `u * u`, where `u`
    /// and `v` run from -1 to 1 between the crop's edges. The picture's corner is at (0, 0).
    pub mapping: [[f32; 4]; 2],
    /// Half the variance of a blur, in square pixels of the crop; negative sharpens.
    pub blur: f32,
    /// Values become `gain * value + offset`.
    pub gain: f32,
    /// See `gain`.
    pub offset: f32,
    /// Growth of the gain with `u` and `v`: light from one side.
    pub shading: [f32; 2],
}

/// Renders one crop of `size` for each pose, end to end, with edge pixels repeated where a crop
/// leaves its picture. Pictures must be all grey or all RGB, and not much finer than the crops,
/// since sampling is bilinear like the scanner's.
pub fn render(pictures: &[ImageView], poses: &[Pose], size: [usize; 2]) -> Result<Vec<u8>> {
    let layout = pictures.first().map_or(Layout::Gray, ImageView::layout);
    ensure!(
        matches!(layout, Layout::Gray | Layout::Rgb)
            && pictures.iter().all(|p| p.layout() == layout),
        Argument,
        "pictures must be all grey or all RGB"
    );
    ensure!(
        poses.iter().all(|pose| pose.picture < pictures.len()),
        Argument,
        "a pose names no picture"
    );
    ensure!(
        size.iter().all(|side| (2..=1024).contains(side)),
        Argument,
        "crops must be 2 to 1024 pixels a side"
    );
    let len = size[0] * size[1] * layout.bytes();
    check_array::<u8>(&[poses.len(), len], "the crops", "render fewer at a time")?;
    let mut crops = vec![0; poses.len() * len];
    threads::map(
        crops.chunks_mut(JOB_CROPS * len).zip(poses.chunks(JOB_CROPS)),
        |(crops, poses)| {
            let mut canvas = Canvas::new(size);
            crate::simd::vectorized!(_ => for (crop, pose) in crops.chunks_exact_mut(len).zip(poses) {
                canvas.render(pictures[pose.picture], pose, crop);
            })
        },
    );
    Ok(crops)
}

/// Each step is its own loop over all pixels, so that all but the fetching of pixels vectorise.
struct Canvas {
    size: [usize; 2],
    u: Vec<f32>,
    v: Vec<f32>,
    /// Positions in 256ths of a pixel, across and down.
    positions: [Vec<u32>; 2],
    values: Vec<f32>,
    spare: Vec<f32>,
}

impl Canvas {
    fn new([width, height]: [usize; 2]) -> Self {
        let len = width * height;
        let unit = |index: usize, count: usize| (2 * index + 1) as f32 / count as f32 - 1.0;
        Self {
            size: [width, height],
            u: (0..len).map(|i| unit(i % width, width)).collect(),
            v: (0..len).map(|i| unit(i / width, height)).collect(),
            positions: [vec![0; len], vec![0; len]],
            values: vec![0.0; len],
            spare: vec![0.0; len],
        }
    }

    #[inline(always)]
    fn render(&mut self, picture: ImageView, pose: &Pose, crop: &mut [u8]) {
        let limits = [picture.width() - 1, picture.height() - 1];
        for ((positions, [start, du, dv, duu]), limit) in
            self.positions.iter_mut().zip(pose.mapping).zip(limits)
        {
            for ((position, u), v) in positions.iter_mut().zip(&self.u).zip(&self.v) {
                let place = start - 0.5 + (du + duu * u) * u + dv * v;
                *position = whole(place * 256.0, (limit as f32 * 256.0).min(LARGEST_WHOLE));
            }
        }
        let bytes = picture.layout().bytes();
        for channel in 0..bytes {
            self.fetch(picture, channel);
            let passes = (pose.blur.abs() * 3.0).ceil().min(MAX_BLUR_PASSES);
            for _ in 0..passes as usize {
                self.blur(pose.blur / passes);
            }
            let lit = self.values.iter().zip(&self.u).zip(&self.v).map(|((value, u), v)| {
                let gain = pose.gain * (1.0 + pose.shading[0] * u + pose.shading[1] * v);
                whole(gain * value + pose.offset, 255.0) as u8
            });
            if bytes == 1 {
                crop.iter_mut().zip(lit).for_each(|(out, value)| *out = value);
            } else {
                crop.as_chunks_mut::<3>()
                    .0
                    .iter_mut()
                    .zip(lit)
                    .for_each(|(out, value)| out[channel] = value);
            }
        }
    }

    #[inline(always)]
    fn fetch(&mut self, picture: ImageView, channel: usize) {
        let ((data, stride), bytes) = (picture.raw(), picture.layout().bytes());
        let [across, down] = &self.positions;
        for ((value, &x), &y) in self.values.iter_mut().zip(across).zip(down) {
            let first = (y >> 8) as usize * stride + (x >> 8) as usize * bytes + channel;
            let (x, y) = ((x & 255) as i32, (y & 255) as i32);
            // On the last row or column the weight is zero, and there is no neighbour to read.
            let (right, below) = (bytes * usize::from(x > 0), stride * usize::from(y > 0));
            let row = |at: usize| i32::from(data[at]) * (256 - x) + i32::from(data[at + right]) * x;
            *value = (row(first) * (256 - y) + row(first + below) * y) as f32 / 65536.0;
        }
    }

    #[inline(always)]
    fn blur(&mut self, share: f32) {
        let (width, len) = (self.size[0], self.values.len());
        let mix = |before: f32, here: f32, after: f32| here + share * (before + after - 2.0 * here);
        let inner = |from: &[f32], to: &mut [f32], step: usize| {
            let neighbours = from.iter().zip(&from[step..]).zip(&from[2 * step..]);
            for (out, ((&before, &here), &after)) in to[step..].iter_mut().zip(neighbours) {
                *out = mix(before, here, after);
            }
        };
        inner(&self.values, &mut self.spare, 1);
        for (from, to) in self.values.chunks_exact(width).zip(self.spare.chunks_exact_mut(width)) {
            to[0] = mix(from[0], from[0], from[1]);
            to[width - 1] = mix(from[width - 2], from[width - 1], from[width - 1]);
        }
        inner(&self.spare, &mut self.values, width);
        for (top, bottom) in (0..width).zip(len - width..) {
            self.values[top] = mix(self.spare[top], self.spare[top], self.spare[top + width]);
            self.values[bottom] =
                mix(self.spare[bottom - width], self.spare[bottom], self.spare[bottom]);
        }
    }
}

const LARGEST_WHOLE: f32 = ((1 << 23) - 1) as f32;

/// Rounds into `0..=limit`; NaN gives 0. Unlike a cast, adding 2^23 compiles to vector code.
#[inline(always)]
fn whole(value: f32, limit: f32) -> u32 {
    (value.max(0.0).min(limit) + (LARGEST_WHOLE + 1.0)).to_bits() & ((1 << 23) - 1)
}
