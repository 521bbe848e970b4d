use numpy::prelude::*;
use numpy::{PyArray1, PyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use waldvision::detect::{self, Background, Cascade, Detections, Mining, Variant};

use crate::convert::{Array1, Array2, OrRaise, Pixels, matrix, rects, rows, view};

type Vector<'py, T> = Bound<'py, PyArray1<T>>;
type Matrix<'py, T> = Bound<'py, PyArray2<T>>;
/// Boxes, scores, classes, windows and evaluations.
type Found<'py> = (Matrix<'py, f64>, Vector<'py, f64>, Vector<'py, i64>, u64, u64);
/// Pixels, objects and ignored boxes.
type Scene<'py> = (Pixels<'py>, Array2<'py, f64>, Array2<'py, f64>);

#[pyclass(frozen, module = "waldvision._core")]
pub struct Options(detect::Options);

#[pymethods]
impl Options {
    #[new]
    #[expect(clippy::too_many_arguments, reason = "one for each option")]
    fn new(
        min_size: Option<f64>,
        max_size: Option<f64>,
        region: Option<[f64; 4]>,
        scale_step: Option<f64>,
        threshold: Option<f64>,
        miss_rate: Option<f64>,
        group: bool,
        clip: bool,
    ) -> Self {
        let region = region.map(Into::into);
        Self(detect::Options {
            min_size,
            max_size,
            region,
            scale_step,
            threshold,
            miss_rate,
            group,
            clip,
        })
    }
}

fn found(py: Python<'_>, Detections { objects, work }: Detections) -> PyResult<Found<'_>> {
    let edges = objects.iter().flat_map(|object| <[f64; 4]>::from(object.rect)).collect();
    let scores = PyArray1::from_iter(py, objects.iter().map(|object| object.score));
    let classes = PyArray1::from_iter(py, objects.iter().map(|object| object.class as i64));
    Ok((matrix(py, edges, 4)?, scores, classes, work.windows, work.evaluations))
}

#[pyclass(frozen, module = "waldvision._core")]
pub struct Model(detect::Model);

#[pymethods]
impl Model {
    #[new]
    fn new(header: &str, tables: Vec<[PyBackedBytes; 5]>) -> PyResult<Self> {
        let cascades = tables
            .iter()
            .map(|tables| Cascade::from_tables(tables.each_ref().map(|table| &table[..])));
        let cascades = cascades.collect::<Result<_, _>>().or_raise()?;
        detect::Model::new(serde_json::from_str(header).or_raise()?, cascades).map(Self).or_raise()
    }

    #[staticmethod]
    fn from_bytes(data: &[u8]) -> PyResult<Self> {
        detect::Model::from_bytes(data).map(Self).or_raise()
    }

    fn to_bytes(&self) -> PyResult<Vec<u8>> {
        self.0.to_bytes().or_raise()
    }

    fn header(&self) -> PyResult<String> {
        serde_json::to_string(self.0.header()).or_raise()
    }

    fn tables(&self) -> Vec<[Vec<u8>; 5]> {
        self.0.cascades().iter().map(Cascade::to_tables).collect()
    }

    /// Each image comes with its `bgr` flag.
    fn detect<'py>(
        &self,
        py: Python<'py>,
        images: Vec<(Pixels<'py>, bool)>,
        options: &Options,
    ) -> PyResult<Vec<Found<'py>>> {
        let images =
            images.iter().map(|(pixels, bgr)| view(pixels, *bgr)).collect::<PyResult<Vec<_>>>()?;
        let results = py.detach(|| self.0.detect_batch(&images, &options.0));
        results.into_iter().map(|result| found(py, result.or_raise()?)).collect()
    }

    fn score<'py>(
        &self,
        py: Python<'py>,
        pixels: Pixels<'py>,
        bgr: bool,
        boxes: Array2<f64>,
        index: usize,
    ) -> PyResult<Vector<'py, f64>> {
        let (image, boxes) = (view(&pixels, bgr)?, rects(&boxes)?);
        Ok(py.detach(|| self.0.score(image, &boxes, index)).or_raise()?.into_pyarray(py))
    }

    /// Whether each patch survives, and its raw score if so.
    fn classify<'py>(
        &self,
        py: Python<'py>,
        patches: Array2<u8>,
        index: usize,
        miss_rate: Option<f64>,
    ) -> PyResult<(Vector<'py, bool>, Vector<'py, i16>)> {
        let patches = patches.values();
        let scores = py.detach(|| self.0.classify(patches, index, miss_rate)).or_raise()?;
        let survived = PyArray1::from_iter(py, scores.iter().map(Option::is_some));
        Ok((
            survived,
            PyArray1::from_iter(py, scores.iter().map(|score| score.unwrap_or(i16::MIN))),
        ))
    }

    /// A row of `variants` is: transpose, flip across, flip down, smallest and largest size,
    /// stretch, gamma and gain. Returns flat patches, scores, windows scanned and windows found.
    #[expect(clippy::too_many_arguments, reason = "one for each setting")]
    fn mine<'py>(
        &self,
        py: Python<'py>,
        scenes: Vec<Scene<'py>>,
        variants: Array2<f64>,
        seeds: Array1<u64>,
        keep: f64,
        limit: usize,
        overlap: f64,
    ) -> PyResult<(Vector<'py, u8>, Vector<'py, i16>, u64, u64)> {
        let (variants, seeds) = (rows::<_, 8>(&variants)?, seeds.values());
        if variants.len() != scenes.len() || seeds.len() != scenes.len() {
            return Err(PyValueError::new_err("each scene needs one variant and one seed"));
        }
        let mut backgrounds = Vec::new();
        for (((pixels, objects, ignored), &row), &seed) in scenes.iter().zip(variants).zip(seeds) {
            let [transpose, across, down, low, high, stretch, gamma, gain] = row;
            let (transpose, flip) = (transpose != 0.0, [across != 0.0, down != 0.0]);
            backgrounds.push(Background {
                image: view(pixels, false)?,
                objects: rects(objects)?,
                ignored: rects(ignored)?,
                variant: Variant {
                    transpose,
                    flip,
                    sizes: [low, high],
                    stretch,
                    gamma,
                    gain,
                    seed,
                },
            });
        }
        let mined =
            py.detach(|| self.0.mine(&backgrounds, Mining { keep, limit, overlap })).or_raise()?;
        Ok((
            mined.patches.into_pyarray(py),
            mined.scores.into_pyarray(py),
            mined.windows,
            mined.found,
        ))
    }
}
