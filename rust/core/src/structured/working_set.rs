//! The quadratic program with explicit features.

use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;

use super::Vector;
use super::ascent::{block_gap, improve_block, sweep};
use crate::error::ensure;
use crate::memory::check_array;
use crate::simd::vectorized;
use crate::{Deadline, Result};

struct Plane {
    loss: f64,
    features: Vector,
    /// Its products with the block's planes.
    products: Vec<f64>,
    /// Calls of `prune` since it was last of use.
    idle: u32,
}

#[derive(Default)]
struct Block {
    planes: Vec<Plane>,
    alphas: Vec<f64>,
}

impl Block {
    #[inline(always)]
    fn gradients(&self, weights: &[f64], out: &mut Vec<f64>) {
        out.clear();
        for plane in &self.planes {
            out.push(plane.loss - plane.features.dot(weights));
        }
    }
}

/// Planes and their multipliers, which carry over from one solution to the next.
pub struct WorkingSet {
    blocks: Vec<Block>,
    cap: f64,
    weights: Vec<f64>,
    /// Weights that may not be negative, with what they would be otherwise.
    clipped: Vec<(usize, f64)>,
    /// All zero between calls.
    scratch: Vec<f64>,
    random: Pcg64Mcg,
}

impl WorkingSet {
    /// An empty set. `cap` is `C`, and `nonnegative` lists the weights that may not fall below zero.
    pub fn new(dimensions: usize, cap: f64, nonnegative: &[usize], seed: u64) -> Result<Self> {
        ensure!(cap > 0.0 && cap.is_finite(), Argument, "C must be positive and finite, not {cap}");
        ensure!(
            nonnegative.iter().all(|&index| index < dimensions),
            Argument,
            "nonnegative must hold indices below {dimensions}"
        );
        check_array::<[f64; 2]>(&[dimensions], "the weights", "use fewer dimensions")?;
        let (weights, clipped) =
            (vec![0.0; dimensions], nonnegative.iter().map(|&index| (index, 0.0)).collect());
        Ok(Self {
            blocks: Vec::new(),
            cap,
            scratch: weights.clone(),
            weights,
            clipped,
            random: Pcg64Mcg::seed_from_u64(seed),
        })
    }

    /// The current `w`.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// A lower bound on the objective.
    pub fn dual(&self) -> f64 {
        let planes = self.blocks.iter().flat_map(|block| block.planes.iter().zip(&block.alphas));
        planes.map(|(plane, alpha)| plane.loss * alpha).sum::<f64>()
            - self.weights.iter().map(|weight| weight * weight).sum::<f64>() / 2.0
    }

    /// Changes `C`. Multipliers are scaled down if they have to be.
    pub fn set_cap(&mut self, cap: f64) {
        let factor = (cap / self.cap).min(1.0);
        let alphas = self.blocks.iter_mut().flat_map(|block| &mut block.alphas);
        alphas
            .chain(&mut self.weights)
            .chain(self.clipped.iter_mut().map(|(_, free)| free))
            .for_each(|value| *value *= factor);
        self.cap = cap;
    }

    /// Keeps a plane if it is violated more than those that its block has. Returns `Δ - w·ψ` and
    /// the block's share of the duality gap, with the plane. Number the blocks from 0 without gaps,
    /// as each takes memory.
    ///
    /// # Panics
    /// If `features` was made for more dimensions than this set has.
    pub fn add(&mut self, block: usize, loss: f64, features: Vector) -> (f64, f64) {
        if block >= self.blocks.len() {
            self.blocks.resize_with(block + 1, Block::default);
        }
        let (block, mut gradients) = (&mut self.blocks[block], Vec::new());
        vectorized!(_ => {
            block.gradients(&self.weights, &mut gradients);
            let violation = loss - features.dot(&self.weights);
            if violation > gradients.iter().copied().fold(0.0, f64::max) {
                features.add_to(&mut self.scratch, 1.0);
                let mut products = Vec::new();
                for plane in &mut block.planes {
                    products.push(plane.features.dot(&self.scratch));
                    plane.products.extend(products.last());
                }
                products.push(features.dot(&self.scratch));
                features.add_to(&mut self.scratch, -1.0);
                block.planes.push(Plane { loss, features, products, idle: 0 });
                block.alphas.push(0.0);
                gradients.push(violation);
            }
            (violation, block_gap(&gradients, &block.alphas, self.cap))
        })
    }

    /// Raises the dual until the gap of these planes is about `tolerance`, or for `sweeps` sweeps.
    pub fn solve(&mut self, tolerance: f64, sweeps: usize, deadline: &Deadline) -> f64 {
        let Self { blocks, cap, weights, clipped, random, .. } = self;
        let (mut gradients, mut before) = (Vec::new(), Vec::new());
        vectorized!(_ => sweep(blocks.len(), tolerance, sweeps, random, deadline, #[inline(always)] |index| {
            let block = &mut blocks[index];
            block.gradients(weights, &mut gradients);
            before.clone_from(&block.alphas);
            // Clipping only lowers the curvature, so the steps still gain.
            let gap = improve_block(&mut gradients, &mut block.alphas, *cap, |i, j| block.planes[i].products[j]);
            clipped.iter().for_each(|&(index, free)| weights[index] = free);
            for ((plane, now), before) in block.planes.iter().zip(&block.alphas).zip(&before) {
                if now != before {
                    plane.features.add_to(weights, now - before);
                }
            }
            clipped.iter_mut().for_each(|(index, free)| (*free, weights[*index]) = (weights[*index], weights[*index].max(0.0)));
            gap
        }))
    }

    /// Drops the planes that have been of no use for more than `patience` calls.
    pub fn prune(&mut self, patience: u32) {
        fn retain<T>(values: &mut Vec<T>, kept: &[bool]) {
            let mut kept = kept.iter();
            values.retain(|_| kept.next() == Some(&true));
        }
        for Block { planes, alphas } in &mut self.blocks {
            for (plane, &alpha) in planes.iter_mut().zip(&*alphas) {
                plane.idle = if alpha > 0.0 { 0 } else { plane.idle + 1 };
            }
            let kept: Vec<_> = planes.iter().map(|plane| plane.idle <= patience).collect();
            retain(planes, &kept);
            retain(alphas, &kept);
            planes.iter_mut().for_each(|plane| retain(&mut plane.products, &kept));
        }
    }

    /// For use as a cache of planes: takes over `weights`, and sums the loss and features of each
    /// block's most violated plane. Only for a set that is never solved.
    pub fn joint_plane(&mut self, weights: &[f64]) -> Result<(f64, Vec<f64>)> {
        ensure!(
            weights.len() == self.weights.len(),
            Argument,
            "there must be {} weights",
            self.weights.len()
        );
        self.weights.copy_from_slice(weights);
        let (mut loss, mut features, mut gradients) = (0.0, vec![0.0; weights.len()], Vec::new());
        vectorized!(_ => for block in &mut self.blocks {
            block.gradients(weights, &mut gradients);
            let violated = block.planes.iter_mut().zip(&gradients).filter(|(_, gradient)| **gradient > 0.0);
            if let Some((plane, _)) = violated.max_by(|a, b| a.1.total_cmp(b.1)) {
                plane.features.add_to(&mut features, 1.0);
                (loss, plane.idle) = (loss + plane.loss, 0);
            }
        });
        Ok((loss, features))
    }
}
