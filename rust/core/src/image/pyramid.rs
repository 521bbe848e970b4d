//! An image at any scale. Only octaves are stored; a level is resampled from the nearest larger
//! one, a region at a time, so that it is scanned while it is still in cache.

use fearless_simd::prelude::*;

use super::planes::{Grid, LUMA_SOURCES};
use super::resample::{Axis, Columns, resample};
use super::{Channels, ImageView};
use crate::simd::{Scratch, WIDEST};

/// Octaves of an image: each holds the means of 2x2 pixels of the one before.
pub struct Pyramid<'a> {
    octaves: Vec<Channels<'a>>,
}

/// Cells of one level. A cell is 2x2 pixels, and cell (0, 0) starts at the image's corner.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Region {
    /// Image pixels per level pixel, across and down.
    pub scale: [f64; 2],
    pub origin: [f64; 2],
    pub cells: [usize; 2],
}

#[derive(Default)]
pub(crate) struct Resampler {
    columns: Columns,
    rows: Scratch,
}

fn octave_for(scale: f64) -> usize {
    (scale as u64).max(1).ilog2() as usize
}

impl<'a> Pyramid<'a> {
    /// Prepares `image` for shrinking by up to `largest_scale`.
    pub fn new(image: ImageView<'a>, color: bool, largest_scale: f64) -> Self {
        let mut octaves = vec![Channels::new(image, color)];
        for octave in 0..octave_for(largest_scale) {
            octaves.push(octaves[octave].halved());
        }
        Self { octaves }
    }

    /// Fills the source planes of `grid` with a region. Planes need a vector of room at their end.
    #[inline(always)]
    pub(crate) fn sample<S: Simd>(
        &self,
        simd: S,
        region: Region,
        grid: Grid,
        resampler: &mut Resampler,
        planes: &mut [u8],
    ) {
        let Resampler { columns, rows } = resampler;
        let octave = octave_for(region.scale[0].max(region.scale[1]));
        let Channels { luma, chroma } = &self.octaves[octave];
        let axis = |i: usize| Axis {
            first: region.origin[i],
            step: 1,
            count: region.cells[i],
            ratio: region.scale[i] / (1u64 << octave) as f64,
        };
        let (across, down, len) = (axis(0), axis(1), S::u8s::LEN);

        let pixels = Axis { first: 2.0 * across.first, count: 2 * across.count, ..across };
        columns.prepare(simd, pixels, luma.width);
        let rows = rows.bytes(2 * (grid.len().next_multiple_of(WIDEST) + WIDEST));
        for (phase, pair) in [0.0, 1.0].into_iter().zip(planes.chunks_exact_mut(2 * grid.stride)) {
            resample(
                simd,
                luma,
                columns,
                Axis { first: 2.0 * down.first + phase, step: 2, ..down },
                rows,
            );
            let (even, odd) = pair.split_at_mut(grid.stride);
            let outputs = even.chunks_exact_mut(len).zip(odd.chunks_exact_mut(len));
            for (both, (even, odd)) in rows.chunks_exact(2 * len).zip(outputs) {
                let low = S::u8s::from_slice(simd, &both[..len]);
                let split = low.deinterleave(S::u8s::from_slice(simd, &both[len..]));
                split.0.store_slice(even);
                split.1.store_slice(odd);
            }
        }

        if let Some(first) = chroma.first() {
            columns.prepare(simd, across, first.width);
        }
        for (channel, plane) in
            chroma.iter().zip(planes.chunks_exact_mut(grid.stride).skip(LUMA_SOURCES))
        {
            resample(simd, channel, columns, down, plane);
        }
    }
}
