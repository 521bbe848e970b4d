use numpy::prelude::*;
use numpy::{PyArray1, PyArray2, PyArray4};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use waldvision::boost::{self, Draw, FERN_BYTES, Fern, Search};
use waldvision::image::planes::Family;
use waldvision::image::{self, ImageView, Pose};

use crate::convert::{Array1, Array2, Array4, OrRaise, layout, matrix, rows};

/// Patches, and the rows of them to use.
type Drawn<'py> = (Array2<'py, u8>, Array1<'py, i64>);

/// A window size, with the families of planes that its tests may read.
#[pyclass(frozen, module = "waldvision._core")]
pub struct Window {
    window: boost::Window,
    families: Vec<Family>,
}

#[pymethods]
impl Window {
    #[new]
    fn new(size: [usize; 2], color: bool, planes: Vec<String>) -> PyResult<Self> {
        let families =
            planes.iter().map(|name| name.parse()).collect::<Result<_, _>>().or_raise()?;
        Ok(Self { window: boost::Window::new(size, color).or_raise()?, families })
    }

    #[getter]
    fn patch_len(&self) -> usize {
        self.window.patch_len()
    }

    fn patches<'py>(
        &self,
        py: Python<'py>,
        crops: Array4<u8>,
    ) -> PyResult<Bound<'py, PyArray2<u8>>> {
        let [across, down] = self.window.cells();
        if crops.shape()[1..3] != [2 * down, 2 * across] {
            return Err(PyValueError::new_err("crops must have the window's size"));
        }
        let (layout, crops) = (layout(crops.shape()[3], false)?, crops.values());
        matrix(
            py,
            py.detach(|| self.window.patches(crops, layout)).or_raise()?,
            self.window.patch_len(),
        )
    }

    fn table(&self, py: Python<'_>, patches: Array2<u8>) -> PyResult<Table> {
        let patches = patches.values();
        py.detach(|| boost::Table::new(self.window, &self.families, patches)).map(Table).or_raise()
    }

    fn best_fern(
        &self,
        py: Python<'_>,
        positives: Drawn,
        negatives: Drawn,
        candidates: usize,
        refinements: usize,
        seed: u64,
    ) -> PyResult<[u8; FERN_BYTES]> {
        // Indices are copied: another thread could change them once they have been checked.
        let copied =
            |drawn: &Drawn| drawn.1.values().iter().map(|&row| row as usize).collect::<Vec<_>>();
        let rows = [copied(&positives), copied(&negatives)];
        let positives = Draw { patches: positives.0.values(), rows: &rows[0] };
        let negatives = Draw { patches: negatives.0.values(), rows: &rows[1] };
        let search =
            Search { window: self.window, families: &self.families, candidates, refinements, seed };
        py.detach(|| search.best_fern(positives, negatives)).map(Fern::to_bytes).or_raise()
    }
}

#[pyclass(frozen, module = "waldvision._core")]
pub struct Table(boost::Table);

#[pymethods]
impl Table {
    fn leaves<'py>(
        &self,
        py: Python<'py>,
        fern: [u8; FERN_BYTES],
    ) -> PyResult<Bound<'py, PyArray1<u8>>> {
        Ok(py.detach(|| self.0.leaves(&Fern::from_bytes(&fern))).or_raise()?.into_pyarray(py))
    }
}

/// A row of `poses` is: four weights across, four down, blur, gain, offset and two of shading.
#[pyfunction]
pub fn render<'py>(
    py: Python<'py>,
    pictures: Array4<u8>,
    chosen: Array1<i64>,
    poses: Array2<f32>,
    size: [usize; 2],
) -> PyResult<Bound<'py, PyArray4<u8>>> {
    let [height, width, channels] = [1, 2, 3].map(|axis| pictures.shape()[axis]);
    let layout = layout(channels, false)?;
    let pictures = pictures.values().chunks_exact((height * width * channels).max(1));
    let pictures = pictures.map(|data| ImageView::new(data, width, height, layout));
    let pictures = pictures.collect::<Result<Vec<_>, _>>().or_raise()?;
    let pose = |(&picture, &row): (&i64, &[f32; 13])| {
        let [a, b, c, d, e, f, g, h, blur, gain, offset, across, down] = row;
        let mapping = [[a, b, c, d], [e, f, g, h]];
        Pose { picture: picture as usize, mapping, blur, gain, offset, shading: [across, down] }
    };
    let poses: Vec<_> = chosen.values().iter().zip(rows(&poses)?).map(pose).collect();
    let crops = py.detach(|| image::render(&pictures, &poses, size)).or_raise()?;
    crops.into_pyarray(py).reshape([poses.len(), size[1], size[0], channels])
}

/// `columns` has a row for each feature.
#[pyfunction]
pub fn column_histograms<'py>(
    columns: Array2<'py, u8>,
    rows: Array1<u32>,
    weights: Array1<f64>,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let (py, height) = (columns.py(), columns.shape()[1]);
    let (columns, rows, weights) = (columns.values(), rows.values(), weights.values());
    let sums = py
        .detach(|| waldvision::boost::column_histograms(columns, height, rows, weights))
        .or_raise()?;
    matrix(py, sums.into_flattened(), waldvision::boost::COLUMN_BINS)
}
