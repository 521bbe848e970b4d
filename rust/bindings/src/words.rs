//! Descriptors and visual words.

use numpy::prelude::*;
use numpy::{PyArray1, PyArray2, PyArray3, PyArray4};
use pyo3::prelude::*;
use waldvision::words::{self as core, Descriptors, Sampling};

use crate::convert::{Array2, OrRaise, Pixels, matrix, rows, view};

#[pyclass(frozen, module = "waldvision._core")]
pub struct Words(pub core::Words);

#[pymethods]
impl Words {
    /// `features` holds x, y and word.
    #[new]
    fn new(py: Python, size: [u32; 2], features: Array2<u32>) -> PyResult<Self> {
        let features = rows(&features)?;
        Ok(Self(py.detach(|| core::Words::new(size, features)).or_raise()?))
    }

    fn rows<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray2<u32>>> {
        matrix(py, self.0.to_rows().into_flattened(), 3)
    }
}

#[pyclass(frozen, module = "waldvision._core")]
pub struct Vocabulary(core::Vocabulary);

#[pymethods]
impl Vocabulary {
    #[new]
    fn new(centres: Array2<f32>) -> PyResult<Self> {
        Ok(Self(core::Vocabulary::new(centres.values(), centres.shape()[1]).or_raise()?))
    }

    fn assign<'py>(
        &self,
        py: Python<'py>,
        points: Array2<f32>,
    ) -> PyResult<Bound<'py, PyArray1<u32>>> {
        let points = points.values();
        Ok(py.detach(|| self.0.assign(points)).or_raise()?.into_pyarray(py))
    }

    /// By row, column and bin size.
    fn dense_words<'py>(
        &self,
        pixels: Pixels<'py>,
        bgr: bool,
        step: usize,
        bins: Vec<usize>,
        color: bool,
    ) -> PyResult<Bound<'py, PyArray3<u32>>> {
        let (py, image) = (pixels.py(), view(&pixels, bgr)?);
        let work = || {
            let descriptors = Descriptors::new(image, Sampling { step, bins: &bins, color })?;
            descriptors.words(&self.0).map(|words| (descriptors.grid(), words))
        };
        let ([columns, rows], words) = py.detach(work).or_raise()?;
        words.into_pyarray(py).reshape([rows, columns, bins.len()])
    }
}

/// By row, column, bin size and dimension.
#[pyfunction]
pub fn dense_descriptors<'py>(
    pixels: Pixels<'py>,
    bgr: bool,
    step: usize,
    bins: Vec<usize>,
    color: bool,
) -> PyResult<Bound<'py, PyArray4<f32>>> {
    let (py, image) = (pixels.py(), view(&pixels, bgr)?);
    let work = || {
        let all = Descriptors::new(image, Sampling { step, bins: &bins, color })?;
        all.to_vec().map(|values| (all.grid(), all.dimensions(), values))
    };
    let ([columns, rows], dimensions, values) = py.detach(work).or_raise()?;
    values.into_pyarray(py).reshape([rows, columns, bins.len(), dimensions])
}
