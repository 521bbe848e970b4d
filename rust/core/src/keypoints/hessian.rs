//! Hessian-Laplace (Mikolajczyk and Schmid, 2004), with the settings of VLFeat.
//!
//! Places are extrema of the Hessian's determinant on each level of a Gaussian scale space. Each
//! gets the scale near its level's at which the Laplacian peaks, or is dropped.

use super::{Region, thin};
use crate::error::ensure;
use crate::image::{Channels, ImageView, Raster};
use crate::simd::vectorized;
use crate::{Result, threads};

/// The scale space takes about 110 bytes a pixel.
const MAX_PIXELS: usize = 64 << 20;
const BYTES_A_PIXEL: f64 = 110.0;
const LEVELS: i32 = 3;
/// The blur of an octave's first level, and of the doubled image, in their own pixels.
const FIRST_SIGMA: f32 = 2.015_874;
const CAMERA_SIGMA: f32 = 1.0;
const LEAST_SIDE: usize = 16;
/// For intensities from 0 to 1.
const LEAST_DETERMINANT: f32 = 0.003;
const LEAST_LAPLACIAN: f32 = 0.08;
/// The greatest ratio of the response's two curvatures.
const EDGE_RATIO: f32 = 10.0;
/// The Laplacian's peak lies within this many levels.
const SCALE_REACH: f32 = 4.0 / 3.0;
const RADIUS_IN_SIGMAS: f32 = 3.0;

struct Level {
    image: Raster,
    /// In its own pixels, each of which is `step` of the image's.
    sigma: f32,
    step: f32,
}

fn doubled(image: ImageView) -> Raster {
    let (luma, width) = (Channels::new(image, false).luma, image.width());
    let mut values = vec![0.0; 4 * width * image.height()];
    for (y, out) in values.chunks_exact_mut(2 * width).enumerate() {
        let (above, below) = (luma.row(y / 2), luma.row(y.div_ceil(2).min(image.height() - 1)));
        let mixed = |x: usize| (f32::from(above[x]) + f32::from(below[x])) / 510.0;
        for (x, pair) in out.as_chunks_mut().0.iter_mut().enumerate() {
            *pair = [mixed(x), (mixed(x) + mixed((x + 1).min(width - 1))) / 2.0];
        }
    }
    Raster { values, width: 2 * width }
}

/// Two levels below the first and above the last are there for the Laplacian only.
fn scale_space(image: ImageView) -> Vec<Level> {
    let shorter = image.width().min(image.height());
    let last = LEVELS
        * (2 + ((shorter - 1) as f32 / (LEAST_SIDE - 1) as f32).log2().floor().max(-2.0) as i32);
    let (start, mut levels) =
        (Level { image: doubled(image), sigma: CAMERA_SIGMA, step: 0.5 }, Vec::new());
    for index in -2..last + 2 {
        let before: &Level = levels.last().unwrap_or(&start);
        let sigma = FIRST_SIGMA * (index as f32 / LEVELS as f32).exp2() * 0.5 / before.step;
        let mut level = Level {
            image: before.image.blurred((sigma * sigma - before.sigma * before.sigma).sqrt()),
            sigma,
            step: before.step,
        };
        if (1..last).contains(&index) && index % LEVELS == 0 {
            let Raster { values, width } = &level.image;
            let rows = values.chunks_exact(*width).step_by(2).take(level.image.height() / 2);
            let values = rows.flat_map(|row| row.chunks_exact(2).map(|pair| pair[0])).collect();
            level = Level {
                image: Raster { values, width: width / 2 },
                sigma: sigma / 2.0,
                step: 2.0 * level.step,
            };
        }
        levels.push(level);
    }
    levels
}

impl Level {
    /// The scale-normalised determinant of a row, whose ends repeat their neighbours.
    #[inline(always)]
    fn determinants(&self, y: isize, out: &mut [f32]) {
        let (y, width, factor) =
            (y.clamp(1, self.image.height() as isize - 2), self.image.width, self.sigma.powi(4));
        let [a, b, c] = [y - 1, y, y + 1].map(|y| &self.image.row(y)[..width]);
        for (x, out) in (1..width - 1).zip(&mut out[1..]) {
            let (xx, yy) = (b[x - 1] + b[x + 1] - 2.0 * b[x], a[x] + c[x] - 2.0 * b[x]);
            let xy = (a[x - 1] - a[x + 1] - c[x - 1] + c[x + 1]) / 4.0;
            *out = factor * (xx * yy - xy * xy);
        }
        (out[0], out[width - 1]) = (out[1], out[width - 2]);
    }

    /// The refined place, in the image's pixels, and the magnitude of each strict extremum.
    #[inline(always)]
    fn extrema(&self) -> Vec<([f32; 2], f32)> {
        let (width, mut found) = (self.image.width, Vec::new());
        let (mut rows, mut flags) = ([0; 3].map(|_| vec![0.0; width]), vec![false; width - 2]);
        for y in -1..self.image.height() as isize - 1 {
            rows.rotate_left(1);
            self.determinants(y + 1, &mut rows[2]);
            let [a, b, c] = rows.each_ref().map(|row| &row[..width]);
            for (x, flag) in (1..width - 1).zip(&mut flags) {
                let (sign, value) = (1f32.copysign(b[x]), b[x].abs());
                let around =
                    [a[x - 1], a[x], a[x + 1], b[x - 1], b[x + 1], c[x - 1], c[x], c[x + 1]];
                *flag = around.iter().fold(value >= 0.8 * LEAST_DETERMINANT, |so_far, other| {
                    so_far & (value > sign * other)
                });
            }
            for (x, _) in (1..).zip(&flags).filter(|(_, flag)| **flag && y > 0) {
                let (dx, dy) = ((b[x + 1] - b[x - 1]) / 2.0, (c[x] - a[x]) / 2.0);
                let (xx, yy) = (b[x - 1] + b[x + 1] - 2.0 * b[x], a[x] + c[x] - 2.0 * b[x]);
                let xy = (a[x - 1] - a[x + 1] - c[x - 1] + c[x + 1]) / 4.0;
                let determinant = xx * yy - xy * xy;
                let shift = [(xy * dy - yy * dx) / determinant, (xy * dx - xx * dy) / determinant];
                let peak = (b[x] + (dx * shift[0] + dy * shift[1]) / 2.0).abs();
                let is_round =
                    (xx + yy).powi(2) * EDGE_RATIO < (EDGE_RATIO + 1.0).powi(2) * determinant;
                if is_round && peak > LEAST_DETERMINANT && shift.iter().all(|part| part.abs() < 1.5)
                {
                    found.push((
                        [(x as f32 + shift[0]) * self.step, (y as f32 + shift[1]) * self.step],
                        peak,
                    ));
                }
            }
        }
        found
    }

    /// The scale-normalised Laplacian at a point of the image. Its high order keeps the levels of
    /// different octaves comparable.
    fn laplacian(&self, point: [f32; 2]) -> f32 {
        let [(left, across), (top, down)] = point.map(|at| {
            let (middle, mut taps) = ((at / self.step).round(), [[0.0; 7]; 2]);
            let part = at / self.step - middle;
            for (i, weight) in
                [part * (part - 1.0) / 2.0, 1.0 - part * part, part * (part + 1.0) / 2.0]
                    .into_iter()
                    .enumerate()
            {
                taps[0][i + 2] = weight;
                taps[1][i..]
                    .iter_mut()
                    .zip([-1.0, 16.0, -30.0, 16.0, -1.0])
                    .for_each(|(tap, second)| *tap += weight * second / 12.0);
            }
            (middle as isize - 3, taps)
        });
        let mut sum = 0.0;
        for (y, (level, curved)) in (top..).zip(down[0].into_iter().zip(down[1])) {
            let row = self.image.row(y);
            for i in 0..7 {
                sum += row[(left + i as isize).clamp(0, row.len() as isize - 1) as usize]
                    * (across[1][i] * level + across[0][i] * curved);
            }
        }
        sum * self.sigma * self.sigma
    }
}

/// Best first. A region's radius is three times the Gaussian's deviation.
pub fn hessian_laplace(image: ImageView) -> Result<Vec<Region>> {
    let size = [image.width(), image.height()];
    ensure!(
        size[0] * size[1] <= MAX_PIXELS,
        Argument,
        "the image is over the limit of {MAX_PIXELS} pixels; cut it into parts"
    );
    crate::check_memory(BYTES_A_PIXEL * (size[0] * size[1]) as f64)?;
    let levels = scale_space(image);
    let regions = threads::map(levels.windows(5), |near| {
        let mut regions = Vec::new();
        for (centre, score) in vectorized!(_ => near[2].extrema()) {
            let laplacians = [0, 1, 2, 3, 4].map(|i| near[i].laplacian(centre));
            for (level, three) in (-1..).zip(laplacians.windows(3)) {
                let (a, b, c) = (three[0], three[1], three[2]);
                let offset = level as f32 + (a - c) / (2.0 * (a + c - 2.0 * b));
                if (b - a) * (b - c) > 0.0
                    && b.abs() >= LEAST_LAPLACIAN
                    && offset.abs() < SCALE_REACH
                {
                    let sigma = near[2].sigma * near[2].step * (offset / LEVELS as f32).exp2();
                    // The image cannot show a finer scale than the first level's.
                    regions.push(Region {
                        centre,
                        radius: RADIUS_IN_SIGMAS * sigma.max(FIRST_SIGMA / 2.0),
                        score,
                    });
                }
            }
        }
        regions
    });
    let reach = |region: &Region| region.radius / RADIUS_IN_SIGMAS / 2.0;
    let covers = |kept: &Region, other: &Region| {
        (1.0 / 1.5..1.5).contains(&(kept.radius / other.radius))
            && (0..2).all(|i| (kept.centre[i] - other.centre[i]).abs() < reach(kept))
    };
    Ok(thin(regions.concat(), size, reach, covers))
}
