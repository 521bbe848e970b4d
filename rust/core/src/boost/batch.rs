//! Windows from anywhere, packed side by side so that they fill a vector.
//!
//! A *patch* is the source planes of one window, as (plane, row, column). A *batch* is up to
//! [`LANES`] patches transposed into a [`Grid`] with one lane for each.

use fearless_simd::prelude::*;

use crate::error::ensure;
use crate::image::planes::{COLOR_SOURCES, Grid, LUMA_SOURCES, PLANE_COUNT, PlaneSet, derive};
use crate::image::{Channels, ImageView, Layout};
use crate::simd::{Scratch, WIDEST};
use crate::{Result, threads};

pub(crate) const LANES: usize = WIDEST;
const SIDES: std::ops::RangeInclusive<usize> = 8..=128;

/// The size of the windows that a classifier looks at, and whether they carry colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    cells: [usize; 2],
    color: bool,
}

impl Window {
    /// Width and height are in pixels: even, and from 8 to 128.
    pub fn new([width, height]: [usize; 2], color: bool) -> Result<Self> {
        ensure!(
            [width, height].iter().all(|side| SIDES.contains(side) && side % 2 == 0),
            Argument,
            "a window's sides must be even and from 8 to 128 pixels, not {width}x{height}"
        );
        Ok(Self { cells: [width / 2, height / 2], color })
    }

    /// Cells of 2x2 pixels, across and down.
    pub fn cells(&self) -> [usize; 2] {
        self.cells
    }

    /// Whether patches carry chroma.
    pub fn color(&self) -> bool {
        self.color
    }

    pub(crate) fn sources(&self) -> usize {
        if self.color { COLOR_SOURCES } else { LUMA_SOURCES }
    }

    /// Bytes in a patch.
    pub fn patch_len(&self) -> usize {
        self.sources() * self.cells[0] * self.cells[1]
    }

    pub(crate) fn batch_grid(&self) -> Grid {
        Grid { cells: self.cells, lanes: LANES, stride: self.cells[0] * self.cells[1] * LANES }
    }

    pub(crate) fn count_patches(&self, patches: &[u8]) -> Result<usize> {
        let len = self.patch_len();
        ensure!(patches.len().is_multiple_of(len), Argument, "each patch must have {len} bytes");
        Ok(patches.len() / len)
    }

    /// Turns crops of the window's size, laid end to end, into patches.
    pub fn patches(&self, crops: &[u8], layout: Layout) -> Result<Vec<u8>> {
        const JOB_CROPS: usize = 256;
        let [across, down] = self.cells;
        let (crop_len, area) = (4 * across * down * layout.bytes(), across * down);
        ensure!(
            crops.len().is_multiple_of(crop_len),
            Argument,
            "each crop must have {crop_len} bytes"
        );
        let mut patches = vec![0; crops.len() / crop_len * self.patch_len()];
        let jobs = crops
            .chunks(JOB_CROPS * crop_len)
            .zip(patches.chunks_mut(JOB_CROPS * self.patch_len()));
        let done = threads::map(jobs, |(crops, patches)| {
            // Stacked crops are one tall image, as cells never straddle two of them.
            let stack =
                ImageView::new(crops, 2 * across, crops.len() / crop_len * 2 * down, layout)?;
            let Channels { luma, chroma } = Channels::new(stack, self.color);
            for (index, patch) in patches.chunks_exact_mut(self.patch_len()).enumerate() {
                let (phases, colors) = patch.split_at_mut(LUMA_SOURCES * area);
                for y in 0..2 * down {
                    let (even, odd) =
                        phases[y % 2 * 2 * area + y / 2 * across..].split_at_mut(area);
                    let pairs = luma.row(2 * down * index + y).as_chunks::<2>().0;
                    for ((pair, even), odd) in pairs.iter().zip(even).zip(odd) {
                        [*even, *odd] = *pair;
                    }
                }
                for (plane, channel) in colors.chunks_exact_mut(area).zip(&chroma) {
                    plane.copy_from_slice(&channel.data[index * area..][..area]);
                }
            }
            Ok(())
        });
        done.into_iter().collect::<Result<()>>().map(|()| patches)
    }
}

/// Room for the planes of one batch.
#[derive(Default)]
pub(crate) struct Batch(Scratch);

impl Batch {
    /// The planes in `set` for 1 to [`LANES`] patches. Spare lanes hold arbitrary values.
    #[inline(always)]
    pub fn load<'a, S: Simd>(
        &mut self,
        simd: S,
        window: Window,
        patches: impl Iterator<Item = &'a [u8]>,
        set: PlaneSet,
    ) -> &[u8] {
        let grid = window.batch_grid();
        let planes = self.0.bytes(PLANE_COUNT * grid.stride);
        let (mut lanes, mut count) = ([&[][..]; LANES], 0);
        for (lane, patch) in lanes.iter_mut().zip(patches) {
            (*lane, count) = (patch, count + 1);
        }
        let filler = lanes[0];
        lanes[count..].fill(filler);
        for first in (0..count).step_by(S::u8s::LEN) {
            transpose(simd, &lanes[first..first + S::u8s::LEN], &mut planes[first..]);
        }
        derive(grid, set, planes);
        planes
    }
}

/// Writes byte `i` of each of a vector's worth of patches to `out[i * LANES..]`.
#[inline(always)]
fn transpose<S: Simd>(simd: S, patches: &[&[u8]], out: &mut [u8]) {
    let (len, patch_len) = (S::u8s::LEN, patches[0].len());
    let mut square = [S::u8s::splat(simd, 0); WIDEST];
    for start in (0..patch_len).step_by(len) {
        // The last square overlaps the one before; a patch is never shorter than a vector.
        let start = start.min(patch_len - len);
        // Each perfect shuffle moves one bit from the row number to the column number. Done in
        // two passes over small groups of rows, so that the shuffles stay in registers.
        let groups = len / 8;
        for group in 0..groups {
            let mut rows = [square[0]; 8];
            for (i, row) in rows.iter_mut().enumerate() {
                *row = S::u8s::from_slice(simd, &patches[group + i * groups][start..start + len]);
            }
            for (i, row) in shuffle::<S>(rows, 8).into_iter().enumerate() {
                square[i * groups + group] = row;
            }
        }
        for (part, rows) in square[..len].chunks_exact(groups).enumerate() {
            let mut group = [rows[0]; 8];
            group[..groups].copy_from_slice(rows);
            for (i, row) in shuffle::<S>(group, groups)[..groups].iter().enumerate() {
                row.store_slice(&mut out[(start + part * groups + i) * LANES..][..len]);
            }
        }
    }
}

/// Interleaves the first `count` rows byte by byte.
#[inline(always)]
fn shuffle<S: Simd>(mut rows: [S::u8s; 8], count: usize) -> [S::u8s; 8] {
    for _ in 0..count.ilog2() {
        let before = rows;
        for i in 0..count / 2 {
            (rows[2 * i], rows[2 * i + 1]) = before[i].interleave(before[i + count / 2]);
        }
    }
    rows
}
