//! Superpixels and cuts.

use numpy::prelude::*;
use numpy::{PyArray1, PyArray2};
use pyo3::prelude::*;
use waldvision::image::Raster;
use waldvision::segment::{self as core, Network, PixelGraph};

use crate::convert::{Array1, Array2, OrRaise, Pixels, matrix, rows, view_with_room};

#[pyfunction]
pub fn felzenszwalb<'py>(
    pixels: Pixels<'py>,
    bgr: bool,
    scale: f32,
    sigma: f32,
    min_size: u32,
) -> PyResult<Bound<'py, PyArray2<u32>>> {
    let (py, image) = (pixels.py(), view_with_room(&pixels, bgr, 64.0)?);
    let segments = py.detach(|| {
        let channels: Vec<_> =
            Raster::channels(image).iter().map(|channel| channel.blurred(sigma)).collect();
        PixelGraph::new(&channels).segments(scale, min_size)
    });
    matrix(py, segments.labels, image.width())
}

#[pyfunction]
pub fn best_labelling<'py>(
    costs: Array1<'py, f64>,
    edges: Array2<u32>,
    weights: Array1<f64>,
) -> PyResult<Bound<'py, PyArray1<bool>>> {
    let (py, costs, edges, weights) = (costs.py(), costs.values(), rows(&edges)?, weights.values());
    Ok(py.detach(|| Network::best_labelling(costs, edges, weights)).or_raise()?.into_pyarray(py))
}

#[pyfunction]
pub fn separators(
    py: Python,
    shares: Array1<f64>,
    edges: Array2<u32>,
    ends: [usize; 2],
    limit: f64,
) -> PyResult<Vec<Vec<u32>>> {
    let (shares, edges) = (shares.values(), rows(&edges)?);
    py.detach(|| core::separators(shares, edges, ends, limit)).or_raise()
}
