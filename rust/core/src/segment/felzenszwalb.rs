//! Graph-based segmentation (Felzenszwalb and Huttenlocher, 2004).
//!
//! Edges between neighbouring pixels are taken by rising colour distance. One joins two segments
//! if it is no longer than either's longest edge plus `scale / size`.

use crate::image::Raster;
use crate::simd::{self, vectorized};

/// Distances are rounded to this many steps a grey level, so that counting sorts them.
const STEPS: f32 = 128.0;
const LONGEST: u16 = 60_000;

/// The edges to each pixel's right, lower left, lower and lower right neighbour, sorted once for
/// any number of scales.
pub struct PixelGraph {
    /// Four times the pixel's index, plus the direction.
    edges: Vec<u32>,
    /// Where the edges of each length end.
    ends: Vec<u32>,
    width: usize,
    pixels: usize,
}

/// A number for each pixel's segment, counted from 0 in reading order.
#[derive(Clone, Debug)]
pub struct Segments {
    /// Row by row.
    pub labels: Vec<u32>,
    /// The number of segments.
    pub count: usize,
}

/// Pixels joined into trees.
struct Forest {
    parents: Vec<u32>,
    /// At a root: its size, and the longest edge that it accepts.
    roots: Vec<(u32, f32)>,
}

impl Forest {
    #[inline(always)]
    fn root(&mut self, mut pixel: u32) -> u32 {
        loop {
            let parent = self.parents[pixel as usize];
            let above = self.parents[parent as usize];
            if above == parent {
                return parent;
            }
            self.parents[pixel as usize] = above;
            pixel = above;
        }
    }

    /// Returns the new root's entry.
    #[inline(always)]
    fn join(&mut self, a: u32, b: u32) -> &mut (u32, f32) {
        let sizes = [a, b].map(|root| self.roots[root as usize].0);
        let (root, child) = if sizes[0] >= sizes[1] { (a, b) } else { (b, a) };
        self.parents[child as usize] = root;
        let entry = &mut self.roots[root as usize];
        entry.0 = sizes[0] + sizes[1];
        entry
    }
}

impl PixelGraph {
    /// `channels` are equally large and already smoothed, with values from 0 to 255.
    ///
    /// # Panics
    /// If there is no channel, or they differ in size. Those of [`Raster::channels`] never do.
    pub fn new(channels: &[Raster]) -> Self {
        let (width, pixels) = (channels[0].width, channels[0].values.len());
        let fits = |one: &Raster| (one.width, one.values.len()) == (width, pixels);
        assert!(channels.iter().all(fits), "the channels must be equally large");
        let missing = LONGEST + 1;
        let (mut lengths, mut squares) = (vec![missing; 4 * pixels], vec![0.0f32; width]);
        vectorized!(_ => for (y, rows) in (0..).zip(lengths.chunks_exact_mut(4 * width)) {
            let directions = if (y as usize) + 1 < pixels / width { 4 } else { 1 };
            for (out, (own, down, other)) in rows.chunks_exact_mut(width).zip([(0, 0, 1), (1, 1, 0), (0, 1, 0), (0, 1, 1)]).take(directions) {
                let squares = &mut squares[..width - own.max(other)];
                squares.fill(0.0);
                for channel in channels {
                    for (sum, (a, b)) in squares.iter_mut().zip(channel.row(y)[own..].iter().zip(&channel.row(y + down)[other..])) {
                        *sum += (a - b) * (a - b);
                    }
                }
                for (out, sum) in out[own..].iter_mut().zip(&*squares) {
                    *out = simd::nearest((sum.sqrt() * STEPS).min(LONGEST.into())) as u16;
                }
            }
        });
        let mut ends = vec![0u32; usize::from(missing) + 1];
        lengths.iter().for_each(|&length| ends[usize::from(length)] += 1);
        ends.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        let mut edges = vec![0; lengths.len()];
        for (row, lengths) in lengths.chunks_exact(width).enumerate() {
            for (edge, &length) in
                ((4 * (row / 4) * width + row % 4) as u32..).step_by(4).zip(lengths)
            {
                let end = &mut ends[usize::from(length)];
                edges[*end as usize] = edge;
                *end += 1;
            }
        }
        ends.pop();
        Self { edges, ends, width, pixels }
    }

    /// Segments under `min_size` pixels are then joined to a neighbour, along the shortest edges.
    pub fn segments(&self, scale: f32, min_size: u32) -> Segments {
        let (width, scale) = (self.width as u32, scale * STEPS);
        let offsets = [1, width - 1, width, width + 1];
        let mut forest = Forest {
            parents: (0..self.pixels as u32).collect(),
            roots: vec![(1, scale); self.pixels],
        };
        let (mut start, mut borders) = (0, Vec::new());
        for (length, &end) in self.ends.iter().enumerate() {
            for &edge in &self.edges[start..end as usize] {
                let (a, b) =
                    (forest.root(edge / 4), forest.root(edge / 4 + offsets[edge as usize % 4]));
                if a == b {
                    continue;
                }
                let (first, second) = (forest.roots[a as usize], forest.roots[b as usize]);
                if length as f32 <= first.1.min(second.1) {
                    let (size, limit) = forest.join(a, b);
                    // Rounding must not stop a large segment at the next step.
                    *limit = length as f32 + (scale / *size as f32).max(1.0);
                } else if first.0.min(second.0) < min_size {
                    borders.push((a, b));
                }
            }
            start = end as usize;
        }
        for (a, b) in borders {
            let (a, b) = (forest.root(a), forest.root(b));
            if a != b && forest.roots[a as usize].0.min(forest.roots[b as usize].0) < min_size {
                forest.join(a, b);
            }
        }
        let (mut labels, mut count) = (vec![u32::MAX; self.pixels], 0);
        for pixel in 0..self.pixels {
            let root = forest.root(pixel as u32) as usize;
            if labels[root] == u32::MAX {
                (labels[root], count) = (count, count + 1);
            }
            labels[pixel] = labels[root];
        }
        Segments { labels, count: count as usize }
    }
}
