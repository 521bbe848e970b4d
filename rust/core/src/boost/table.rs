//! The planes of a whole training pool, so that one fern is cheap to evaluate on all of it.

use fearless_simd::prelude::*;

use super::candidates::planes_of;
use super::fern::PlacedTest;
use super::{Batch, Fern, LANES, Probe, Window, kernel};
use crate::error::ensure;
use crate::image::planes::{Family, PLANE_COUNT, REACH};
use crate::simd::vectorized;
use crate::{Result, threads};

/// Batches in one separately allocated part of the table, which is also one parallel job.
const PART_BATCHES: usize = 64;

/// Every value that a test may read, for many patches.
pub struct Table {
    window: Window,
    count: usize,
    /// Where each stored plane starts within a batch.
    starts: [Option<usize>; PLANE_COUNT],
    batch_len: usize,
    parts: Vec<Vec<u8>>,
}

impl Table {
    /// Tabulates the planes of `families` for patches that lie end to end.
    pub fn new(window: Window, families: &[Family], patches: &[u8]) -> Result<Self> {
        let count = window.count_patches(patches)?;
        let grid = window.batch_grid();
        let set = planes_of(families);
        let stored: Vec<_> = (0..PLANE_COUNT)
            .filter(|&plane| set.contains(plane))
            .map(|plane| (plane, grid.len() - grid.offset((0, 0, REACH[plane][1]))))
            .collect();
        let (mut starts, mut batch_len) = ([None; PLANE_COUNT], 0);
        for &(plane, len) in &stored {
            starts[plane] = Some(batch_len);
            batch_len += len;
        }
        let batch_bytes = LANES * window.patch_len();
        let parts = threads::map(patches.chunks(PART_BATCHES * batch_bytes), |patches| {
            let mut part = Vec::with_capacity(patches.len().div_ceil(batch_bytes) * batch_len);
            let mut batch = Batch::default();
            vectorized!(simd => for patches in patches.chunks(batch_bytes) {
                let planes = batch.load(simd, window, patches.chunks_exact(window.patch_len()), set);
                for &(plane, len) in &stored {
                    part.extend_from_slice(&planes[plane * grid.stride..][..len]);
                }
            });
            part
        });
        Ok(Self { window, count, starts, batch_len, parts })
    }

    /// The leaf of `fern` that each patch falls into.
    pub fn leaves(&self, fern: &Fern) -> Result<Vec<u8>> {
        ensure!(
            fern.probes()
                .all(|p| p.fits(self.window) && self.starts[usize::from(p.plane)].is_some()),
            Argument,
            "the fern reads outside the window or the tabulated planes"
        );
        let grid = self.window.batch_grid();
        let offset = |probe: Probe| {
            let start = self.starts[usize::from(probe.plane)].unwrap_or_default();
            (start + Probe { plane: 0, ..probe }.offset(grid)) as u32
        };
        let fern = fern.0.map(|test| PlacedTest {
            a: offset(test.a),
            b: offset(test.b),
            ..test.place(grid)
        });
        let mut leaves = vec![0; self.count.next_multiple_of(LANES)];
        let batches = self.parts.iter().flat_map(|part| part.chunks_exact(self.batch_len));
        vectorized!(simd => for (planes, out) in batches.zip(leaves.chunks_exact_mut(LANES)) {
            store_leaves(simd, planes, &fern, out);
        });
        leaves.truncate(self.count);
        Ok(leaves)
    }
}

#[inline(always)]
fn store_leaves<S: Simd>(simd: S, planes: &[u8], fern: &super::PlacedFern, out: &mut [u8]) {
    for (i, out) in out.chunks_exact_mut(S::u8s::LEN).enumerate() {
        kernel::leaves(simd, &planes[i * S::u8s::LEN..], fern).store_slice(out);
    }
}
