//! Two-view geometry.

use numpy::ndarray::ArrayView2;
use numpy::prelude::*;
use numpy::{PyArray1, PyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use waldvision::Deadline;
use waldvision::geometry::{Fit, Matches, Matrix, Model, Status, fit_batch};
use waldvision::ransac::{Options, Verification};

use crate::convert::{Array1, Array2, rows};
use crate::interrupt;

type Points<'py> = Array2<'py, f64>;
/// Both images' points, the distances and the camera matrices.
type Pair<'py> = (Points<'py>, Points<'py>, Option<Array1<'py, f64>>, Option<[Matrix; 2]>);
type Square<'py> = Option<Bound<'py, PyArray2<f64>>>;
/// In the order of the fields of `waldvision.Fit`.
type Fields<'py> = (
    Square<'py>,
    Bound<'py, PyArray1<bool>>,
    &'static str,
    f64,
    u64,
    u64,
    u64,
    Square<'py>,
    Square<'py>,
    Option<Bound<'py, PyArray1<f64>>>,
);

fn model(name: &str, cameras: Option<[Matrix; 2]>) -> PyResult<Model> {
    match (name, cameras) {
        ("similarity", None) => Ok(Model::Similarity),
        ("affine", None) => Ok(Model::Affine),
        ("homography", None) => Ok(Model::Homography),
        ("fundamental", None) => Ok(Model::Fundamental),
        ("essential", Some(cameras)) => Ok(Model::Essential(cameras)),
        _ => Err(PyValueError::new_err(format!("no model {name:?} for pairs of this form"))),
    }
}

fn fields(py: Python<'_>, fit: Fit) -> Fields<'_> {
    let square = |matrix: Option<Matrix>| matrix.map(|rows| ArrayView2::from(&rows).to_pyarray(py));
    let status = match fit.status {
        Status::Found => "found",
        Status::Planar => "planar",
        Status::LimitReached => "limit_reached",
        Status::TooFewPoints => "too_few_points",
        Status::Degenerate => "degenerate",
        Status::NoConsensus => "no_consensus",
    };
    (
        square(fit.matrix),
        fit.inliers.to_pyarray(py),
        status,
        fit.confidence,
        fit.work.samples,
        fit.work.models,
        fit.work.point_checks,
        square(fit.homography),
        square(fit.pose.map(|pose| pose.rotation)),
        fit.pose.map(|pose| pose.translation.to_pyarray(py)),
    )
}

/// `pre_test` is the d of T(d,d); 0 is plain verification and `None` is Wald's.
#[pyfunction]
#[expect(clippy::too_many_arguments)]
pub fn fit_pairs<'py>(
    py: Python<'py>,
    name: &str,
    pairs: Vec<Pair<'py>>,
    threshold: f64,
    confidence: f64,
    max_iterations: u64,
    seed: u64,
    time_limit: Option<f64>,
    pre_test: Option<usize>,
) -> PyResult<Vec<Fields<'py>>> {
    let verification = match pre_test {
        None => Verification::Wald,
        Some(0) => Verification::Plain,
        Some(points) => Verification::PreTest(points),
    };
    let options =
        Options { confidence, max_iterations, seed, verification, ..Options::new(threshold) };
    let mut jobs = Vec::new();
    for (first, second, distances, cameras) in &pairs {
        let distances = distances.as_ref().map(Array1::values);
        jobs.push((
            model(name, *cameras)?,
            Matches { first: rows(first)?, second: rows(second)?, distances },
        ));
    }
    let fits = interrupt::detach(py, |cancelled| {
        fit_batch(&jobs, &options, || Ok(Deadline::after(time_limit)?.or_when(cancelled)))
    })?;
    let named = |index: usize, error| {
        PyValueError::new_err(if pairs.len() > 1 {
            format!("pair {index}: {error}")
        } else {
            format!("{error}")
        })
    };
    let results = fits.into_iter().enumerate();
    results.map(|(index, fit)| Ok(fields(py, fit.map_err(|error| named(index, error))?))).collect()
}
