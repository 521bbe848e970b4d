//! On-line boosting. Each stage selects among a few ferns, whose leaves hold fading histograms of
//! the boosting weights of the target and its surroundings.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::view::View;
use crate::boost::{Fern, LEAVES, Probe, Test};
use crate::image::planes::REACH;
use crate::simd::vectorized;

const STAGES: usize = 192;
const CANDIDATES: usize = 2;
/// A new fern is not selected before it has seen this many frames.
const APPRENTICESHIP: u32 = 25;
/// The share of tests that compare edge strength.
const GRADIENT_SHARE: f32 = 0.35;
/// A place is the mean of this many draws.
const CENTRAL_DRAWS: i32 = 3;
/// The share of a histogram that each frame replaces.
const FADING: f32 = 0.03;
const SMOOTHING: f32 = 0.015;
const SHRINKAGE: f32 = 0.07;
/// Outputs for each unit of half a log ratio.
const UNITS: f32 = 24.0;
/// Wald's log A, for a miss rate of 1%.
const EVIDENCE: f32 = 4.6;

/// Windows of a view, and the weight that each starts with: positive for the target.
pub(super) struct Samples<'a> {
    pub view: &'a View,
    pub lanes: Vec<usize>,
    pub weights: Vec<f32>,
}

struct Candidate {
    fern: Fern,
    /// Surroundings, then target.
    masses: [[f32; LEAVES]; 2],
    frames: u32,
}

impl Candidate {
    fn new(window: [usize; 2], random: &mut Pcg64Mcg) -> Self {
        let test = |_| {
            let kind = if random.random::<f32>() < GRADIENT_SHARE {
                [12..16, 16..20]
            } else {
                [7..8, 7..11]
            }[random.random_range(0..2)]
            .clone();
            let mut probe = |near: Option<Probe>| {
                let plane = random.random_range(kind.clone());
                let [x, y] = [0, 1].map(|i| {
                    let last = (window[i] - REACH[usize::from(plane)][i] - 1) as i32;
                    // The middle of a box is surer to be the target than its edges.
                    let draws = CENTRAL_DRAWS;
                    let central = ((0..draws).map(|_| random.random_range(0..=last)).sum::<i32>()
                        + random.random_range(0..draws))
                        / draws;
                    near.map_or(central, |near| {
                        (i32::from([near.x, near.y][i]) + random.random_range(-3..=3))
                            .clamp(0, last)
                    }) as u8
                });
                Probe { plane, x, y }
            };
            let a = probe(None);
            Test { a, b: probe(Some(a)), threshold: 1 }
        };
        Self { fern: Fern([0; 4].map(test)), masses: [[0.0; LEAVES]; 2], frames: 0 }
    }

    /// Real AdaBoost's Z, halved.
    fn confusion(&self) -> f32 {
        self.masses[0].iter().zip(&self.masses[1]).map(|(a, b)| (a * b).sqrt()).sum()
    }
}

pub(super) struct Learner {
    selectors: Vec<[Candidate; CANDIDATES]>,
    /// What the selectors have chosen, with Wald's thresholds.
    pub ferns: Vec<Fern>,
    pub outputs: Vec<[i8; LEAVES]>,
    pub reject: Vec<i16>,
    /// The final scores of the surroundings, on average, and of the target that was just learnt.
    pub extremes: [f32; 2],
    window: [usize; 2],
    frames: u32,
    pub random: Pcg64Mcg,
}

impl Learner {
    pub fn new(window: [usize; 2], seed: u64) -> Self {
        let mut random = Pcg64Mcg::seed_from_u64(seed);
        let selectors = (0..STAGES)
            .map(|_| std::array::from_fn(|_| Candidate::new(window, &mut random)))
            .collect();
        let (ferns, outputs, reject) =
            (vec![Fern::default(); STAGES], vec![[0; LEAVES]; STAGES], vec![i16::MIN; STAGES]);
        Self { selectors, ferns, outputs, reject, extremes: [0.0; 2], window, frames: 0, random }
    }

    /// The first sample is the target itself.
    /// `usual` is the share of the way from the surroundings' score to the target's own that the
    /// target reaches in a new frame.
    pub fn learn(&mut self, sets: &[Samples], usual: f32) {
        let signed = || sets.iter().flat_map(|set| &set.weights);
        let classes: Vec<usize> = signed().map(|&weight| usize::from(weight > 0.0)).collect();
        let mut weights: Vec<f32> = signed().map(|weight| weight.abs()).collect();
        let (mut scores, mut scratch) = (vec![0.0f32; weights.len()], Vec::new());
        let mut leaves = [const { Vec::new() }; CANDIDATES];

        self.frames = self.frames.saturating_add(1);
        vectorized!(simd => for (stage, selector) in self.selectors.iter_mut().enumerate() {
            for (candidate, leaves) in selector.iter_mut().zip(&mut leaves) {
                leaves.clear();
                for set in sets {
                    set.view.leaves(simd, &candidate.fern, &set.lanes, &mut scratch, leaves);
                }
                let mut seen = [[0.0; LEAVES]; 2];
                for ((&leaf, &class), weight) in leaves.iter().zip(&classes).zip(&weights) {
                    seen[class % 2][usize::from(leaf) % LEAVES] += weight;
                }
                candidate.frames = candidate.frames.saturating_add(1);
                let rate = (1.0 / candidate.frames as f32).max(FADING);
                for (masses, seen) in candidate.masses.iter_mut().zip(seen) {
                    let share = 1.0 / seen.iter().sum::<f32>();
                    masses.iter_mut().zip(seen).for_each(|(mass, seen)| *mass += rate * (seen * share - *mass));
                }
            }
            let merit = |i: usize| (selector[i].frames < APPRENTICESHIP.min(self.frames), selector[i].confusion().to_bits());
            let best = (0..CANDIDATES).min_by_key(|&i| merit(i)).unwrap_or(0);
            let Candidate { fern, masses: [others, own], .. } = selector[best];
            let halves: [f32; LEAVES] = std::array::from_fn(|leaf| ((own[leaf] + SMOOTHING) / (others[leaf] + SMOOTHING)).ln() / 2.0);
            (self.ferns[stage], self.outputs[stage]) = (fern, halves.map(|half| (half * UNITS).round() as i8));

            let growth = halves.map(|half| (SHRINKAGE * half).exp());
            let (factors, mut moments) = ([growth, growth.map(f32::recip)], [0.0f32; 3]);
            for (((&leaf, &class), weight), score) in leaves[best].iter().zip(&classes).zip(&mut weights).zip(&mut scores) {
                *weight *= factors[class % 2][usize::from(leaf) % LEAVES];
                *score += f32::from(self.outputs[stage][usize::from(leaf) % LEAVES]);
            }
            for (_, score) in classes.iter().zip(&scores).step_by(3).filter(|(class, _)| **class == 0) {
                moments = [moments[0] + 1.0, moments[1] + score, moments[2] + score * score];
            }
            // Two Gaussians of one variance give Wald's test a single threshold.
            let [count, sum, squares] = moments;
            let (mean, variance) = (sum / count, squares / count - (sum / count).powi(2));
            let distance = (usual * (scores[0] - mean)).max(1.0);
            self.reject[stage] = (mean + distance / 2.0 - EVIDENCE * variance / distance) as i16;
            self.extremes = [mean, scores[0]];

            let worst = (best + 1) % CANDIDATES;
            if selector[worst].frames > 2 * APPRENTICESHIP && self.random.random_ratio(1, APPRENTICESHIP) {
                selector[worst] = Candidate::new(self.window, &mut self.random);
            }
        });
    }
}
