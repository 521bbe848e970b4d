//! Salient regions (Kadir and Brady, 2001): discs at whose radius the entropy of the grey levels
//! peaks, weighted by how fast their histogram changes with the radius.

use fearless_simd::prelude::*;

use super::{Region, thin};
use crate::image::{Channels, ImageView};
use crate::simd::vectorized;
use crate::threads;

const BINS: usize = 16;
const SMALLEST: usize = 3;
const LARGEST: usize = 33;
const RADII: usize = LARGEST - SMALLEST + 1;
const LEAST_CHANGE: f32 = 0.5;
/// Adjacent pixels that are measured at once.
const RUN: usize = 64;

struct Discs {
    /// Each pixel's bin, with room for a run after the last.
    bins: Vec<u8>,
    width: usize,
    /// What each radius adds, as offsets from the top left of the largest disc's square.
    rings: Vec<Vec<usize>>,
    /// `n log2(n)` for every count.
    information: Vec<f32>,
}

impl Discs {
    /// Adds the peaks of the run of pixels that starts at (x, y).
    #[inline(always)]
    fn measure<S: Simd>(&self, simd: S, [x, y]: [usize; 2], out: &mut Vec<Region>) {
        let (len, pixels) = (S::u8s::LEN, &self.bins[(y - LARGEST) * self.width + x - LARGEST..]);
        let (mut counts, mut area) = ([[0u16; RUN]; BINS], 0.0f32);
        let (mut entropies, mut changes) = ([[0.0f32; RUN]; RADII], [[0.0f32; RUN]; RADII]);
        for (index, ring) in self.rings.iter().enumerate() {
            let mut added = [[0u8; RUN]; BINS];
            for lane in (0..RUN).step_by(len) {
                let mut sums = [S::u8s::splat(simd, 0); BINS];
                for &offset in ring {
                    let bins = S::u8s::from_slice(simd, &pixels[offset + lane..][..len]);
                    for (bin, sum) in (0u8..).zip(&mut sums) {
                        *sum = bins.simd_eq(bin).select(*sum + 1, *sum);
                    }
                }
                for (sum, added) in sums.iter().zip(&mut added) {
                    sum.store_slice(&mut added[lane..lane + len]);
                }
            }
            let (before, radius) = (1.0 / area.max(1.0), (index + SMALLEST) as f32);
            area += ring.len() as f32;
            let (share, entropy, change) = (1.0 / area, &mut entropies[index], &mut changes[index]);
            for (counts, added) in counts.iter_mut().zip(&added) {
                for i in 0..RUN {
                    let old = f32::from(counts[i]);
                    counts[i] += u16::from(added[i]);
                    change[i] += (f32::from(counts[i]) * share - old * before).abs();
                }
                if counts.iter().fold(0, |any, count| any | count) != 0 {
                    entropy
                        .iter_mut()
                        .zip(&*counts)
                        .for_each(|(sum, &count)| *sum += self.information[usize::from(count)]);
                }
            }
            let (whole, weight) =
                (self.information[area as usize], radius * radius / (2.0 * radius - 1.0));
            for i in 0..RUN {
                (entropy[i], change[i]) = ((whole - entropy[i]) * share, change[i] * weight);
            }
        }
        // The smallest disc has none inside it, so it has no change to be averaged.
        for index in 2..RADII - 1 {
            for i in 0..RUN.min(self.width - LARGEST - x) {
                let (entropy, change) = (
                    entropies[index][i],
                    (changes[index - 1][i] + changes[index][i] + changes[index + 1][i]) / 3.0,
                );
                if (entropy > entropies[index - 1][i])
                    & (entropy > entropies[index + 1][i])
                    & (change > LEAST_CHANGE)
                {
                    out.push(Region {
                        centre: [(x + i) as f32, y as f32],
                        radius: (index + SMALLEST) as f32,
                        score: entropy * change,
                    });
                }
            }
        }
    }
}

/// Best first, without centres that lie in a better region. A border of 33 pixels is skipped.
pub fn kadir_brady(image: ImageView) -> Vec<Region> {
    let (luma, width, height) = (Channels::new(image, false).luma, image.width(), image.height());
    let mut bins: Vec<u8> =
        (0..height).flat_map(|y| luma.row(y)).map(|value| value / (256 / BINS) as u8).collect();
    bins.extend([0; RUN]);
    let mut rings = vec![Vec::new(); RADII];
    for (x, y) in (0..=2 * LARGEST).flat_map(|y| (0..=2 * LARGEST).map(move |x| (x, y))) {
        let squared = x.abs_diff(LARGEST).pow(2) + y.abs_diff(LARGEST).pow(2);
        if let Some(index) = (SMALLEST..=LARGEST).position(|radius| squared <= radius * radius) {
            rings[index].push(y * width + x);
        }
    }
    let most: usize = rings.iter().map(Vec::len).sum();
    let information =
        (0..=most).map(|count| (count as f64 * (count.max(1) as f64).log2()) as f32).collect();
    let discs = Discs { bins, width, rings, information };
    let rows = threads::map(LARGEST..height.saturating_sub(LARGEST), |y| {
        let mut regions = Vec::new();
        vectorized!(simd => for x in (LARGEST..width.saturating_sub(LARGEST)).step_by(RUN) {
            discs.measure(simd, [x, y], &mut regions);
        });
        regions
    });
    let covers = |kept: &Region, other: &Region| {
        (0..2).map(|i| (kept.centre[i] - other.centre[i]).powi(2)).sum::<f32>()
            <= kept.radius * kept.radius
    };
    thin(rows.concat(), [width, height], |region| region.radius, covers)
}
