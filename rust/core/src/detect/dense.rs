//! The first stages, on all windows of a tile. Vector lanes are adjacent windows.
//!
//! Rows lie end to end, so a vector runs on into the next row and narrow levels still fill it.
//! Lanes whose windows would wrap around are masked.

use fearless_simd::prelude::*;

use super::plan::Positions;
use crate::boost::kernel::{self, Stages, set_bits};
use crate::boost::{LANES, Window};
use crate::image::planes::Grid;

/// Bytes copied at once when a patch is cut out.
pub(super) const COPY: usize = 16;

/// Runs `stages` on the windows at `positions`, which count from the tile's corner. Appends the
/// offsets of the survivors and returns the number of evaluations.
#[inline(always)]
pub(super) fn filter<S: Simd>(
    simd: S,
    grid: Grid,
    planes: &[u8],
    stages: Stages,
    [across, down]: &Positions,
    survivors: &mut Vec<usize>,
) -> u64 {
    let pitch = grid.cells[0];
    let pattern: Vec<i8> =
        (0..pitch as i64).map(|x| across.contains(&x).into()).cycle().take(pitch + LANES).collect();
    let first = down.start as usize * pitch + across.start as usize;
    let end = (down.end - 1) as usize * pitch + across.end as usize;
    let (mut column, mut evaluations) = (across.start as usize, 0);
    let (mut scores, mut last) = ([0; LANES], [0; LANES]);
    for start in (first..end).step_by(LANES) {
        let mut wanted = &pattern[column..column + LANES];
        if end - start < LANES {
            last[..end - start].copy_from_slice(&wanted[..end - start]);
            wanted = &last;
        }
        let outcome = kernel::run(simd, &planes[start..], stages, wanted, &mut scores);
        evaluations += outcome.evaluations;
        for lane in set_bits(outcome.survivors) {
            survivors.push(start + lane);
        }
        column += LANES;
        while column >= pitch {
            column -= pitch;
        }
    }
    evaluations
}

/// Copies the window at `offset` to `patch`, which needs [`COPY`] bytes of room after its end.
#[inline(always)]
pub(super) fn cut_patch(
    grid: Grid,
    planes: &[u8],
    offset: usize,
    window: Window,
    patch: &mut [u8],
) {
    let [across, down] = window.cells();
    let pitch = grid.cells[0];
    // Copies of fixed length need no call. What spills past a row is overwritten by the start of
    // the next, which is why the strips go from right to left.
    for plane in 0..window.sources() {
        for strip in (0..across.div_ceil(COPY)).rev() {
            let from = &planes[offset + plane * grid.stride + strip * COPY..];
            let to = &mut patch[plane * across * down + strip * COPY..];
            for row in 0..down {
                to[row * across..row * across + COPY]
                    .copy_from_slice(&from[row * pitch..row * pitch + COPY]);
            }
        }
    }
}
