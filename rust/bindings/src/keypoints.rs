//! The exact keypoint detectors. Rows hold x, y, radius and score.

use numpy::PyArray2;
use pyo3::prelude::*;
use waldvision::keypoints::{self as core, Region};

use crate::convert::{OrRaise, Pixels, matrix, view, view_with_room};

fn table(py: Python<'_>, regions: Vec<Region>) -> PyResult<Bound<'_, PyArray2<f64>>> {
    let row = |Region { centre: [x, y], radius, score }| [x, y, radius, score].map(f64::from);
    matrix(py, regions.into_iter().flat_map(row).collect(), 4)
}

#[pyfunction]
pub fn hessian_laplace<'py>(pixels: Pixels<'py>, bgr: bool) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let (py, image) = (pixels.py(), view(&pixels, bgr)?);
    table(py, py.detach(|| core::hessian_laplace(image)).or_raise()?)
}

#[pyfunction]
pub fn kadir_brady<'py>(pixels: Pixels<'py>, bgr: bool) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let (py, image) = (pixels.py(), view_with_room(&pixels, bgr, 4.0)?);
    table(py, py.detach(|| core::kadir_brady(image)))
}
