//! Block-coordinate ascent on the dual, whatever form `w` has.

use rand::seq::SliceRandom;
use rand_pcg::Pcg64Mcg;

use crate::Deadline;

/// A block is improved until its gap has shrunk by this factor, or for so many steps a plane.
const SHRINK: f64 = 0.01;
const STEPS_A_PLANE: usize = 100;
/// Sweeps over the blocks that are still moving, between two over all of them.
const NARROW_SWEEPS: usize = 10;

/// One block's share of the duality gap. A gradient is `Δ - w·ψ`.
pub(super) fn block_gap(gradients: &[f64], alphas: &[f64], cap: f64) -> f64 {
    let used: f64 = gradients.iter().zip(alphas).map(|(gradient, alpha)| gradient * alpha).sum();
    cap * gradients.iter().copied().fold(0.0, f64::max) - used
}

/// Moves weight between pairs of a block's planes, or to and from what the cap leaves unused.
/// `product(i, j)` is `ψ_i·ψ_j`. Returns the block's gap before that.
#[inline(always)]
pub(super) fn improve_block(
    gradients: &mut [f64],
    alphas: &mut [f64],
    cap: f64,
    product: impl Fn(usize, usize) -> f64,
) -> f64 {
    let (before, count) = (block_gap(gradients, alphas, cap), alphas.len());
    // What is unused acts as one more plane, with no loss and no features.
    let product = |i: usize, j: usize| if i.max(j) < count { product(i, j) } else { 0.0 };
    let mut unused = (cap - alphas.iter().sum::<f64>()).max(0.0);
    for _ in 0..STEPS_A_PLANE * count {
        if block_gap(gradients, alphas, cap) <= (SHRINK * before).max(0.0) {
            break;
        }
        let gradient = |i: usize| gradients.get(i).copied().unwrap_or(0.0);
        let to = (0..=count).max_by(|&a, &b| gradient(a).total_cmp(&gradient(b))).unwrap_or(count);
        let (mut from, mut step, mut best) = (to, 0.0, 0.0);
        for (i, &alpha) in
            alphas.iter().chain([&unused]).enumerate().filter(|(_, alpha)| **alpha > 0.0)
        {
            let slope = gradient(to) - gradient(i);
            let curvature =
                (product(to, to) - 2.0 * product(to, i) + product(i, i)).max(f64::MIN_POSITIVE);
            let length = (slope / curvature).min(alpha);
            let gain = length * (slope - length * curvature / 2.0);
            if gain > best {
                (from, step, best) = (i, length, gain);
            }
        }
        if from == to {
            break;
        }
        *alphas.get_mut(from).unwrap_or(&mut unused) -= step;
        *alphas.get_mut(to).unwrap_or(&mut unused) += step;
        for (i, gradient) in gradients.iter_mut().enumerate() {
            *gradient -= step * (product(to, i) - product(from, i));
        }
    }
    before
}

/// Calls `visit` on blocks in random order until the gaps that it returns sum to at most
/// `tolerance`, or it has done the work of `sweeps` sweeps. Returns the last such sum.
#[inline(always)]
pub(super) fn sweep(
    blocks: usize,
    tolerance: f64,
    sweeps: usize,
    random: &mut Pcg64Mcg,
    deadline: &Deadline,
    mut visit: impl FnMut(usize) -> f64,
) -> f64 {
    let (mut visits, mut total) = (0, 0.0);
    while visits < sweeps.saturating_mul(blocks) && !deadline.has_passed() {
        let mut moving: Vec<usize> = (0..blocks).collect();
        for round in 0..=NARROW_SWEEPS {
            moving.shuffle(random);
            visits += moving.len();
            let (mut sum, mut kept) = (0.0, 0);
            for i in 0..moving.len() {
                let gap = visit(moving[i]);
                sum += gap;
                moving[kept] = moving[i];
                kept += usize::from(gap > 0.01 * tolerance / blocks as f64);
            }
            moving.truncate(kept);
            total = if round == 0 { sum } else { total };
            if sum <= tolerance {
                break;
            }
        }
        if total <= tolerance {
            break;
        }
    }
    total
}
