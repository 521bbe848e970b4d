//! The quadratic program with a kernel.

use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;

use super::ascent::{improve_block, sweep};
use crate::error::ensure;
use crate::memory::check_array;
use crate::simd::vectorized;
use crate::{Deadline, Result, threads};

const SWEEPS: usize = 2000;
const LANES: usize = 32;

/// Improves `alphas` until the gap is about `tolerance`. `gram` holds each `ψ_i·ψ_j`, and `blocks`
/// each plane's example.
pub fn solve_with_gram(
    gram: &[f64],
    losses: &[f64],
    blocks: &[u32],
    alphas: &mut [f64],
    cap: f64,
    tolerance: f64,
    deadline: &Deadline,
) -> Result<()> {
    let count = losses.len();
    ensure!(
        gram.len() == count * count && blocks.len() == count && alphas.len() == count,
        Argument,
        "the planes' arrays must be equally long"
    );
    let mut order: Vec<_> = (0..count).collect();
    order.sort_by_key(|&plane| blocks[plane]);
    let members: Vec<_> = order.chunk_by(|&a, &b| blocks[a] == blocks[b]).collect();
    let mut gradients = losses.to_vec();
    vectorized!(_ => {
        let shift = |gradients: &mut [f64], plane: usize, step: f64| {
            if step != 0.0 {
                gradients.iter_mut().zip(&gram[plane * count..]).for_each(|(gradient, product)| *gradient -= step * product);
            }
        };
        for (plane, &alpha) in alphas.iter().enumerate() {
            shift(&mut gradients, plane, alpha);
        }
        sweep(members.len(), tolerance, SWEEPS, &mut Pcg64Mcg::seed_from_u64(0), deadline, #[inline(always)] |block| {
            let planes = members[block];
            let (mut own, mut moved): (Vec<_>, Vec<_>) = planes.iter().map(|&plane| (gradients[plane], alphas[plane])).unzip();
            let gap = improve_block(&mut own, &mut moved, cap, |i, j| gram[planes[i] * count + planes[j]]);
            for (&plane, alpha) in planes.iter().zip(moved) {
                shift(&mut gradients, plane, alpha - alphas[plane]);
                alphas[plane] = alpha;
            }
            gap
        });
    });
    Ok(())
}

/// For each row of `first`, the sum of its minima with each row of `second`.
pub fn intersection_kernel(first: &[f32], second: &[f32], width: usize) -> Result<Vec<f32>> {
    ensure!(
        width > 0 && first.len().is_multiple_of(width) && second.len().is_multiple_of(width),
        Argument,
        "the rows must be equally long"
    );
    let columns = second.len() / width;
    check_array::<f32>(&[first.len() / width, columns], "the kernel matrix", "use fewer rows")?;
    let mut sums = vec![0.0; first.len() / width * columns];
    // A few rows stay in cache while the others stream past.
    threads::map(
        first.chunks(8 * width).zip(sums.chunks_mut(8 * columns.max(1))),
        |(rows, sums)| {
            vectorized!(_ => for (column, b) in second.chunks_exact(width).enumerate() {
                for (row, a) in rows.chunks_exact(width).enumerate() {
                    let (mut lanes, (a, a_rest), (b, b_rest)) = ([0.0; LANES], a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
                    for (a, b) in a.iter().zip(b) {
                        for i in 0..LANES {
                            lanes[i] += if a[i] < b[i] { a[i] } else { b[i] };
                        }
                    }
                    sums[row * columns + column] = a_rest.iter().zip(b_rest).map(|(a, b)| a.min(*b)).chain(lanes).sum();
                }
            })
        },
    );
    Ok(sums)
}
