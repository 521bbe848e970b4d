//! Dense local descriptors from integral images.
//!
//! A patch is 3x3 bins. Each bin sums the gradient in eight directions, and the descriptor holds
//! the square roots of those sums' shares, as RootSIFT does. Colour adds each bin's mean chroma.

use super::Vocabulary;
use crate::error::ensure;
use crate::image::{Channel, Channels, ImageView, Integral};
use crate::memory::check_array;
use crate::simd::vectorized;
use crate::{Result, threads};

const BINS: usize = 3;
const DIRECTIONS: usize = 8;
const GRADIENTS: usize = BINS * BINS * DIRECTIONS;
/// A bin is measured on the coarsest octave where its side is at least this.
const LEAST_BIN: usize = 3;
/// Added to each pixel's gradient before shares are taken, so that faint patches stay near zero.
const FAINT: f32 = 6.0;
/// Of one step of chroma, against a gradient part of length 1.
const CHROMA_WEIGHT: f32 = 1.0 / 250.0;

/// Where descriptors are taken: around the middle of each cell of a grid, once for each bin size.
#[derive(Clone, Copy, Debug)]
pub struct Sampling<'a> {
    /// The side of a grid cell in pixels. The last row and column may be cut short.
    pub step: usize,
    /// Sides of a bin, in pixels.
    pub bins: &'a [usize],
    /// Whether each bin's mean chroma is added.
    pub color: bool,
}

struct Octave {
    size: [usize; 2],
    gradients: Integral,
    /// At half resolution.
    chroma: Vec<Integral>,
}

/// An image that is ready to be described.
pub struct Descriptors<'a> {
    sampling: Sampling<'a>,
    grid: [usize; 2],
    octaves: Vec<Option<Octave>>,
}

fn octave_of(bin: usize) -> usize {
    (bin / LEAST_BIN).max(1).ilog2() as usize
}

/// Splits each pixel's gradient between the two nearest of eight directions.
#[inline(always)]
fn directions(luma: &Channel) -> Vec<[u8; DIRECTIONS]> {
    let (width, mut padded) = (luma.width, vec![0; luma.width + 2]);
    let mut all = vec![[0; DIRECTIONS]; width * luma.height];
    for (y, out) in all.chunks_exact_mut(width).enumerate() {
        let (above, row, below) =
            (luma.row(y.saturating_sub(1)), luma.row(y), luma.row((y + 1).min(luma.height - 1)));
        padded[1..=width].copy_from_slice(row);
        (padded[0], padded[width + 1]) = (row[0], row[width - 1]);
        for (out, ((&left, &right), (&above, &below))) in
            out.iter_mut().zip(padded.iter().zip(&padded[2..]).zip(above.iter().zip(below)))
        {
            let [east, south, west, north] = [
                right.saturating_sub(left),
                below.saturating_sub(above),
                left.saturating_sub(right),
                above.saturating_sub(below),
            ];
            let straight = |own: u8, a: u8, b: u8| own.saturating_sub(a.max(b));
            let diagonal = |a: u8, b: u8| a.min(b).saturating_add(a.min(b) / 2);
            *out = [
                straight(east, north, south),
                diagonal(east, south),
                straight(south, east, west),
                diagonal(south, west),
                straight(west, north, south),
                diagonal(west, north),
                straight(north, east, west),
                diagonal(north, east),
            ];
        }
    }
    all
}

impl Octave {
    fn new(Channels { luma, chroma }: &Channels) -> Self {
        vectorized!(_ => Self {
            size: [luma.width, luma.height],
            gradients: Integral::new(directions(luma).as_flattened(), luma.width, DIRECTIONS, |value| value),
            chroma: chroma.iter().map(|channel| Integral::new(&channel.data, channel.width, 1, |value| value)).collect(),
        })
    }

    /// Describes the patch between the given bin edges.
    #[inline(always)]
    fn describe(&self, [xs, ys]: [[usize; BINS + 1]; 2], area: f32, out: &mut [f32]) {
        let (gradients, colors) = out.split_at_mut(GRADIENTS);
        let bin = |i: usize| [xs[i % BINS], ys[i / BINS], xs[i % BINS + 1], ys[i / BINS + 1]];
        let mut totals = [0; DIRECTIONS];
        for (i, out) in gradients.as_chunks_mut::<DIRECTIONS>().0.iter_mut().enumerate() {
            let sums = self.gradients.rectangle::<DIRECTIONS>(bin(i));
            for d in 0..DIRECTIONS {
                (out[d], totals[d]) = (sums[d] as i32 as f32, totals[d] + sums[d]);
            }
        }
        let share = 1.0 / (totals.iter().sum::<u32>() as f32 + FAINT * area);
        gradients.iter_mut().for_each(|value| *value = (*value * share).sqrt());
        for (chroma, colors) in self.chroma.iter().zip(colors.chunks_exact_mut(BINS * BINS)) {
            for (i, out) in colors.iter_mut().enumerate() {
                let [left, top, right, bottom] = bin(i).map(|edge| edge.div_ceil(2));
                let ([sum], count) = (
                    chroma.rectangle([left, top, right, bottom]),
                    ((right - left) * (bottom - top)) as f32,
                );
                *out = CHROMA_WEIGHT * (sum as f32 - 128.0 * count) / count.max(1.0);
            }
        }
    }
}

impl<'a> Descriptors<'a> {
    /// Builds the integral images of the octaves that `sampling` needs.
    pub fn new(image: ImageView, sampling: Sampling<'a>) -> Result<Self> {
        let Sampling { step, bins, color } = sampling;
        ensure!(
            (1..=4096).contains(&step),
            Argument,
            "step must be from 1 to 4096 pixels, not {step}"
        );
        ensure!(
            (1..=16).contains(&bins.len()) && bins.iter().all(|bin| (1..=256).contains(bin)),
            Argument,
            "bins must be 1 to 16 sizes from 1 to 256 pixels, not {bins:?}"
        );
        let grid = [image.width(), image.height()].map(|side| side.div_ceil(step));
        check_array::<u32>(&[grid[0], grid[1], bins.len()], "the words", "raise step")?;
        let (mut channels, mut octaves) = (Channels::new(image, color), Vec::new());
        for octave in 0..=bins.iter().map(|&bin| octave_of(bin)).max().unwrap_or(0) {
            if octave > 0 {
                channels = channels.halved();
            }
            octaves.push(
                bins.iter().any(|&bin| octave_of(bin) == octave).then(|| Octave::new(&channels)),
            );
        }
        Ok(Self { sampling, grid, octaves })
    }

    /// Columns and rows.
    pub fn grid(&self) -> [usize; 2] {
        self.grid
    }

    /// Values in one descriptor: 72, or 90 with colour.
    pub fn dimensions(&self) -> usize {
        GRADIENTS + if self.sampling.color { 2 * BINS * BINS } else { 0 }
    }

    fn count(&self) -> usize {
        self.grid[0] * self.grid[1] * self.sampling.bins.len()
    }

    /// Fills `out` with the descriptors from number `first` on.
    fn describe(&self, first: usize, out: &mut [f32]) {
        let Sampling { step, bins, .. } = self.sampling;
        vectorized!(_ => for (index, out) in (first..).zip(out.chunks_exact_mut(self.dimensions())) {
            let (cell, bin) = (index / bins.len(), bins[index % bins.len()]);
            let shift = octave_of(bin);
            let Some(octave) = &self.octaves[shift] else { continue };
            let edges = |axis: usize, cell: usize| {
                // In half pixels, until it is rounded to the octave's own.
                let start = (2 * cell + 1) * step + (1 << shift);
                std::array::from_fn(|i| ((start + 2 * i * bin).saturating_sub(BINS * bin) >> (shift + 1)).min(octave.size[axis]))
            };
            let side = (BINS * bin) as f32 / (1 << shift) as f32;
            octave.describe([edges(0, cell % self.grid[0]), edges(1, cell / self.grid[0])], side * side, out);
        });
    }

    /// All descriptors, by row, column and bin size, up to
    /// [`MAX_ARRAY_BYTES`](crate::MAX_ARRAY_BYTES) of them.
    pub fn to_vec(&self) -> Result<Vec<f32>> {
        check_array::<f32>(&[self.count(), self.dimensions()], "the descriptors", "raise step")?;
        const JOB: usize = 4096;
        let mut all = vec![0.0; self.count() * self.dimensions()];
        threads::map(all.chunks_mut(JOB * self.dimensions()).enumerate(), |(job, out)| {
            self.describe(job * JOB, out)
        });
        Ok(all)
    }

    /// The word of each descriptor, without holding them all in memory.
    pub fn words(&self, vocabulary: &Vocabulary) -> Result<Vec<u32>> {
        let (dimensions, job) = (self.dimensions(), vocabulary.points_in_job().min(1024));
        ensure!(
            vocabulary.dimensions() == dimensions,
            Argument,
            "the vocabulary has {} dimensions, and the descriptors {dimensions}",
            vocabulary.dimensions()
        );
        let mut words = vec![0; self.count()];
        threads::map(words.chunks_mut(job).enumerate(), |(index, words)| {
            let mut descriptors = vec![0.0; words.len() * dimensions];
            self.describe(index * job, &mut descriptors);
            vocabulary.assign_here(&descriptors, words);
        });
        Ok(words)
    }
}
