//! The whole estimate: search, recovery from a plane, final fit and verdict.

use super::affine::Affine;
use super::algebra::{Square, flat, square};
use super::chance::{Mismatches, Support};
use super::essential::{Essential, camera, inverse};
use super::fundamental::Fundamental;
use super::homography::Homography;
use super::line::Line;
use super::matches::Normalized;
use super::plane::{Plane, THICKNESS};
use super::{Matches, Matrix, Pose};
use crate::ransac::{Options, Points, Problem, Scored, Work, errors, noise, polish, search};
use crate::simd::vectorized;
use crate::{Deadline, Result, threads};

/// How far from a line its points can be, in normalised units. In between, the noise decides.
const THINNEST_LINE: f32 = 5e-4;
const THICKEST_LINE: f32 = 0.02;

/// The kind of matrix to estimate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Model {
    /// Rotation, even scaling and shift. For this and the next two, `second ~ M first`, and the
    /// threshold is on the distance in the second image.
    Similarity,
    /// A linear map and a shift.
    Affine,
    /// A projective map: two views of a plane, or from one place.
    Homography,
    /// For this and the next, `second' F first = 0`, and the threshold is on Sampson's distance.
    Fundamental,
    /// With the matrices of the two cameras.
    Essential([Matrix; 2]),
}

/// How far a [`Fit`] can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// A model was found with the confidence that was asked for.
    Found,
    /// One plane or a pure rotation explains the inliers, so the matrix is one of many that fit.
    Planar,
    /// The samples or the time ran out before the confidence was reached.
    LimitReached,
    /// There are fewer matches than one sample needs.
    TooFewPoints,
    /// The matches, or the inliers, repeat each other or lie on a line.
    Degenerate,
    /// No model has more support than chance would give.
    NoConsensus,
}

/// The result of [`fit`].
#[derive(Clone, Debug, PartialEq)]
pub struct Fit {
    /// The verdict. Finding nothing is not an error.
    pub status: Status,
    /// Present if the status is `Found`, `Planar` or `LimitReached`.
    pub matrix: Option<Matrix>,
    /// Exactly the matches within the threshold of `matrix`.
    pub inliers: Vec<bool>,
    /// Present if the status is `Planar`.
    pub homography: Option<Matrix>,
    /// Present with an essential matrix.
    pub pose: Option<Pose>,
    /// The probability that a model with as many inliers would have been found.
    pub confidence: f64,
    /// Of the main search.
    pub work: Work,
}

impl Model {
    fn sample_size(&self) -> usize {
        match self {
            Self::Similarity => Affine::<true>::SAMPLE_SIZE,
            Self::Affine => Affine::<false>::SAMPLE_SIZE,
            Self::Homography => Homography::SAMPLE_SIZE,
            Self::Fundamental => Fundamental::SAMPLE_SIZE,
            Self::Essential(_) => Essential::SAMPLE_SIZE,
        }
    }

    fn is_epipolar(&self) -> bool {
        matches!(self, Self::Fundamental | Self::Essential(_))
    }

    /// How many matches it takes to fix what those on one line leave open.
    fn needed_off_a_line(&self) -> usize {
        match self {
            Self::Similarity => 0,
            Self::Affine => 1,
            Self::Homography | Self::Essential(_) => 2,
            Self::Fundamental => 4,
        }
    }
}

/// Estimates a model from matches of which many may be wrong. The threshold is in their units.
pub fn fit(model: Model, matches: Matches, options: &Options, deadline: &Deadline) -> Result<Fit> {
    options.check()?;
    matches.check()?;
    let cameras = match &model {
        Model::Essential([first, second]) => [camera(first, "K1")?, camera(second, "K2")?],
        _ => [Square::identity(); 2],
    };
    let mut fit = Fit {
        status: Status::TooFewPoints,
        matrix: None,
        inliers: vec![false; matches.first.len()],
        homography: None,
        pose: None,
        confidence: 0.0,
        work: Work::default(),
    };
    if matches.first.len() < model.sample_size() {
        return Ok(fit);
    }
    let Normalized { points, frames } =
        Normalized::new(matches, options.threshold, model.is_epipolar(), options.seed);
    // Rounding in `f32` sets the lower limit, and overflow the upper.
    let threshold = (options.threshold * frames[1].scale).clamp(1e-6, 1e3);
    let job = Job { model, points: &points, options: Options { threshold, ..*options }, deadline };
    let frames = frames.map(|frame| frame.matrix());
    let essential = Essential::new([0, 1].map(|side| frames[side] * cameras[side]));
    let estimate = match model {
        Model::Similarity => job.run(&Affine::<true>, &mut fit),
        Model::Affine => job.run(&Affine::<false>, &mut fit),
        Model::Homography => job.run(&Homography, &mut fit),
        Model::Fundamental => job.run(&Fundamental, &mut fit),
        Model::Essential(_) => job.run(&essential, &mut fit),
    };
    let Some(estimate) = estimate? else { return Ok(fit) };

    let map = |model: &[f64; 9]| {
        let matrix = inverse(&frames[1]) * square(model) * frames[0];
        matrix / if matrix.m33.abs() > 1e-30 * matrix.norm() { matrix.m33 } else { matrix.norm() }
    };
    let matrix = match model {
        Model::Fundamental => {
            (frames[1].transpose() * square(&estimate.model) * frames[0]).normalize()
        }
        Model::Essential(_) => {
            let (pose, matrix) = essential.pose(&estimate.model, &estimate.inliers);
            fit.pose = Some(pose);
            matrix
        }
        _ => map(&estimate.model),
    };
    if model.is_epipolar() {
        let in_pixels = inverse(&cameras[1]).transpose() * matrix * inverse(&cameras[0]);
        mark_inliers::<Fundamental>(&in_pixels, matches, options.threshold, &mut fit.inliers);
    } else {
        mark_inliers::<Homography>(&matrix, matches, options.threshold, &mut fit.inliers);
    }
    fit.matrix = Some(matrix.transpose().into());
    fit.homography = estimate.plane.map(|plane| map(&plane).transpose().into());
    Ok(fit)
}

/// Fits many pairs of images in parallel, with the results of one call for each. `deadline` is
/// called as each begins.
pub fn fit_batch<'a>(
    pairs: &[(Model, Matches)],
    options: &Options,
    deadline: impl Fn() -> Result<Deadline<'a>> + Sync,
) -> Vec<Result<Fit>> {
    threads::map(pairs.iter(), |&(model, matches)| fit(model, matches, options, &deadline()?))
}

fn mark_inliers<Q: Problem<4, 9>>(
    matrix: &Square,
    matches: Matches,
    threshold: f64,
    inliers: &mut [bool],
) {
    let model = flat(matrix);
    vectorized!(_ => {
        for ((inlier, &[x, y]), &[u, v]) in inliers.iter_mut().zip(matches.first).zip(matches.second) {
            let (numerator, denominator) = Q::error(&model, &[x, y, u, v]);
            *inlier = numerator < threshold * threshold * denominator;
        }
    });
}

/// A fit in normalised coordinates.
struct Job<'a> {
    model: Model,
    points: &'a Points<4>,
    options: Options,
    deadline: &'a Deadline<'a>,
}

struct Estimate {
    model: [f64; 9],
    inliers: Vec<[f32; 4]>,
    /// The homography that explains the inliers.
    plane: Option<[f64; 9]>,
}

impl Job<'_> {
    /// Also sets the status, confidence and work of `fit`.
    fn run<Q: Problem<4, 9>>(&self, problem: &Q, fit: &mut Fit) -> Result<Option<Estimate>> {
        let (points, threshold) = (self.points, self.options.threshold as f32);
        let outcome = search(problem, points, &self.options, self.deadline)?;
        (fit.confidence, fit.work) = (outcome.confidence, outcome.work);
        let (mut best, mut plane) = (outcome.best, None);
        if self.model.is_epipolar() && points.rows().len() >= Q::SAMPLE_SIZE {
            plane = self.recover(problem, &mut best, outcome.limit_reached)?;
        }
        let Some(best) = best else {
            fit.status =
                if fit.work.models == 0 { Status::Degenerate } else { Status::NoConsensus };
            return Ok(None);
        };
        let model = polish(problem, points, &best, threshold);
        let errors = errors::<Q, 4, 9>(&model, points);
        let inliers = points.filter(&errors, |error| error < threshold);

        let (tried, constraints) =
            (fit.work.models.max(1) as f64, if self.model.is_epipolar() { 1 } else { 2 });
        let mut chance =
            Mismatches::new::<Q>(points.rows(), model, self.options.threshold, constraints);
        let plane = plane.filter(|plane| self.is_real(plane, tried));
        if plane.is_none()
            && !self.is_supported(&errors, threshold, Q::SAMPLE_SIZE, tried, &mut chance)
        {
            fit.status = Status::NoConsensus;
            return Ok(None);
        }
        if self.is_on_a_line(&inliers, noise(&errors, threshold), tried, &mut chance) {
            fit.status = Status::Degenerate;
            return Ok(None);
        }
        let plane = plane.filter(|plane| plane.explains(&errors, threshold));
        fit.status = match plane {
            Some(_) => Status::Planar,
            None if outcome.limit_reached => Status::LimitReached,
            None => Status::Found,
        };
        Ok(Some(Estimate { model, inliers, plane: plane.map(|plane| plane.homography) }))
    }

    /// Improves `best` by way of a plane, and returns the largest plane that it saw.
    fn recover<Q: Problem<4, 9>>(
        &self,
        problem: &Q,
        best: &mut Option<Scored<9>>,
        unsure: bool,
    ) -> Result<Option<Plane>> {
        let Self { points, options, deadline, .. } = self;
        let mut planes = Vec::new();
        if let Some(best) = best {
            planes.extend(Plane::among_inliers(points, &best.model, options, deadline)?);
        }
        // Four inliers of a plane are far easier to draw than a whole sample.
        if unsure {
            let known = planes.first().map_or(0, Plane::inliers);
            planes.extend(
                Plane::among(points, points, options, deadline)?
                    .filter(|plane| plane.inliers() > known),
            );
        }
        for plane in &planes {
            let completed = plane.complete(problem, points, options, deadline)?;
            if completed.score > best.map_or(0.0, |best| best.score) {
                *best = Some(completed);
            }
        }
        Ok(planes.pop())
    }

    fn is_real(&self, plane: &Plane, tried: f64) -> bool {
        let threshold = THICKNESS * self.options.threshold;
        let mut chance =
            Mismatches::new::<Homography>(self.points.rows(), plane.homography, threshold, 2);
        self.is_supported(
            &plane.parallax,
            threshold as f32,
            Homography::SAMPLE_SIZE,
            tried,
            &mut chance,
        )
    }

    /// Whether all matches agree, or more than chance gives: of all, or of the best ranked.
    fn is_supported(
        &self,
        errors: &[f32],
        threshold: f32,
        free: usize,
        tried: f64,
        chance: &mut Mismatches,
    ) -> bool {
        let halves = std::iter::successors(Some(errors.len()), |count| {
            Some(count / 2).filter(|&half| self.points.is_ranked() && half >= 4 * free)
        });
        halves.into_iter().any(|matches| {
            let inliers = errors[..matches].iter().filter(|&&error| error < threshold).count();
            inliers == errors.len()
                || chance.cannot_explain(Support { inliers, matches, free, tried })
        })
    }

    fn is_on_a_line(
        &self,
        inliers: &[[f32; 4]],
        noise: f32,
        tried: f64,
        chance: &mut Mismatches,
    ) -> bool {
        let (free, tolerance) =
            (self.model.needed_off_a_line(), (5.0 * noise).clamp(THINNEST_LINE, THICKEST_LINE));
        let mut lines =
            [0, 2].into_iter().filter_map(|axis| Line::through_most(inliers, axis, tolerance));
        free > 0
            && lines.any(|line| {
                let off = |rows: &[[f32; 4]]| rows.iter().filter(|row| !line.holds(row)).count();
                let support = Support {
                    inliers: off(inliers),
                    matches: off(self.points.rows()),
                    free,
                    tried,
                };
                support.inliers < free
                    || (support.inliers < support.matches && !chance.cannot_explain(support))
            })
    }
}
