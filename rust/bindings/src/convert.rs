//! Between NumPy arrays and the core's types.

use numpy::ndarray::Dimension;
use numpy::prelude::*;
use numpy::{Element, PyArray2, PyReadonlyArray, PyReadonlyArray2, PyReadonlyArray3};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use waldvision::Rect;
use waldvision::image::{ImageView, Layout};

/// Pixels as (height, width, channels).
pub type Pixels<'py> = PyReadonlyArray3<'py, u8>;

pub trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T, E: std::error::Error> OrRaise<T> for Result<T, E> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(|error| PyValueError::new_err(error.to_string()))
    }
}

/// The values in row-major order. `as_slice` alone would accept Fortran order too.
pub fn values<'a, T: Element, D: Dimension>(array: &'a PyReadonlyArray<T, D>) -> PyResult<&'a [T]> {
    if !array.is_c_contiguous() {
        return Err(PyValueError::new_err("the array must be C-contiguous"));
    }
    array.as_slice().or_raise()
}

pub fn rows<'a, T: Element, const N: usize>(
    array: &'a PyReadonlyArray2<T>,
) -> PyResult<&'a [[T; N]]> {
    if array.shape()[1] != N {
        return Err(PyValueError::new_err(format!("the array must have {N} columns")));
    }
    Ok(values(array)?.as_chunks().0)
}

pub fn rects(array: &PyReadonlyArray2<f64>) -> PyResult<Vec<Rect>> {
    Ok(rows::<_, 4>(array)?.iter().copied().map(Rect::from).collect())
}

pub fn matrix<T: Element>(
    py: Python<'_>,
    values: Vec<T>,
    columns: usize,
) -> PyResult<Bound<'_, PyArray2<T>>> {
    let rows = values.len() / columns;
    values.into_pyarray(py).reshape([rows, columns])
}

pub fn layout(channels: usize, bgr: bool) -> PyResult<Layout> {
    match (channels, bgr) {
        (1, _) => Ok(Layout::Gray),
        (3, false) => Ok(Layout::Rgb),
        (3, true) => Ok(Layout::Bgr),
        (4, false) => Ok(Layout::Rgba),
        (4, true) => Ok(Layout::Bgra),
        _ => Err(PyValueError::new_err(format!("an image has 1, 3 or 4 channels, not {channels}"))),
    }
}

pub fn view<'a>(pixels: &'a Pixels, bgr: bool) -> PyResult<ImageView<'a>> {
    let shape = pixels.shape();
    ImageView::new(values(pixels)?, shape[1], shape[0], layout(shape[2], bgr)?).or_raise()
}
