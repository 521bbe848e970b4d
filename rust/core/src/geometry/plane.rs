//! Dominant planes. Any epipole fits a plane's matches, so a wrong model can have nearly all the
//! support of the right one. The plane is therefore found by itself, and the epipole from pairs of
//! matches off it (Chum, Werner and Matas, 2005; Frahm and Pollefeys, 2006).

use std::f64::consts::FRAC_2_PI;

use nalgebra::Vector3;

use super::algebra::{apply, cross, flat, product, square};
use super::chance::Support;
use super::fundamental::Fundamental;
use super::homography::Homography;
use crate::ransac::prelude::*;
use crate::ransac::{Options, Points, Scored, errors, optimize, polish, search, splat};
use crate::{Deadline, Result};

/// A plane's threshold, in epipolar thresholds: its error has two dimensions and two images' noise.
pub(super) const THICKNESS: f64 = 3.0;
/// Planes with a smaller share of the inliers mislead no search.
const DOMINANT: f64 = 0.35;
/// Pairs that are tried for an epipole. They find one that 3 in 100 matches off the plane support.
const MOST_PAIRS: u64 = 10_000;

/// The fundamental matrices that fit a homography.
struct Parallax([f64; 9]);

impl Problem<4, 9> for Parallax {
    const SAMPLE_SIZE: usize = 2;

    /// The epipole is where the lines meet along which the two matches leave the plane.
    #[inline(always)]
    fn solve<S: Simd>(&self, simd: S, sample: &[[Lanes<S>; 4]], models: &mut Models<9>) {
        let (plane, zero) = (splat(simd, &self.0), Lanes::splat(simd, 0.0));
        let mut lines = [[zero; 3]; 2];
        for (line, &[x, y, u, v]) in lines.iter_mut().zip(sample) {
            *line = cross(&apply(&plane, x, y), &[u, v, u.one()]);
        }
        let [x, y, w] = cross(&lines[0], &lines[1]);
        let length = x.abs() + y.abs() + w.abs();
        let [x, y, w] = [x / length, y / length, w / length];
        models
            .push(&product(&[zero, -w, y, w, zero, -x, -y, x, zero], &plane), length.simd_gt(0.0));
    }

    #[inline(always)]
    fn error<T: Real>(model: &[T; 9], point: &[T; 4]) -> (T, T) {
        Fundamental::error(model, point)
    }
}

pub(super) struct Plane {
    pub homography: [f64; 9],
    /// How far each match is off the plane.
    pub parallax: Vec<f32>,
    thickness: f32,
}

impl Plane {
    /// The plane that holds most of a model's inliers.
    pub fn among_inliers(
        points: &Points<4>,
        model: &[f64; 9],
        options: &Options,
        deadline: &Deadline,
    ) -> Result<Option<Self>> {
        let threshold = options.threshold as f32;
        let mut inliers =
            points.filter(&errors::<Fundamental, 4, 9>(model, points), |error| error < threshold);
        let (count, step) = (inliers.len(), inliers.len() / 256 + 1);
        inliers = inliers.into_iter().step_by(step).collect();

        let options = Options {
            least_inlier_ratio: DOMINANT,
            confidence: 0.99,
            max_iterations: 1000,
            ..*options
        };
        let plane =
            Self::among(points, &Points::new(inliers, false, options.seed), &options, deadline)?;
        Ok(plane.filter(|plane| plane.inliers() as f64 >= DOMINANT * count as f64))
    }

    /// The largest plane among `some` of the points.
    pub fn among(
        points: &Points<4>,
        some: &Points<4>,
        options: &Options,
        deadline: &Deadline,
    ) -> Result<Option<Self>> {
        let thickness = THICKNESS * options.threshold;
        let outcome =
            search(&Homography, some, &Options { threshold: thickness, ..*options }, deadline)?;
        Ok(outcome.best.map(|best| {
            let thickness = thickness as f32;
            let start = Scored::new::<Homography, 4>(best.model, points.blocks(), thickness);
            let homography = polish(&Homography, points, &start, thickness);
            Self {
                homography,
                parallax: errors::<Homography, 4, 9>(&homography, points),
                thickness,
            }
        }))
    }

    pub fn inliers(&self) -> usize {
        self.parallax.iter().filter(|&&parallax| parallax < self.thickness).count()
    }

    /// The best model that fits the plane.
    pub fn complete<Q: Problem<4, 9>>(
        &self,
        problem: &Q,
        points: &Points<4>,
        options: &Options,
        deadline: &Deadline,
    ) -> Result<Scored<9>> {
        let rows = points.filter(&self.parallax, |parallax| parallax >= self.thickness);
        let off_plane = Points::new(rows, points.is_ranked(), options.seed);
        let pairs = (off_plane.rows().len() as u64).pow(2).max(1);
        let options = Options {
            max_iterations: options.max_iterations.min(pairs).min(MOST_PAIRS),
            ..*options
        };
        let found = search(&Parallax(self.homography), &off_plane, &options, deadline)?.best;
        let any = || flat(&(Vector3::<f64>::x().cross_matrix() * square(&self.homography)));
        let (model, threshold) =
            (found.map_or_else(any, |best| best.model), options.threshold as f32);
        let direct = optimize(problem, points, model, threshold);
        if direct.score + 1.0 > Scored::new::<Q, 4>(model, points.blocks(), threshold).score {
            return Ok(direct);
        }
        // The nearest essential matrix can be far off. Solve for one, from both kinds of inlier.
        let mut rows =
            off_plane.filter(&errors::<Q, 4, 9>(&model, &off_plane), |error| error < threshold);
        let on_plane = points.filter(&self.parallax, |parallax| parallax < self.thickness);
        rows.extend(on_plane.iter().step_by(on_plane.len() / (rows.len() + Q::SAMPLE_SIZE) + 1));
        let balanced = Points::new(rows, false, options.seed);
        let solved =
            search(problem, &balanced, &Options { max_iterations: 32, ..options }, deadline)?.best;
        let solved = solved.map(|best| optimize(problem, points, best.model, threshold));
        Ok(solved.filter(|solved| solved.score > direct.score).unwrap_or(direct))
    }

    /// Whether a model with these errors has no more inliers off the plane than chance gives.
    pub fn explains(&self, errors: &[f32], threshold: f32) -> bool {
        // Sampson's distance is shared between the images, and parallax is all in the second.
        let widening = (1.0
            + (square(&self.homography).determinant() / self.homography[8].powi(3)).abs())
        .sqrt();
        // A match that leaves the plane in a random direction agrees at a rate that falls with its
        // parallax. Near ones would drown the evidence of far ones, so several cuts are tried.
        let beyond_chance = |least: f32, threshold: f32| {
            let (mut support, mut expected) =
                (Support { inliers: 0, matches: 0, free: 2, tried: f64::MAX }, 0.0);
            for (&parallax, &error) in
                self.parallax.iter().zip(errors).filter(|(parallax, _)| **parallax >= least)
            {
                support.matches += 1;
                support.inliers += usize::from(error < threshold);
                let sine = widening * f64::from(threshold / parallax);
                expected += FRAC_2_PI * sine * (1.0 + sine * sine / 4.0);
            }
            support.is_beyond((expected / support.matches as f64).clamp(1e-9, 1.0))
        };
        let all_agree = errors.iter().all(|&error| error < threshold);
        let clear =
            self.parallax.iter().filter(|&&parallax| parallax > 3.0 * self.thickness).count();
        if all_agree && clear >= 2 {
            return false;
        }
        let cuts = [1.0, 2.0, 5.0].map(|factor| factor * self.thickness);
        !cuts
            .into_iter()
            .any(|least| beyond_chance(least, threshold) || beyond_chance(least, threshold / 2.0))
    }
}
