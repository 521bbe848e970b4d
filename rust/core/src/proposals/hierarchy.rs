//! Merges the most similar neighbouring regions until one is left.

use std::collections::BinaryHeap;

use crate::image::Raster;
use crate::search::Window;
use crate::segment::Segments;
use crate::simd::{self, vectorized};

/// For each channel, this many bins of colour and as many of texture.
const BINS: usize = 32;
type Histogram = [f32; BINS];

/// The weights of colour, texture, size and fill.
#[derive(Clone, Copy)]
pub(super) struct Similarity([f32; 4]);

impl Similarity {
    pub const ALL: Self = Self([1.0; 4]);
    pub const COLORLESS: Self = Self([0.0, 1.0, 1.0, 1.0]);
    pub const SIZE: Self = Self([0.0, 0.0, 1.0, 0.0]);
    pub const FILL: Self = Self([0.0, 0.0, 0.0, 1.0]);
}

/// Each pixel's colour bin, and its texture bin: one of eight directions and four strengths.
pub(super) fn bins(channel: &Raster) -> Vec<[u8; 2]> {
    let (width, mut padded) = (channel.width, vec![0.0; channel.width + 2]);
    let mut bins = vec![[0; 2]; channel.values.len()];
    vectorized!(_ => for (y, out) in (0..).zip(bins.chunks_exact_mut(width)) {
        let row = channel.row(y);
        padded[1..=width].copy_from_slice(row);
        (padded[0], padded[width + 1]) = (row[0], row[width - 1]);
        let around = padded.iter().zip(&padded[2..]).zip(channel.row(y - 1).iter().zip(channel.row(y + 1)));
        for ((out, value), ((left, right), (above, below))) in out.iter_mut().zip(row).zip(around) {
            let (dx, dy) = (right - left, below - above);
            let direction = u8::from(dx < 0.0) + 2 * u8::from(dy < 0.0) + 4 * u8::from(dx.abs() < dy.abs());
            let strength: u8 = [3.0, 10.0, 30.0].map(|least| u8::from(dx.abs() + dy.abs() > least)).iter().sum();
            *out = [simd::nearest(value * (25.0 / 255.0)) as u8, 4 * direction + strength];
        }
    });
    bins
}

#[derive(Clone)]
pub(super) struct Regions {
    sizes: Vec<f32>,
    boxes: Vec<Window>,
    /// For each region and channel, colour and texture. Each sums to one.
    histograms: Vec<[Histogram; 2]>,
    channels: usize,
    neighbours: Vec<Vec<u32>>,
    pixels: f32,
}

fn joined(a: Window, b: Window) -> Window {
    [a[0].min(b[0]), a[1].min(b[1]), a[2].max(b[2]), a[3].max(b[3])]
}

impl Regions {
    pub fn new(Segments { labels, count }: &Segments, width: usize, bins: &[Vec<[u8; 2]>]) -> Self {
        let (mut sizes, mut boxes) = (vec![0.0; *count], vec![[u32::MAX, u32::MAX, 0, 0]; *count]);
        let (mut counts, mut neighbours) =
            (vec![[[0u32; BINS]; 2]; count * bins.len()], vec![Vec::new(); *count]);
        for (y, row) in labels.chunks_exact(width).enumerate() {
            let mut x = 0;
            for run in row.chunk_by(|a, b| a == b) {
                let (label, start) = (run[0], y * width + x);
                let index = label as usize;
                sizes[index] += run.len() as f32;
                boxes[index] =
                    joined(boxes[index], [x, y, x + run.len(), y + 1].map(|edge| edge as u32));
                for ([colors, textures], bins) in counts[index * bins.len()..].iter_mut().zip(bins)
                {
                    for &[color, texture] in &bins[start..start + run.len()] {
                        colors[usize::from(color) % BINS] += 1;
                        textures[usize::from(texture) % BINS] += 1;
                    }
                }
                let above = if y > 0 { &labels[start - width..][..run.len()] } else { &[] };
                for &other in
                    above.chunk_by(|a, b| a == b).map(|run| &run[0]).chain(row.get(x + run.len()))
                {
                    if other != label && !neighbours[index].contains(&other) {
                        neighbours[index].push(other);
                        neighbours[other as usize].push(label);
                    }
                }
                x += run.len();
            }
        }
        let shares = |(index, counts): (usize, &[[u32; BINS]; 2])| {
            counts.map(|counts| counts.map(|count| count as f32 / sizes[index / bins.len()]))
        };
        Self {
            histograms: counts.iter().enumerate().map(shares).collect(),
            sizes,
            boxes,
            channels: bins.len(),
            neighbours,
            pixels: labels.len() as f32,
        }
    }

    /// As bits that sort like the similarity, which is not negative.
    #[inline(always)]
    fn similarity(&self, Similarity(weights): Similarity, [a, b]: [usize; 2]) -> u32 {
        let mut lanes = [0.0; BINS];
        for kind in (0..2).filter(|&kind| weights[kind] > 0.0) {
            for channel in 0..self.channels {
                let [a, b] =
                    [a, b].map(|region| &self.histograms[region * self.channels + channel][kind]);
                for i in 0..BINS {
                    lanes[i] += if a[i] < b[i] { a[i] } else { b[i] };
                }
            }
        }
        for half in [16, 8, 4, 2, 1] {
            for i in 0..half {
                lanes[i] += lanes[i + half];
            }
        }
        let ([left, top, right, bottom], size) =
            (joined(self.boxes[a], self.boxes[b]), self.sizes[a] + self.sizes[b]);
        let empty = ((right - left) * (bottom - top)) as f32 - size;
        (lanes[0] / self.channels as f32
            + weights[2] * (1.0 - size / self.pixels)
            + weights[3] * (1.0 - empty / self.pixels))
            .max(0.0)
            .to_bits()
    }

    /// The box of every region, in the order in which they are formed.
    pub fn merged(&self, similarity: Similarity) -> Vec<Window> {
        let (mut all, mut queue) = (self.clone(), BinaryHeap::new());
        // A region that has been merged names its successor.
        let mut successors: Vec<u32> = (0..self.sizes.len() as u32).collect();
        vectorized!(_ => {
            for (a, neighbours) in (0u32..).zip(&self.neighbours) {
                for &b in neighbours.iter().filter(|&&b| b < a) {
                    queue.push((self.similarity(similarity, [a as usize, b as usize]), a, b));
                }
            }
            while let Some((_, a, b)) = queue.pop() {
                if successors[a as usize] != a || successors[b as usize] != b {
                    continue;
                }
                let (a, b, new) = (a as usize, b as usize, successors.len() as u32);
                successors.push(new);
                (successors[a], successors[b]) = (new, new);
                let size = all.sizes[a] + all.sizes[b];
                for channel in 0..all.channels {
                    let (mut mixed, other) = (all.histograms[a * all.channels + channel], &all.histograms[b * all.channels + channel]);
                    let share = all.sizes[b] / size;
                    mixed.as_flattened_mut().iter_mut().zip(other.as_flattened()).for_each(|(own, other)| *own += share * (other - *own));
                    all.histograms.push(mixed);
                }
                all.sizes.push(size);
                all.boxes.push(joined(all.boxes[a], all.boxes[b]));
                let mut around = std::mem::take(&mut all.neighbours[a]);
                around.append(&mut all.neighbours[b]);
                for other in &mut around {
                    while successors[*other as usize] != *other {
                        *other = successors[*other as usize];
                    }
                }
                around.sort_unstable();
                around.dedup();
                around.retain(|&other| other != new);
                for &other in &around {
                    queue.push((all.similarity(similarity, [new as usize, other as usize]), new, other));
                }
                all.neighbours.push(around);
            }
        });
        all.boxes
    }
}
