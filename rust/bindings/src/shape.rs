//! The implicit shape model.

use numpy::prelude::*;
use pyo3::prelude::*;
use waldvision::search::{self as core, Voter};

use crate::convert::{Array1, Array2, Array4, OrRaise, rows};
use crate::interrupt;
use crate::search::{SearchOptions, status};

#[pyclass(frozen, module = "waldvision._core")]
pub struct VoteMaps(core::VoteMaps);

/// Centre and scale index, score, gap, status and steps.
type Fields = (Option<[u32; 3]>, f64, f64, &'static str, u64);

#[pymethods]
impl VoteMaps {
    #[new]
    fn new(votes: Array4<f32>, bin: [f32; 3]) -> PyResult<Self> {
        let shape = votes.shape();
        Ok(Self(
            core::VoteMaps::new(votes.values(), [shape[3], shape[2], shape[1]], bin).or_raise()?,
        ))
    }

    /// `places` holds x, y and log scale.
    fn search(
        &self,
        places: Array2<f32>,
        words: Array1<u32>,
        size: [u32; 2],
        step: u32,
        scales: Vec<f32>,
        settings: &SearchOptions,
    ) -> PyResult<Fields> {
        let voter = |(&[x, y, log_scale], &word): (&[f32; 3], &u32)| Voter {
            point: [x, y],
            log_scale,
            word,
        };
        let voters: Vec<_> = rows(&places)?.iter().zip(words.values()).map(voter).collect();
        let core::Options { min_score, budget, .. } = settings.options;
        let search = |cancelled: &(dyn Fn() -> bool + Sync)| {
            self.0.search(
                &voters,
                size,
                step,
                &scales,
                min_score,
                budget,
                &settings.deadline(cancelled)?,
            )
        };
        let placed = interrupt::detach(places.py(), search)?.or_raise()?;
        Ok((placed.best, placed.score, placed.gap, status(placed.stop), placed.steps))
    }
}
