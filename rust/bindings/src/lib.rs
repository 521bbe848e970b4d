//! `waldvision._core`: checks and converts arguments and releases the GIL. No algorithm lives here.

mod archive;
mod cascade;
mod convert;
mod detect;
mod geometry;
mod interrupt;
mod keypoints;
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "an allocator cannot be written without it")]
mod pages;
mod search;
mod segment;
mod shape;
mod structured;
mod track;
mod train;
mod verify;
mod words;

use pyo3::prelude::*;
use waldvision::{simd, threads};

use convert::OrRaise;

#[pyfunction]
fn simd_level() -> PyResult<&'static str> {
    waldvision::check_environment().or_raise()?;
    Ok(simd::level_name())
}

#[pyfunction]
fn simd_levels() -> Vec<&'static str> {
    simd::available_levels()
}

#[pyfunction]
fn cap_simd_level(name: &str) -> PyResult<()> {
    simd::cap_level(name).or_raise()
}

#[pyfunction]
fn num_threads() -> PyResult<usize> {
    waldvision::check_environment().or_raise()?;
    Ok(threads::count())
}

#[pyfunction]
fn set_num_threads(count: usize) -> PyResult<()> {
    threads::set_count(count).or_raise()
}

#[pyfunction]
fn with_threads<'py>(most: usize, work: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    threads::limited(most, || work.call0())
}

#[pymodule]
mod _core {
    #[pymodule_export]
    use super::archive::{pack, unpack};
    #[pymodule_export]
    use super::cascade::{Cascade, group_rectangles, integral_images};
    #[pymodule_export]
    use super::detect::{Model, Options};
    #[pymodule_export]
    use super::geometry::fit_pairs;
    #[pymodule_export]
    use super::keypoints::{hessian_laplace, kadir_brady};
    #[pymodule_export]
    use super::search::{
        Curves, Query, SearchOptions, best_boxes, retrieve, sliding_window, upper_bounds,
    };
    #[pymodule_export]
    use super::segment::{best_labelling, felzenszwalb, separators};
    #[pymodule_export]
    use super::shape::VoteMaps;
    #[pymodule_export]
    use super::structured::{WorkingSet, intersection_kernel, solve_with_gram};
    #[pymodule_export]
    use super::track::{Tracker, selective_search, update_trackers};
    #[pymodule_export]
    use super::train::{Table, Window, column_histograms, render};
    #[pymodule_export]
    use super::verify::verify_matches;
    #[pymodule_export]
    use super::words::{Vocabulary, Words, dense_descriptors};
    #[pymodule_export]
    use super::{
        cap_simd_level, num_threads, set_num_threads, simd_level, simd_levels, with_threads,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const MAX_PIXELS: usize = waldvision::image::MAX_PIXELS;
    #[pymodule_export]
    const MAX_POINTS: usize = waldvision::ransac::MAX_POINTS;
    #[pymodule_export]
    const MAX_THREADS: usize = waldvision::threads::MAX_THREADS;
    #[pymodule_export]
    const MAX_FERNS: usize = waldvision::detect::MAX_FERNS;
    #[pymodule_export]
    const MAX_FILE_BYTES: usize = waldvision::detect::MAX_FILE_BYTES;
    #[pymodule_export]
    const LEAVES: usize = waldvision::boost::LEAVES;
    #[pymodule_export]
    const SCORE_UNIT: f64 = waldvision::detect::SCORE_UNIT;
    #[pymodule_export]
    const BOX_UNIT: f64 = waldvision::detect::BOX_UNIT;
}
