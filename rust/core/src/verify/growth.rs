//! Grows a match: the best matched pixel so far offers its disparity to its four neighbours.

use std::collections::BinaryHeap;

use fearless_simd::f32x4;
use fearless_simd::prelude::*;

use super::canvas::{Canvas, SIDE, TILE};

const LEAST_CORRELATION: f32 = 0.65;
/// Added to the summed variances, so that flat patches correlate with nothing.
const NOISE: f32 = 25.0;
/// What a window of 5x5 pixels, shifted by one and read in vectors of four, may reach.
const REACH: usize = 4;
const MIDDLE: usize = SIDE / 2 * (SIDE + 1);
/// The match itself, and a point along each axis of its frame.
const SEEDS: [usize; 3] = [MIDDLE, MIDDLE + 3, MIDDLE + 3 * SIDE];

/// One image's side. Pixels are indices into the canvas.
struct Side {
    values: Vec<f32>,
    painted: [bool; (SIDE / TILE).pow(2)],
    taken: Vec<bool>,
}

/// Its memory serves one match after another.
pub(super) struct Growth<'a> {
    canvases: Option<[Canvas<'a>; 2]>,
    sides: [Side; 2],
    /// The bits of a positive correlation, and the pixel on each side.
    seeds: BinaryHeap<(u32, u16, u16)>,
    grown: Vec<[usize; 2]>,
    correlations: f32,
    shared: u32,
    /// The summed distances of the pixels from where the frames put them.
    drift: f32,
    pub steps: u32,
}

impl Default for Growth<'_> {
    fn default() -> Self {
        let side = |_| Side {
            values: vec![0.0; SIDE * SIDE],
            painted: [false; _],
            taken: vec![false; SIDE * SIDE],
        };
        Self {
            canvases: None,
            sides: [0, 1].map(side),
            seeds: BinaryHeap::new(),
            grown: Vec::new(),
            correlations: 0.0,
            shared: 0,
            drift: 0.0,
            steps: 0,
        }
    }
}

impl<'a> Growth<'a> {
    pub fn start(&mut self, canvases: [Canvas<'a>; 2]) {
        for pixels in self.grown.drain(..) {
            self.sides.iter_mut().zip(pixels).for_each(|(side, pixel)| side.taken[pixel] = false);
        }
        self.sides.iter_mut().for_each(|side| side.painted.fill(false));
        self.seeds.clear();
        self.seeds.extend(SEEDS.map(|pixel| (1f32.to_bits(), pixel as u16, pixel as u16)));
        (self.canvases, self.correlations, self.shared, self.steps) = (Some(canvases), 0.0, 0, 0);
        self.drift = 0.0;
    }

    /// Goes on until `budget` steps in all. Returns the matched pixels, their mean correlation,
    /// the share whose partner was already taken, and their mean drift; without pixels, all are zero.
    #[inline(always)]
    pub fn grow<S: Simd>(&mut self, simd: S, budget: u32) -> [f64; 4] {
        while self.steps < budget
            && let Some((_, first, second)) = self.seeds.pop()
        {
            self.steps += 1;
            for offset in [1, -1, SIDE as isize, -(SIDE as isize)] {
                let [first, second] =
                    [first, second].map(|pixel| usize::from(pixel).wrapping_add_signed(offset));
                if self.sides[0].taken[first] || !self.paint_around([first, second]) {
                    continue;
                }
                let (correlation, second) = self.best_shift(simd, first, second);
                if correlation >= LEAST_CORRELATION {
                    self.sides[0].taken[first] = true;
                    self.shared +=
                        u32::from(std::mem::replace(&mut self.sides[1].taken[second], true));
                    self.correlations += correlation;
                    self.drift += ((first % SIDE).abs_diff(second % SIDE)
                        + (first / SIDE).abs_diff(second / SIDE))
                        as f32;
                    self.grown.push([first, second]);
                    self.seeds.push((correlation.to_bits(), first as u16, second as u16));
                }
            }
        }
        let count = self.grown.len() as f64;
        [
            count,
            f64::from(self.correlations) / count.max(1.0),
            f64::from(self.shared) / count.max(1.0),
            f64::from(self.drift) / count.max(1.0),
        ]
    }

    pub fn region(&self) -> Vec<[f32; 4]> {
        let Some(canvases) = self.canvases else { return Vec::new() };
        let pair = |pixels: &[usize; 2]| {
            let [[x, y], [u, v]] =
                [0, 1].map(|i| canvases[i].to_image([pixels[i] % SIDE, pixels[i] / SIDE]));
            [x, y, u, v]
        };
        self.grown.iter().map(pair).collect()
    }

    /// Resamples what the windows need, unless they would leave the canvas.
    #[inline(always)]
    fn paint_around(&mut self, pixels: [usize; 2]) -> bool {
        for ((side, canvas), pixel) in
            self.sides.iter_mut().zip(self.canvases.iter().flatten()).zip(pixels)
        {
            let (x, y) = (pixel % SIDE, pixel / SIDE);
            if x.min(y) < REACH || x.max(y) >= SIDE - REACH {
                return false;
            }
            for (column, row) in [(x - 3, y - 3), (x + 3, y - 3), (x - 3, y + 3), (x + 3, y + 3)] {
                let (column, row) = (column / TILE, row / TILE);
                if !std::mem::replace(&mut side.painted[row * (SIDE / TILE) + column], true) {
                    canvas.paint([column * TILE, row * TILE], &mut side.values);
                }
            }
        }
        true
    }

    /// Moravec's correlation at the best of the nine pixels around `second`, and that pixel.
    /// Lanes are shifts across.
    #[inline(always)]
    fn best_shift<S: Simd>(&self, simd: S, first: usize, second: usize) -> (f32, usize) {
        let own = &self.sides[0].values[first - 2 * SIDE - 2..][..4 * SIDE + 5];
        let other = &self.sides[1].values[second - 3 * SIDE - 3..][..6 * SIDE + 8];
        let zero = f32x4::splat(simd, 0.0);
        let (mut products, mut sums, mut squares) = ([zero; 3], [zero; 3], [zero; 3]);
        let (mut own_sum, mut own_squares) = (0.0, 0.0);
        for y in 0..7usize {
            let (mut sum, mut square) = (zero, zero);
            for x in 0..5 {
                let values = f32x4::from_slice(simd, &other[y * SIDE + x..][..4]);
                (sum, square) = (sum + values, square + values * values);
                for shift in y.saturating_sub(4)..=y.min(2) {
                    products[shift] += values * own[(y - shift) * SIDE + x];
                }
            }
            for shift in y.saturating_sub(4)..=y.min(2) {
                (sums[shift], squares[shift]) = (sums[shift] + sum, squares[shift] + square);
            }
            if y < 5 {
                let row = &own[y * SIDE..][..5];
                own_sum += row.iter().sum::<f32>();
                own_squares += row.iter().map(|value| value * value).sum::<f32>();
            }
        }
        let (mut best, spread) = ((0.0, second), own_squares - own_sum * own_sum / 25.0 + NOISE);
        for y in 0..3 {
            let correlations = (products[y] - sums[y] * (own_sum / 25.0)) * 2.0
                / (squares[y] - sums[y] * sums[y] * 0.04 + spread);
            for x in 0..3 {
                if correlations[x] > best.0 {
                    best = (correlations[x], second + y * SIDE + x - SIDE - 1);
                }
            }
        }
        best
    }
}
