//! Between NumPy arrays and the core's types.

use std::ops::Deref;

use numpy::ndarray::Dimension;
use numpy::prelude::*;
use numpy::{Element, Ix1, Ix2, Ix3, Ix4, PyArray2, PyReadonlyArray};
use pyo3::exceptions::{PyMemoryError, PyValueError};
use pyo3::prelude::*;
use waldvision::Rect;
use waldvision::image::{ImageView, Layout};

/// An argument that is row-major and aligned. One that is not, as arrays from a network buffer
/// often are, is copied.
pub struct Array<'py, T: Element, D: Dimension>(PyReadonlyArray<'py, T, D>);

pub type Array1<'py, T> = Array<'py, T, Ix1>;
pub type Array2<'py, T> = Array<'py, T, Ix2>;
pub type Array3<'py, T> = Array<'py, T, Ix3>;
pub type Array4<'py, T> = Array<'py, T, Ix4>;

impl<'a, 'py, T: Element + 'a, D: Dimension + 'a> FromPyObject<'a, 'py> for Array<'py, T, D> {
    type Error = PyErr;

    fn extract(object: Borrowed<'a, 'py, PyAny>) -> PyResult<Self> {
        let array: PyReadonlyArray<T, D> = object.extract()?;
        if array.is_c_contiguous() && array.is_aligned() {
            return Ok(Self(array));
        }
        object.call_method1("copy", ("C",))?.extract().map(Self)
    }
}

impl<T: Element, D: Dimension> Array<'_, T, D> {
    pub fn values(&self) -> &[T] {
        // NumPy calls an empty array aligned wherever it points.
        if self.0.is_empty() { &[] } else { self.0.as_slice().expect("checked on extraction") }
    }
}

impl<'py, T: Element, D: Dimension> Deref for Array<'py, T, D> {
    type Target = PyReadonlyArray<'py, T, D>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

/// Pixels as (height, width, channels).
pub type Pixels<'py> = Array3<'py, u8>;

pub trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T, E: std::error::Error + 'static> OrRaise<T> for Result<T, E> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(|error| match (&error as &dyn std::error::Error).downcast_ref() {
            Some(waldvision::Error::Memory(_)) => PyMemoryError::new_err(error.to_string()),
            _ => PyValueError::new_err(error.to_string()),
        })
    }
}

pub fn rows<'a, T: Element, const N: usize>(array: &'a Array2<T>) -> PyResult<&'a [[T; N]]> {
    if array.shape()[1] != N {
        return Err(PyValueError::new_err(format!("the array must have {N} columns")));
    }
    Ok(array.values().as_chunks().0)
}

pub fn rects(array: &Array2<f64>) -> PyResult<Vec<Rect>> {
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

/// Like [`view`], for work that needs so many bytes a pixel and cannot fail by itself.
pub fn view_with_room<'a>(pixels: &'a Pixels, bgr: bool, bytes: f64) -> PyResult<ImageView<'a>> {
    let image = view(pixels, bgr)?;
    waldvision::check_memory(bytes * (image.width() * image.height()) as f64).or_raise()?;
    Ok(image)
}

pub fn view<'a>(pixels: &'a Pixels, bgr: bool) -> PyResult<ImageView<'a>> {
    let shape = pixels.shape();
    ImageView::new(pixels.values(), shape[1], shape[0], layout(shape[2], bgr)?).or_raise()
}
