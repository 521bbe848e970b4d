//! The detector's planes around one place, with a window at each cell.

use fearless_simd::prelude::*;

use crate::boost::kernel::{Stages, leaves, run, set_bits};
use crate::boost::{Fern, LANES, LEAVES};
use crate::image::planes::{Grid, PLANE_COUNT, PlaneSet, derive};
use crate::image::{Pyramid, Region, Resampler};
use crate::simd::vectorized;

/// The middle of a box, and image pixels for each pixel of the window.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pose {
    pub middle: [f64; 2],
    pub scale: f64,
}

pub(super) struct View {
    planes: Vec<u8>,
    grid: Grid,
    pose: Pose,
    /// Windows reach this many cells from the pose's own, each way.
    reach: usize,
}

impl View {
    pub fn new(pyramid: &Pyramid, pose: Pose, window: [usize; 2], reach: usize) -> Self {
        let cells = window.map(|side| side + 2 * reach);
        let grid =
            Grid { cells, lanes: 1, stride: ((cells[0] * cells[1]).div_ceil(LANES) + 2) * LANES };
        let origin = [0, 1].map(|i| (pose.middle[i] / pose.scale - cells[i] as f64) / 2.0);
        let mut planes = vec![0; PLANE_COUNT * grid.stride];
        vectorized!(simd => {
            pyramid.sample(simd, Region { scale: [pose.scale; 2], origin, cells }, grid, &mut Resampler::default(), &mut planes);
            derive(grid, PlaneSet::of(0..20), &mut planes);
        });
        Self { planes, grid, pose, reach }
    }

    /// The lane of the window that is shifted by some cells.
    pub fn lane(&self, shift: [isize; 2]) -> usize {
        self.reach.wrapping_add_signed(shift[1]) * self.grid.cells[0]
            + self.reach.wrapping_add_signed(shift[0])
    }

    fn lanes(&self) -> usize {
        self.lane([self.reach as isize; 2]) + 1
    }

    /// Appends the leaf of each of the `lanes`.
    #[inline(always)]
    pub fn leaves<S: Simd>(
        &self,
        simd: S,
        fern: &Fern,
        lanes: &[usize],
        scratch: &mut Vec<u8>,
        out: &mut Vec<u8>,
    ) {
        let placed = fern.place(self.grid);
        scratch.resize(self.lanes().next_multiple_of(LANES).max(scratch.len()), 0);
        for first in (0..self.lanes()).step_by(S::u8s::LEN) {
            leaves(simd, &self.planes[first..], &placed)
                .store_slice(&mut scratch[first..first + S::u8s::LEN]);
        }
        out.extend(lanes.iter().map(|&lane| scratch[lane]));
    }

    /// The windows that no stage rejects, with their scores, and the ferns that it took.
    pub fn scan(
        &self,
        ferns: &[Fern],
        outputs: &[[i8; LEAVES]],
        reject: &[i16],
    ) -> (Vec<(Pose, f64)>, u64) {
        let (placed, pitch): (Vec<_>, _) =
            (ferns.iter().map(|fern| fern.place(self.grid)).collect(), self.grid.cells[0]);
        let is_window =
            |lane: usize| i8::from(lane % pitch <= 2 * self.reach && lane < self.lanes());
        let wanted: Vec<i8> = (0..self.lanes().next_multiple_of(LANES)).map(is_window).collect();
        let (mut found, mut evaluations, mut scores) = (Vec::new(), 0, [0; LANES]);
        vectorized!(simd => for first in (0..self.lanes()).step_by(LANES) {
            let outcome = run(simd, &self.planes[first..], Stages { ferns: &placed, outputs, reject }, &wanted[first..], &mut scores);
            evaluations += outcome.evaluations;
            for lane in set_bits(outcome.survivors) {
                let place = [(first + lane) % pitch, (first + lane) / pitch];
                let middle = [0, 1].map(|i| self.pose.middle[i] + 2.0 * self.pose.scale * (place[i] as f64 - self.reach as f64));
                found.push((Pose { middle, ..self.pose }, f64::from(scores[lane])));
            }
        });
        (found, evaluations)
    }
}
