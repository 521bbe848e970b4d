//! The loop. It runs in rounds of growing length. Within a round nothing adapts, so its batches
//! can go to any thread and give the same result.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::sampler::{Sampler, scramble};
use super::stopping::{History, Sought, all_inliers};
use super::verify::{Screen, Sequential};
use super::{
    LANES, Lanes, MAX_POINTS, Models, Points, Problem, Scored, Verification, errors, optimize,
};
use crate::error::ensure;
use crate::simd::vectorized;
use crate::sprt::BernoulliTest;
use crate::{Deadline, Result, threads};

/// Samples in the first round, which each later one doubles, and in the longest.
const FIRST_ROUND: u64 = 32;
const LONGEST_ROUND: u64 = 1 << 16;
/// The solving in one job, in point checks. Rounds of few jobs are not worth waking a thread for.
const JOB_COST: f64 = 100_000.0;
const LEAST_SHARED_JOBS: usize = 4;
/// Wald's test starts from these shares of points that agree with a good and with a bad model.
const FIRST_GOOD: f64 = 0.015;
const FIRST_BAD: f64 = 0.002;
/// Before refinement, a model with this share of the best one's support may still overtake it.
const PROMISING: f64 = 0.7;
/// A search ends by sampling among the inliers, unless it has drawn this many such samples already.
const INLIER_SAMPLES: f64 = 12.0;

/// Settings of a search.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Inliers have a smaller error than this, in the units of the points.
    pub threshold: f64,
    /// Stop once a better model would have been found with this probability.
    pub confidence: f64,
    /// The most samples to draw.
    pub max_iterations: u64,
    /// Models with a smaller share of inliers need not be found.
    pub least_inlier_ratio: f64,
    /// How bad models are dismissed.
    pub verification: Verification,
    /// Fixes the samples.
    pub seed: u64,
}

impl Options {
    /// Wald's test, a confidence of 0.999, at most 100,000 samples, and seed 0.
    pub fn new(threshold: f64) -> Self {
        Self {
            threshold,
            confidence: 0.999,
            max_iterations: 100_000,
            least_inlier_ratio: 0.0,
            verification: Verification::Wald,
            seed: 0,
        }
    }

    pub(crate) fn check(&self) -> Result<()> {
        let Self { threshold, confidence, least_inlier_ratio: ratio, .. } = *self;
        ensure!(
            threshold > 0.0 && threshold.is_finite(),
            Argument,
            "threshold must be positive and finite, not {threshold}"
        );
        ensure!(
            (0.0..=1.0).contains(&confidence),
            Argument,
            "confidence must be from 0 to 1, not {confidence}"
        );
        ensure!(
            (0.0..1.0).contains(&ratio),
            Argument,
            "least_inlier_ratio must be from 0 to below 1, not {ratio}"
        );
        ensure!(self.max_iterations > 0, Argument, "max_iterations must be at least 1");
        if let Verification::PreTest(points) = self.verification {
            ensure!(
                (1..=LANES).contains(&points),
                Argument,
                "a pre-test takes from 1 to {LANES} points, not {points}"
            );
        }
        crate::check_environment()
    }
}

/// What sampling and verification took. Refinement is not counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Work {
    /// Minimal samples drawn.
    pub samples: u64,
    /// Models that they gave.
    pub models: u64,
    /// Comparisons of one model with one point.
    pub point_checks: u64,
}

/// The result of [`search`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Outcome<const P: usize> {
    /// The best model, however poor, if any passed verification.
    pub best: Option<Scored<P>>,
    /// The probability that a model with as many inliers would have been found.
    pub confidence: f64,
    /// Whether the samples or the time ran out before that was high enough.
    pub limit_reached: bool,
    /// What the search took.
    pub work: Work,
}

/// What some batches gave.
#[derive(Default)]
struct Harvest<const P: usize> {
    leader: Option<Scored<P>>,
    work: Work,
    /// The points that rejected models were checked against, and those that agreed.
    rejected: [u64; 2],
}

impl<const P: usize> Harvest<P> {
    fn offer(&mut self, scored: Scored<P>) {
        if self.leader.is_none_or(|leader| scored.score > leader.score) {
            self.leader = Some(scored);
        }
    }

    fn absorb(&mut self, other: Self) {
        if let Some(leader) = other.leader {
            self.offer(leader);
        }
        self.work.samples += other.work.samples;
        self.work.models += other.work.models;
        self.work.point_checks += other.work.point_checks;
        self.rejected = [0, 1].map(|index| self.rejected[index] + other.rejected[index]);
    }
}

struct Search<'a, Q, const D: usize, const P: usize> {
    problem: &'a Q,
    points: &'a Points<D>,
    options: &'a Options,
    deadline: &'a Deadline<'a>,
    screen: Screen,
    /// Its leader is the best model before refinement.
    totals: Harvest<P>,
    best: Option<Scored<P>>,
}

/// Finds the model that the points support best. The deadline is first read after one short round.
pub fn search<Q: Problem<D, P>, const D: usize, const P: usize>(
    problem: &Q,
    points: &Points<D>,
    options: &Options,
    deadline: &Deadline,
) -> Result<Outcome<P>> {
    const { assert!(Q::SAMPLE_SIZE >= 1 && Q::SAMPLE_SIZE <= LANES) };
    options.check()?;
    let count = points.rows().len();
    ensure!(
        count <= MAX_POINTS,
        Argument,
        "at most {MAX_POINTS} points can be searched, not {count}"
    );
    if count < Q::SAMPLE_SIZE {
        return Ok(Outcome::default());
    }
    let search = Search {
        problem,
        points,
        options,
        deadline,
        screen: Screen::Plain,
        totals: Harvest::default(),
        best: None,
    };
    Ok(search.run())
}

impl<Q: Problem<D, P>, const D: usize, const P: usize> Search<'_, Q, D, P> {
    fn run(mut self) -> Outcome<P> {
        let Options { max_iterations, seed, .. } = *self.options;
        let ranked_for = self.points.is_ranked().then_some(max_iterations.min(200_000) as f64);
        let sampler = Sampler { rows: self.points.rows(), seed, ranked_for };
        let (mut history, mut drawn, mut length) = (History::default(), 0u64, FIRST_ROUND);
        loop {
            self.adapt();
            let end =
                drawn.saturating_add(length.next_multiple_of(LANES as u64)).min(max_iterations);
            let bar = PROMISING * self.totals.leader.map_or(0.0, |leader| leader.score);
            let harvest = self.round(sampler, drawn..end, bar);
            history.record(self.screen, harvest.work.samples);
            if let Some(leader) = harvest.leader.filter(|leader| leader.score > bar) {
                self.optimize(leader.model);
            }
            self.totals.absorb(harvest);
            drawn = end;

            let (mut confidence, mut more) =
                history.outlook(self.sought(), self.options.confidence);
            match self.best {
                Some(best) if best.inliers == self.points.rows().len() => {
                    (confidence, more) = (1.0, 0)
                }
                None if self.options.least_inlier_ratio == 0.0 => more = u64::MAX,
                _ => {}
            }
            if more == 0 || drawn == max_iterations || self.deadline.has_passed() {
                if self.sought().chance * (drawn as f64) < INLIER_SAMPLES {
                    self.resample_inliers();
                }
                return Outcome {
                    best: self.best,
                    confidence,
                    limit_reached: more > 0,
                    work: self.totals.work,
                };
            }
            length = more.min(drawn).min(LONGEST_ROUND);
        }
    }

    fn share(&self, scored: Option<Scored<P>>) -> f64 {
        scored.map_or(0, |scored| scored.inliers) as f64 / self.points.rows().len() as f64
    }

    fn sought(&self) -> Sought {
        let (count, least) = (self.points.rows().len(), self.options.least_inlier_ratio);
        let share = self.share(self.best).max(least);
        Sought {
            chance: Q::SOLVED_SHARE * all_inliers(share * count as f64, count, Q::SAMPLE_SIZE),
            support: self.share(self.totals.leader).max(least).min(share),
        }
    }

    /// Designs Wald's test anew if the rates seen so far have moved.
    fn adapt(&mut self) {
        self.screen = match self.options.verification {
            Verification::Plain => Screen::Plain,
            Verification::PreTest(points) => Screen::PreTest(points),
            Verification::Wald => {
                let ([checked, agreed], work) = (self.totals.rejected, self.totals.work);
                let bad =
                    ((agreed as f64 + 1.0) / (checked as f64 + 1.0 / FIRST_BAD)).clamp(1e-4, 0.9);
                // Refined models have more inliers than any sample's, so their share would be too much to ask.
                let seen =
                    PROMISING * self.share(self.totals.leader).max(self.options.least_inlier_ratio);
                // Telling near rates apart would take nearly every point.
                let apart = (2.0 * bad).max((4.0 * bad).min(0.05)).min((1.0 + bad) / 2.0);
                let good = seen.max(FIRST_GOOD).max(apart);
                let near = |old: f64, new: f64| (new / old - 1.0).abs() < 0.05;
                if matches!(self.screen, Screen::Wald(Sequential { test, .. }) if near(test.good, good) && near(test.bad, bad))
                {
                    return;
                }
                let cost = Q::SAMPLE_COST * (work.samples + 1) as f64 / (work.models + 1) as f64;
                Screen::Wald(Sequential::new(BernoulliTest::fastest(good, bad, cost)))
            }
        };
    }

    /// Models that score below `bar` are of no interest.
    fn round(&self, sampler: Sampler<D>, samples: Range<u64>, bar: f64) -> Harvest<P> {
        let step = ((JOB_COST / Q::SAMPLE_COST) as usize).max(1).next_multiple_of(LANES);
        let jobs = (0..(samples.end - samples.start) as usize).step_by(step);
        let job = |offset: usize| {
            let start = samples.start + offset as u64;
            if offset > 0 && self.deadline.has_passed() {
                return Harvest::default();
            }
            vectorized!(simd => self.sample(simd, sampler, start..samples.end.min(start + step as u64), bar))
        };
        let mut all = Harvest::default();
        if jobs.len() < LEAST_SHARED_JOBS {
            jobs.for_each(|offset| all.absorb(job(offset)));
        } else {
            threads::map(jobs, job).into_iter().for_each(|harvest| all.absorb(harvest));
        }
        all
    }

    #[inline(always)]
    fn sample<S: Simd>(
        &self,
        simd: S,
        sampler: Sampler<D>,
        samples: Range<u64>,
        bar: f64,
    ) -> Harvest<P> {
        let (blocks, threshold) = (self.points.blocks(), self.options.threshold as f32);
        let (mut harvest, mut models) = (Harvest::default(), Models { groups: Vec::new() });
        let mut sample = [[Lanes::splat(simd, 0.0); D]; LANES];
        let mut random = scramble(sampler.seed ^ samples.start) as u32;
        harvest.work.samples = samples.end - samples.start;
        for start in samples.clone().step_by(LANES) {
            sampler.draw(simd, start / LANES as u64, &mut sample[..Q::SAMPLE_SIZE]);
            models.groups.clear();
            self.problem.solve(simd, &sample[..Q::SAMPLE_SIZE], &mut models);
            let wanted = u16::MAX >> (LANES as u64).saturating_sub(samples.end - start);
            for (values, valid) in &models.groups {
                let mut lanes = valid & wanted;
                harvest.work.models += u64::from(lanes.count_ones());
                while lanes != 0 {
                    let lane = lanes.trailing_zeros() as usize;
                    lanes &= lanes - 1;
                    random = random.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
                    let mut model = [Lanes::splat(simd, 0.0); P];
                    for (parameter, values) in model.iter_mut().zip(values) {
                        *parameter = Lanes::splat(simd, values[lane]);
                    }
                    let screening =
                        self.screen.run::<S, Q, D, P>(simd, &model, blocks, threshold, random);
                    harvest.work.point_checks += u64::from(screening.checked);
                    if screening.passed {
                        let model = values.each_ref().map(|values| f64::from(values[lane]));
                        let bar = match self.screen {
                            Screen::Wald(_) => {
                                harvest.leader.map_or(bar, |best| best.score.max(bar))
                            }
                            _ => 0.0,
                        };
                        let (scored, checked) =
                            Scored::unless_below::<S, Q, D>(simd, model, blocks, threshold, bar);
                        harvest.offer(scored);
                        harvest.work.point_checks += checked as u64;
                    } else {
                        harvest.rejected[0] += u64::from(screening.checked);
                        harvest.rejected[1] += u64::from(screening.agreed);
                    }
                }
            }
        }
        harvest
    }

    fn optimize(&mut self, model: [f64; P]) {
        let refined = optimize(self.problem, self.points, model, self.options.threshold as f32);
        if refined.score > self.best.map_or(0.0, |best| best.score) {
            self.best = Some(refined);
        }
    }

    /// Samples among the points near the best model, to leave a local optimum.
    fn resample_inliers(&mut self) {
        for turn in 0..2 {
            let Some(best) = self.best else { return };
            let reach = (4.0 * self.options.threshold) as f32;
            let rows = self
                .points
                .filter(&errors::<Q, D, P>(&best.model, self.points), |error| error < reach);
            if rows.len() <= Q::SAMPLE_SIZE {
                return;
            }
            let sampler =
                Sampler { rows: &rows, seed: !self.options.seed ^ turn, ranked_for: None };
            if let Some(leader) = self.round(sampler, 0..FIRST_ROUND, 0.0).leader {
                self.optimize(leader.model);
            }
            if self.best.is_some_and(|new| new.score < 1.01 * best.score) {
                return;
            }
        }
    }
}
