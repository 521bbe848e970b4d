//! The exact baseline for plain sums: Kadane's scan of every pair of rows, in vector code.
//!
//! Reads maps from stdin, each as its width, its height and its weights in native `f64`. For each
//! it prints the best sum and the seconds that the scan took, tables included.

use std::io::Read;
use std::time::Instant;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

/// Bottom edges in one block of the table, and top edges that are scanned with them at once.
const BLOCK: usize = 8;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Edges([f64; BLOCK]);

#[inline(always)]
fn best_sum<S: Simd>(simd: S, weights: &[f64], width: usize, table: &mut Vec<Edges>) -> f64 {
    let mut sums = vec![0.0; width];
    let blocks = weights.len() / width / BLOCK + 1;
    table.resize(blocks * width, Edges([0.0; BLOCK]));
    let mut rows = weights.chunks_exact(width);
    for block in table.chunks_exact_mut(width) {
        for edge in 0..BLOCK {
            block.iter_mut().zip(&sums).for_each(|(edges, sum)| edges.0[edge] = *sum);
            sums.iter_mut()
                .zip(rows.next().unwrap_or(&[]))
                .for_each(|(sum, weight)| *sum += weight);
        }
    }
    let (len, zero) = (S::f64s::LEN, S::f64s::splat(simd, 0.0));
    let mut best = 0.0;
    for (top, tops) in table.chunks_exact(width).enumerate() {
        for (bottom, bottoms) in table.chunks_exact(width).enumerate().skip(top) {
            for lane in (0..BLOCK).step_by(len) {
                let (mut runs, mut peaks) = ([zero; BLOCK], [zero; BLOCK]);
                for (above, below) in tops.iter().zip(bottoms) {
                    let below = S::f64s::from_slice(simd, &below.0[lane..][..len]);
                    for i in 0..BLOCK {
                        runs[i] = runs[i].max(zero) + (below - above.0[i]);
                        peaks[i] = peaks[i].max(runs[i]);
                    }
                }
                for (i, peaks) in peaks.iter().enumerate() {
                    let upright = if top == bottom { (i + 1).saturating_sub(lane) } else { 0 };
                    best = peaks.as_slice().iter().skip(upright).fold(best, |a, &b| f64::max(a, b));
                }
            }
        }
    }
    best
}

fn read(count: usize) -> std::io::Result<Vec<f64>> {
    let mut bytes = vec![0; 8 * count];
    std::io::stdin().read_exact(&mut bytes)?;
    Ok(bytes.as_chunks().0.iter().copied().map(f64::from_ne_bytes).collect())
}

fn main() -> std::io::Result<()> {
    let mut table = Vec::new();
    while let Ok(size) = read(2) {
        let weights = read((size[0] * size[1]) as usize)?;
        let (mut sum, mut seconds, begun) = (0.0, f64::INFINITY, Instant::now());
        while begun.elapsed().as_secs_f64() < 0.03 {
            let start = Instant::now();
            sum = dispatch!(Level::new(), simd => best_sum(simd, &weights, size[0] as usize, &mut table));
            seconds = seconds.min(start.elapsed().as_secs_f64());
        }
        println!("{sum} {seconds}");
    }
    Ok(())
}
