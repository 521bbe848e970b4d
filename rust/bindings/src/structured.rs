//! The hot loops of structured SVMs.

use numpy::prelude::*;
use numpy::{PyArray1, PyArray2};
use pyo3::prelude::*;
use waldvision::Deadline;
use waldvision::structured::{self as core, Vector};

use crate::convert::{Array1, Array2, OrRaise};
use crate::interrupt;

type Floats<'py> = Bound<'py, PyArray1<f64>>;

#[pyclass(module = "waldvision._core")]
pub struct WorkingSet(core::WorkingSet);

#[pymethods]
impl WorkingSet {
    #[new]
    fn new(dimensions: usize, cap: f64, nonnegative: Vec<usize>, seed: u64) -> PyResult<Self> {
        Ok(Self(core::WorkingSet::new(dimensions, cap, &nonnegative, seed).or_raise()?))
    }

    fn weights<'py>(&self, py: Python<'py>) -> Floats<'py> {
        self.0.weights().to_pyarray(py)
    }

    fn dual(&self) -> f64 {
        self.0.dual()
    }

    fn set_cap(&mut self, cap: f64) {
        self.0.set_cap(cap);
    }

    fn add(
        &mut self,
        block: u32,
        loss: f64,
        indices: Option<Array1<u32>>,
        features: Array1<f64>,
    ) -> PyResult<(f64, f64)> {
        let vector = Vector::new(
            indices.as_ref().map(Array1::values),
            features.values(),
            self.0.weights().len(),
        );
        Ok(self.0.add(block as usize, loss, vector.or_raise()?))
    }

    fn solve(&mut self, py: Python, tolerance: f64, sweeps: u32) -> PyResult<f64> {
        interrupt::detach(py, |cancelled| {
            self.0.solve(tolerance, sweeps as usize, &Deadline::default().or_when(cancelled))
        })
    }

    fn prune(&mut self, patience: u32) {
        self.0.prune(patience);
    }

    fn joint_plane<'py>(&mut self, weights: Array1<'py, f64>) -> PyResult<(f64, Floats<'py>)> {
        let (py, weights) = (weights.py(), weights.values());
        let (loss, features) = py.detach(|| self.0.joint_plane(weights)).or_raise()?;
        Ok((loss, features.into_pyarray(py)))
    }
}

#[pyfunction]
pub fn solve_with_gram<'py>(
    gram: Array2<'py, f64>,
    losses: Array1<f64>,
    blocks: Array1<u32>,
    alphas: Array1<f64>,
    cap: f64,
    tolerance: f64,
) -> PyResult<Floats<'py>> {
    let (py, mut alphas) = (gram.py(), alphas.values().to_vec());
    let (gram, losses, blocks) = (gram.values(), losses.values(), blocks.values());
    let solve = |cancelled: &(dyn Fn() -> bool + Sync)| {
        core::solve_with_gram(
            gram,
            losses,
            blocks,
            &mut alphas,
            cap,
            tolerance,
            &Deadline::default().or_when(cancelled),
        )
    };
    interrupt::detach(py, solve)?.or_raise()?;
    Ok(alphas.into_pyarray(py))
}

#[pyfunction]
pub fn intersection_kernel<'py>(
    first: Array2<'py, f32>,
    second: Array2<f32>,
) -> PyResult<Bound<'py, PyArray2<f32>>> {
    let (py, shape, width) = (first.py(), [first.shape()[0], second.shape()[0]], first.shape()[1]);
    let (first, second) = (first.values(), second.values());
    py.detach(|| core::intersection_kernel(first, second, width))
        .or_raise()?
        .into_pyarray(py)
        .reshape(shape)
}
