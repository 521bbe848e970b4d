//! Subwindow search.

use std::sync::OnceLock;

use numpy::PyArray1;
use numpy::prelude::*;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use waldvision::search::{
    self as core, BoxSet, Budget, Found, Limits, Map, Measure, Quality, Stop, Weight, Window,
};
use waldvision::{Deadline, Rect, threads};

use crate::convert::{Array1, Array2, Array3, OrRaise, rects, rows};
use crate::interrupt;
use crate::words::Words;

#[pyclass(frozen, module = "waldvision._core")]
pub struct SearchOptions {
    pub options: core::Options,
    time_limit: Option<f64>,
}

#[pymethods]
impl SearchOptions {
    #[new]
    fn new(
        limits: ([u32; 2], [u32; 2], u32, [f64; 2]),
        count: usize,
        margin: f64,
        min_score: f64,
        steps: u64,
        bytes: usize,
        time_limit: Option<f64>,
    ) -> Self {
        let (min_sides, max_sides, max_shorter_side, aspect) = limits;
        let limits = Limits { min_sides, max_sides, max_shorter_side, aspect };
        Self {
            options: core::Options {
                limits,
                count,
                margin,
                min_score,
                budget: Budget { steps, bytes },
            },
            time_limit,
        }
    }
}

impl SearchOptions {
    pub fn deadline<'a>(
        &self,
        cancelled: &'a (dyn Fn() -> bool + Sync),
    ) -> waldvision::Result<Deadline<'a>> {
        Ok(Deadline::after(self.time_limit)?.or_when(cancelled))
    }
}

#[pyclass(frozen, module = "waldvision._core")]
pub struct Query(core::Query);

#[pymethods]
impl Query {
    #[new]
    fn new(histogram: Array1<f64>, chi_square: bool, min_points: Option<f64>) -> PyResult<Self> {
        let measure = if chi_square { Measure::ChiSquare } else { Measure::Intersection };
        Ok(Self(core::Query::new(histogram.values(), measure, min_points).or_raise()?))
    }
}

#[pyclass(frozen, module = "waldvision._core")]
pub struct Curves(core::Curves);

#[pymethods]
impl Curves {
    #[new]
    fn new(scores: Array2<f64>) -> PyResult<Self> {
        Ok(Self(core::Curves::new(map(&scores)?).or_raise()?))
    }
}

/// A quality function as Python describes it.
#[derive(FromPyObject)]
pub enum Spec<'py> {
    Sum(Array2<'py, f64>),
    SingleSum(Array2<'py, f32>),
    Video(Array3<'py, f64>),
    Pyramid(Py<Words>, Vec<[u32; 2]>, Array2<'py, f64>),
    Histogram(Py<Words>, Py<Query>),
    Additive(Py<Words>, Py<Curves>),
    Callback([u32; 2], Py<PyAny>),
}

/// The same without the GIL. Its tables are built by the thread that searches.
enum Job<'a> {
    Sum(Map<'a, f64>),
    SingleSum(Map<'a, f32>),
    Video(&'a [f64], [usize; 2], usize),
    Pyramid(&'a Words, &'a [[u32; 2]], Map<'a, f64>),
    Histogram(&'a Words, &'a Query),
    Additive(&'a Words, &'a Curves),
    Callback([u32; 2], &'a Py<PyAny>),
}

fn map<'a, T: Weight + numpy::Element>(array: &'a Array2<T>) -> PyResult<Map<'a, T>> {
    Map::new(array.values(), array.shape()[1], array.shape()[0]).or_raise()
}

impl Spec<'_> {
    fn job(&self) -> PyResult<Job<'_>> {
        Ok(match self {
            Self::Sum(weights) => Job::Sum(map(weights)?),
            Self::SingleSum(weights) => Job::SingleSum(map(weights)?),
            Self::Video(weights) => Job::Video(
                weights.values(),
                [weights.shape()[2], weights.shape()[1]],
                weights.shape()[0],
            ),
            Self::Pyramid(words, levels, weights) => {
                Job::Pyramid(words.get(), levels, map(weights)?)
            }
            Self::Histogram(words, query) => Job::Histogram(words.get(), query.get()),
            Self::Additive(words, curves) => Job::Additive(words.get(), curves.get()),
            Self::Callback(size, bound) => Job::Callback(*size, bound),
        })
    }
}

struct Callback<'a> {
    size: [u32; 2],
    bound: &'a Py<PyAny>,
    raised: OnceLock<PyErr>,
}

impl Quality for Callback<'_> {
    fn size(&self) -> [u32; 2] {
        self.size
    }

    /// After an exception every set is hopeless, which ends the search.
    fn upper_bound(&self, set: &BoxSet) -> f64 {
        if self.raised.get().is_none() {
            match Python::attach(|py| self.bound.call1(py, (set.lowest, set.highest))?.extract(py))
            {
                Ok(bound) => return bound,
                Err(error) => _ = self.raised.set(error),
            }
        }
        f64::NEG_INFINITY
    }
}

/// Box, score, gap, status, steps and frames, as in `waldvision.search.SearchResult`.
type Fields = (Option<(u32, u32, u32, u32)>, f64, f64, &'static str, u64, Option<(u32, u32)>);

pub fn status(stop: Stop) -> &'static str {
    match stop {
        Stop::Proven => "optimal",
        Stop::Steps => "max_steps",
        Stop::Time => "time_limit",
        Stop::Memory => "memory_limit",
    }
}

fn fields(found: Found, video: Option<&core::Video>) -> Fields {
    let span = video.zip(found.window).map(|(video, window)| video.span(window));
    (
        found.window.map(Into::into),
        found.score,
        found.gap,
        status(found.stop),
        found.steps,
        span.map(|span| (span.start, span.end)),
    )
}

impl Job<'_> {
    fn with_quality<R>(
        &self,
        work: impl FnOnce(&dyn Quality, Option<&core::Video>) -> waldvision::Result<R>,
    ) -> PyResult<R> {
        match *self {
            Self::Sum(map) => work(&core::Sum::new(map).or_raise()?, None),
            Self::SingleSum(map) => work(&core::Sum::new(map).or_raise()?, None),
            Self::Video(weights, size, frames) => {
                core::Video::new(weights, size, frames).and_then(|video| work(&video, Some(&video)))
            }
            Self::Pyramid(words, levels, weights) => {
                work(&core::Pyramid::new(&words.0, levels, weights).or_raise()?, None)
            }
            Self::Histogram(words, query) => {
                work(&core::Histogram::new(&words.0, &query.0).or_raise()?, None)
            }
            Self::Additive(words, curves) => {
                work(&core::Additive::new(&words.0, &curves.0).or_raise()?, None)
            }
            Self::Callback(size, bound) => {
                let callback = Callback { size, bound, raised: OnceLock::new() };
                let result = work(&callback, None);
                return callback.raised.into_inner().map_or(result.or_raise(), Err);
            }
        }
        .or_raise()
    }

    fn search(
        &self,
        truths: Option<&[Rect]>,
        options: &core::Options,
        deadline: &Deadline,
    ) -> PyResult<Vec<Fields>> {
        let all = |found: Vec<Found>, video: Option<&core::Video>| {
            found.into_iter().map(|found| fields(found, video)).collect()
        };
        match (self, truths) {
            (&Self::Sum(map), None) => {
                Ok(all(core::best_sums(map, options, deadline).or_raise()?, None))
            }
            (&Self::SingleSum(map), None) => {
                Ok(all(core::best_sums(map, options, deadline).or_raise()?, None))
            }
            (_, None) => self.with_quality(|quality, video| {
                Ok(all(core::best_boxes(quality, options, deadline)?, video))
            }),
            (_, Some(truths)) => self.with_quality(|quality, video| {
                Ok(all(
                    core::best_boxes(&core::WithLoss { quality, truths }, options, deadline)?,
                    video,
                ))
            }),
        }
    }
}

/// Each job is a quality and, for a loss-augmented search, the true boxes.
#[pyfunction]
pub fn best_boxes(
    py: Python,
    jobs: Vec<(Spec, Option<Array2<f64>>)>,
    settings: &SearchOptions,
) -> PyResult<Vec<Vec<Fields>>> {
    let jobs = jobs
        .iter()
        .map(|(spec, truths)| Ok((spec.job()?, truths.as_ref().map(rects).transpose()?)));
    let jobs: Vec<_> = jobs.collect::<PyResult<_>>()?;
    let results = interrupt::detach(py, |cancelled| {
        threads::map(jobs.iter(), |(job, truths)| {
            job.search(
                truths.as_deref(),
                &settings.options,
                &settings.deadline(cancelled).or_raise()?,
            )
        })
    })?;
    let named = |(index, result): (usize, PyResult<_>)| {
        result.inspect_err(|error| {
            if jobs.len() > 1 {
                _ = error.add_note(py, format!("in item {index} of the batch"));
            }
        })
    };
    results.into_iter().enumerate().map(named).collect()
}

#[pyfunction]
pub fn sliding_window(
    py: Python,
    spec: Spec,
    step: u32,
    sides: Option<Vec<[u32; 2]>>,
    settings: &SearchOptions,
) -> PyResult<Fields> {
    let job = spec.job()?;
    interrupt::detach(py, |cancelled| {
        let deadline = settings.deadline(cancelled).or_raise()?;
        job.with_quality(|quality, video| {
            Ok(fields(
                core::sliding_window(
                    quality,
                    step,
                    sides.as_deref(),
                    &settings.options,
                    &deadline,
                )?,
                video,
            ))
        })
    })?
}

/// Each row holds the lowest and the highest edges of a set.
#[pyfunction]
pub fn upper_bounds<'py>(
    py: Python<'py>,
    spec: Spec,
    sets: Array2<u32>,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let (job, sets) = (spec.job()?, rows::<_, 8>(&sets)?);
    let bound = |quality: &dyn Quality, row: &[u32; 8]| {
        let (ends, size): (&[Window], _) = (row.as_chunks().0, quality.size());
        let inside = (0..4).all(|i| ends[0][i] <= ends[1][i] && ends[1][i] <= size[i % 2]);
        match Limits::default().tighten(BoxSet { lowest: ends[0], highest: ends[1] }) {
            Some(set) if inside => Ok(quality.upper_bound(&set)),
            _ => Err(PyValueError::new_err(format!(
                "{:?} is empty or outside the {}x{} image",
                ends[1], size[0], size[1]
            ))),
        }
    };
    let bounds: PyResult<Vec<f64>> = py.detach(|| {
        job.with_quality(|quality, _| Ok(sets.iter().map(|row| bound(quality, row)).collect()))
    })?;
    Ok(bounds?.into_pyarray(py))
}

type Hits = (Vec<(usize, Window, f64)>, f64, &'static str, u64);

#[pyfunction]
pub fn retrieve(
    py: Python,
    images: Vec<Py<Words>>,
    query: &Query,
    settings: &SearchOptions,
) -> PyResult<Hits> {
    let images: Vec<_> = images.iter().map(|words| &words.get().0).collect();
    let found = interrupt::detach(py, |cancelled| {
        core::retrieve(&images, &query.0, &settings.options, &settings.deadline(cancelled)?)
    })?
    .or_raise()?;
    Ok((
        found.hits.iter().map(|hit| (hit.image, hit.window, hit.score)).collect(),
        found.gap,
        status(found.stop),
        found.steps,
    ))
}
