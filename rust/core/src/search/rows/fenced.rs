//! Maps with pixels that no box may hold.

use super::search;
use crate::search::weights::larger;
use crate::search::{Found, Map, Options, Weight, Window};
use crate::simd::vectorized;
use crate::{Deadline, Result, check_memory};

/// A score this far below the fences may be rounding error.
const RELIABLE: f64 = 1e-9;

/// A copy of a map in which vast negative weights, or boxes that are taken, forbid some pixels.
pub(super) struct Fenced {
    weights: Vec<f64>,
    width: usize,
    /// Outweighs all gains, and yet leaves the running sums their precision.
    fence: f64,
    /// The positive weights that are left.
    pub gains: usize,
}

impl Fenced {
    pub fn new<T: Weight>(map: Map<T>) -> Result<Self> {
        check_memory(map.values.len() as f64 * size_of::<f64>() as f64)?;
        let weights = map.values.iter().map(|&weight| weight.into()).collect();
        let mut fenced = Self { weights, width: map.width, fence: 0.0, gains: 0 };
        fenced.lower_fences();
        Ok(fenced)
    }

    /// Makes forbidding weights no larger than the gains that are left require.
    fn lower_fences(&mut self) {
        let (mut sums, mut gains) = (vec![0.0; self.width], 0);
        vectorized!(_ => {
            for row in self.weights.chunks_exact(self.width) {
                for (sum, &weight) in sums.iter_mut().zip(row) {
                    *sum += larger(weight, 0.0);
                    gains += usize::from(weight > 0.0);
                }
            }
            let fence = -2.0 * sums.iter().sum::<f64>();
            self.weights.iter_mut().for_each(|weight| *weight = larger(*weight, fence));
            (self.fence, self.gains) = (fence, gains);
        });
    }

    pub fn search(&mut self, options: &Options, deadline: &Deadline) -> Result<Found> {
        let size = [self.width, self.weights.len() / self.width];
        let run = |weights: &[f64]| search(Map::new(weights, size[0], size[1])?, options, deadline);
        if let (found, RELIABLE..) = run(&self.weights)? {
            return Ok(found);
        }
        self.lower_fences();
        Ok(run(&self.weights)?.0)
    }

    pub fn forbid(&mut self, window: Window) {
        let [left, top, right, bottom] = window.map(|edge| edge as usize);
        for row in self.weights.chunks_exact_mut(self.width).take(bottom).skip(top) {
            self.gains -= row[left..right].iter().filter(|&&weight| weight > 0.0).count();
            row[left..right].fill(self.fence);
        }
    }
}

/// With nothing to gain, one pixel is best.
pub(super) fn best_pixel<T: Weight>(map: Map<T>, taken: &[Window], floor: f64) -> Found {
    let (mut found, mut row) = (Found::NOTHING, Vec::new());
    for y in 0..map.height as u32 {
        row.clear();
        row.extend(map.row(y as usize).iter().map(|&weight| weight.into()));
        for &[left, _, right, _] in taken.iter().filter(|taken| (taken[1]..taken[3]).contains(&y)) {
            row[left as usize..right as usize].fill(f64::NEG_INFINITY);
        }
        for (x, &score) in (0..).zip(&row) {
            if score > found.score.max(floor) {
                (found.window, found.score) = (Some([x, y, x + 1, y + 1]), score);
            }
        }
    }
    found
}
