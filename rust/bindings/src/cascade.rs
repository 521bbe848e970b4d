//! OpenCV's cascades, and integral images.

use numpy::{PyArray1, PyArray2};
use pyo3::prelude::*;
use waldvision::Deadline;
use waldvision::cascade::{self as core, Hit, Options};
use waldvision::image::Integrals;

use crate::convert::{Array2, OrRaise, Pixels, matrix, rows, view};
use crate::interrupt;

/// Boxes, counts and weights.
type Hits<'py> = (Bound<'py, PyArray2<i32>>, Bound<'py, PyArray1<i32>>, Bound<'py, PyArray1<f64>>);

fn arrays<'py>(py: Python<'py>, hits: &[Hit]) -> PyResult<Hits<'py>> {
    let boxes =
        matrix(py, hits.iter().flat_map(|hit| hit.rect).map(|value| value as i32).collect(), 4)?;
    Ok((
        boxes,
        PyArray1::from_iter(py, hits.iter().map(|hit| hit.count as i32)),
        PyArray1::from_iter(py, hits.iter().map(|hit| hit.weight)),
    ))
}

#[pyclass(frozen, module = "waldvision._core")]
pub struct Cascade(core::Cascade);

#[pymethods]
impl Cascade {
    #[new]
    fn new(py: Python, xml: &[u8]) -> PyResult<Self> {
        Ok(Self(py.detach(|| core::Cascade::from_xml(xml)).or_raise()?))
    }

    /// The window, the number of stages, and whether the features are Haar's.
    fn facts(&self) -> ((usize, usize), usize, bool) {
        (self.0.window().into(), self.0.stages(), self.0.is_haar())
    }

    fn detect<'py>(
        &self,
        pixels: Pixels<'py>,
        bgr: bool,
        scale_factor: f64,
        min_neighbors: u32,
        min_size: [i64; 2],
        max_size: [i64; 2],
    ) -> PyResult<(Hits<'py>, u64)> {
        let (py, image, options) = (
            pixels.py(),
            view(&pixels, bgr)?,
            Options { scale_factor, min_neighbors, min_size, max_size },
        );
        let found = interrupt::detach(py, |cancelled| {
            self.0.detect(image, &options, &Deadline::default().or_when(cancelled))
        })?
        .or_raise()?;
        Ok((arrays(py, &found.hits)?, found.windows))
    }
}

#[pyfunction]
pub fn group_rectangles<'py>(
    boxes: Array2<'py, i32>,
    min_neighbors: u32,
    eps: f64,
) -> PyResult<Hits<'py>> {
    let hits = rows(&boxes)?
        .iter()
        .map(|rect: &[i32; 4]| Hit { rect: rect.map(i64::from), count: 1, weight: 0.0 })
        .collect();
    arrays(boxes.py(), &boxes.py().detach(|| core::group(hits, min_neighbors, eps)))
}

/// Sums, squares and tilted sums. Those that are not asked for have no rows.
#[pyfunction]
pub fn integral_images<'py>(
    pixels: Pixels<'py>,
    squares: bool,
    tilted: bool,
) -> PyResult<Vec<Bound<'py, PyArray2<u64>>>> {
    let (py, image) = (pixels.py(), view(&pixels, false)?);
    let all = py.detach(|| Integrals::<u64>::of(image, squares, tilted)).or_raise()?;
    [all.sums, all.squares, all.tilted]
        .into_iter()
        .map(|table| matrix(py, table, image.width() + 1))
        .collect()
}
