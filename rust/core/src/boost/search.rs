//! Finds the fern that best separates two sets of patches.
//!
//! The caller draws samples by boosting weight, so here they all count once. Each candidate test
//! is evaluated once, to one bit a sample. The tests of the fern are then picked greedily to
//! minimise real AdaBoost's `Z = sum over leaves of sqrt(positives * negatives)`, which needs only
//! population counts. Later rounds do the same among variations of the best candidates.

use fearless_simd::prelude::*;

use super::candidates::{Proposer, planes_of};
use super::fern::PlacedTest;
use super::{Batch, Fern, LANES, LEAVES, TESTS, Test, Window, kernel};
use crate::error::ensure;
use crate::image::planes::Family;
use crate::memory::check_array;
use crate::simd::vectorized;
use crate::{Result, threads};

const MAX_CANDIDATES: usize = 1 << 16;
/// Candidates whose counts fit the first-level cache together.
const JOB_CANDIDATES: usize = 128;
/// How many runners-up for each test of the fern are varied in the next round.
const PARENTS: usize = 8;
/// A round of variations has this many times fewer candidates than the first round.
const VARIATION_DIVISOR: usize = 4;

/// Some of the patches of one class; `rows` may repeat.
#[derive(Clone, Copy)]
pub struct Draw<'a> {
    /// End to end, as [`Window::patches`] makes them.
    pub patches: &'a [u8],
    /// The indices of the patches that were drawn.
    pub rows: &'a [usize],
}

/// Settings of the search for one fern.
#[derive(Clone, Copy)]
pub struct Search<'a> {
    /// The shape of the patches.
    pub window: Window,
    /// The planes that tests may read.
    pub families: &'a [Family],
    /// Random tests to try.
    pub candidates: usize,
    /// Rounds of variations of the best ones.
    pub refinements: usize,
    /// Fixes the candidates.
    pub seed: u64,
}

/// Up to [`LANES`] samples of one class.
struct Block<'a> {
    class: usize,
    samples: Draw<'a>,
}

impl<'a> Draw<'a> {
    fn iter(self, window: Window) -> impl Iterator<Item = &'a [u8]> + Clone {
        let len = window.patch_len();
        self.rows.iter().map(move |row| &self.patches[row * len..][..len])
    }
}

impl Search<'_> {
    /// The fern, of those tried, whose leaves separate the two draws best.
    pub fn best_fern(&self, positives: Draw, negatives: Draw) -> Result<Fern> {
        self.check([positives, negatives])?;
        let blocks: Vec<_> = [positives, negatives]
            .into_iter()
            .enumerate()
            .flat_map(|(class, draw)| {
                draw.rows
                    .chunks(LANES)
                    .map(move |rows| Block { class, samples: Draw { rows, ..draw } })
            })
            .collect();
        let spread = |draw: Draw<'_>| draw.rows.len().div_ceil(LANES / 2);
        let examples = positives.iter(self.window).step_by(spread(positives));
        let examples =
            examples.chain(negatives.iter(self.window).step_by(spread(negatives))).cycle();
        let (mut batch, set) = (Batch::default(), planes_of(self.families));
        let examples = vectorized!(simd => batch.load(simd, self.window, examples, set).to_vec());
        let mut proposer = Proposer::new(self.window, self.families, &examples, self.seed);

        let mut tests: Vec<_> = (0..self.candidates).map(|_| proposer.fresh()).collect();
        let mut best = (f32::INFINITY, Fern::default());
        for _ in 0..=self.refinements {
            let (z, ranked) = choose(&blocks, &self.outcomes(&blocks, &tests), tests.len());
            if z < best.0 {
                best = (z, Fern(std::array::from_fn(|depth| tests[ranked[depth][0]])));
            }
            tests = ranked.iter().flatten().map(|&index| tests[index]).collect();
            let parents = tests.len();
            for index in 0..self.candidates / VARIATION_DIVISOR {
                tests.push(proposer.variation(tests[index % parents]));
            }
        }
        Ok(best.1)
    }

    fn check(&self, draws: [Draw; 2]) -> Result<()> {
        ensure!(!self.families.is_empty(), Argument, "at least one family of planes is needed");
        ensure!(
            self.window.color() || !self.families.contains(&Family::Chroma),
            Argument,
            "chroma planes need colour windows"
        );
        ensure!(
            (1..=MAX_CANDIDATES).contains(&self.candidates),
            Argument,
            "candidates must be from 1 to {MAX_CANDIDATES}"
        );
        for draw in draws {
            let count = self.window.count_patches(draw.patches)?;
            ensure!(!draw.rows.is_empty(), Argument, "both classes need samples");
            ensure!(
                draw.rows.iter().all(|&row| row < count),
                Argument,
                "a row is past the last patch"
            );
        }
        let blocks = draws.iter().map(|draw| draw.rows.len().div_ceil(LANES)).sum();
        check_array::<u64>(
            &[blocks, self.candidates],
            "the search",
            "draw fewer samples or candidates",
        )
    }

    /// For each block and test, one bit a sample.
    fn outcomes(&self, blocks: &[Block], tests: &[Test]) -> Vec<u64> {
        let (grid, set) = (self.window.batch_grid(), planes_of(self.families));
        let placed: Vec<_> = tests.iter().map(|test| test.place(grid)).collect();
        let mut outcomes = vec![0; blocks.len() * tests.len()];
        threads::share(blocks.iter().zip(outcomes.chunks_exact_mut(tests.len())), |jobs| {
            let mut batch = Batch::default();
            vectorized!(simd => for (block, out) in jobs {
                let planes = batch.load(simd, self.window, block.samples.iter(self.window), set);
                for (bits, test) in out.iter_mut().zip(&placed) {
                    *bits = outcome_bits(simd, planes, test);
                }
            })
        });
        outcomes
    }
}

#[inline(always)]
fn outcome_bits<S: Simd>(simd: S, planes: &[u8], test: &PlacedTest) -> u64 {
    let mut bits = 0;
    for first in (0..LANES).step_by(S::u8s::LEN) {
        bits |= kernel::passes(simd, &planes[first..], test).to_bitmask() << first;
    }
    bits
}

/// The final Z and, for each test of the fern, the best candidates in order.
fn choose(blocks: &[Block], outcomes: &[u64], count: usize) -> (f32, Vec<Vec<usize>>) {
    let mut members: Vec<[u64; LEAVES]> = vec![[0; LEAVES]; blocks.len()];
    for (members, block) in members.iter_mut().zip(blocks) {
        members[0] = u64::MAX >> (LANES - block.samples.rows.len());
    }
    let (mut z, mut ranked) = (0.0, Vec::new());
    for depth in 0..TESTS {
        let leaves = 1 << depth;
        let parts = threads::map((0..count).step_by(JOB_CANDIDATES), |first| {
            let range = first..count.min(first + JOB_CANDIDATES);
            let rows = outcomes.chunks_exact(count).map(|row| &row[range.clone()]);
            vectorized!(_ => split_costs(blocks, rows, &members, leaves))
        });
        let costs = parts.as_flattened();
        let by_cost = |a: &usize, b: &usize| costs[*a].total_cmp(&costs[*b]).then(a.cmp(b));
        let mut order: Vec<_> = (0..count).collect();
        order.select_nth_unstable_by(PARENTS.min(count) - 1, by_cost);
        order.truncate(PARENTS);
        order.sort_by(by_cost);
        for (members, row) in members.iter_mut().zip(outcomes.chunks_exact(count)) {
            for leaf in 0..leaves {
                members[leaves + leaf] = members[leaf] & row[order[0]];
                members[leaf] &= !row[order[0]];
            }
        }
        z = costs[order[0]];
        ranked.push(order);
    }
    (z, ranked)
}

/// Z after splitting every one of the present leaves by each candidate.
#[inline(always)]
fn split_costs<'a>(
    blocks: &[Block],
    outcomes: impl Iterator<Item = &'a [u64]>,
    members: &[[u64; LEAVES]],
    leaves: usize,
) -> [f32; JOB_CANDIDATES] {
    let mut passed = [[[0u64; JOB_CANDIDATES]; 2]; LEAVES / 2];
    let mut totals = [[0; 2]; LEAVES / 2];
    for ((block, row), members) in blocks.iter().zip(outcomes).zip(members) {
        for leaf in 0..leaves {
            totals[leaf][block.class] += members[leaf].count_ones();
            for (count, bits) in passed[leaf][block.class].iter_mut().zip(row) {
                *count += u64::from((bits & members[leaf]).count_ones());
            }
        }
    }
    // Half a sample of each class in every leaf stops small pure leaves from looking free.
    let cost = |positives: u32, negatives: u32| {
        ((positives as f32 + 0.5) * (negatives as f32 + 0.5)).sqrt()
    };
    let mut costs = [0.0; JOB_CANDIDATES];
    for ([positives, negatives], totals) in passed.iter().zip(totals).take(leaves) {
        for ((z, &p), &n) in costs.iter_mut().zip(positives).zip(negatives) {
            *z += cost(p as u32, n as u32) + cost(totals[0] - p as u32, totals[1] - n as u32);
        }
    }
    costs
}
