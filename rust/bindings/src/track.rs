//! Tracking and box proposals.

use numpy::PyArray2;
use pyo3::prelude::*;
use waldvision::proposals::{self, Mode};
use waldvision::track::{self, Estimate};

use crate::convert::{OrRaise, Pixels, matrix, view};

#[pyclass(module = "waldvision._core")]
pub struct Tracker(track::Tracker);

#[pymethods]
impl Tracker {
    #[new]
    fn new(pixels: Pixels, bgr: bool, rect: [f64; 4], seed: u64) -> PyResult<Self> {
        let frame = view(&pixels, bgr)?;
        Ok(Self(pixels.py().detach(|| track::Tracker::new(frame, rect.into(), seed)).or_raise()?))
    }
}

/// In the order of the fields of `waldvision.Tracked`.
type Fields = ((f64, f64, f64, f64), f64, bool, u64, u64, usize);

#[pyfunction]
pub fn update_trackers(
    mut trackers: Vec<PyRefMut<Tracker>>,
    pixels: Pixels,
    bgr: bool,
) -> PyResult<Vec<Fields>> {
    let (frame, mut own) =
        (view(&pixels, bgr)?, trackers.iter_mut().map(|one| &mut one.0).collect::<Vec<_>>());
    let estimates = pixels.py().detach(|| track::Tracker::update(&mut own, frame)).or_raise()?;
    let fields = |Estimate { rect, confidence, lost, windows, evaluations, stages }| {
        (<[f64; 4]>::from(rect).into(), confidence, lost, windows, evaluations, stages)
    };
    Ok(estimates.into_iter().map(fields).collect())
}

#[pyfunction]
pub fn selective_search<'py>(
    pixels: Pixels<'py>,
    bgr: bool,
    quality: bool,
    seed: u64,
) -> PyResult<Bound<'py, PyArray2<u32>>> {
    let (py, image, mode) =
        (pixels.py(), view(&pixels, bgr)?, if quality { Mode::Quality } else { Mode::Fast });
    matrix(py, py.detach(|| proposals::selective_search(image, mode, seed)).into_flattened(), 4)
}
