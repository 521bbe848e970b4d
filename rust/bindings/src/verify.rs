//! Correspondence verification.

use numpy::PyArray2;
use pyo3::prelude::*;
use waldvision::Deadline;
use waldvision::verify::{Frame, Match, STATISTICS, Stage, Verdict, verify};

use crate::convert::{Array2, OrRaise, Pixels, matrix, rows, view};
use crate::interrupt;

type Verdicts<'py> = (Bound<'py, PyArray2<f64>>, Vec<Bound<'py, PyArray2<f32>>>);

/// A match's row has each image's point and frame, then the ratio. A stage has weights, reject and
/// accept. A verdict's row has the stage, score, steps and each stage's statistics.
#[pyfunction]
pub fn verify_matches<'py>(
    images: [(Pixels<'py>, bool); 2],
    matches: Array2<'py, f64>,
    stages: [([f64; STATISTICS], f64, f64); 4],
    regions: bool,
) -> PyResult<Verdicts<'py>> {
    let py = images[0].0.py();
    let views = [view(&images[0].0, images[0].1)?, view(&images[1].0, images[1].1)?];
    let frame = |row: &[f64]| Frame {
        point: [row[0], row[1]],
        matrix: [[row[2], row[3]], [row[4], row[5]]],
    };
    let matches: Vec<_> = rows::<_, 13>(&matches)?
        .iter()
        .map(|row| Match { frames: [frame(row), frame(&row[6..])], ratio: row[12] })
        .collect();
    let stages = stages.map(|(weights, reject, accept)| Stage { weights, reject, accept });
    let verdicts = interrupt::detach(py, |cancelled| {
        verify(views, &matches, &stages, regions, &Deadline::default().or_when(cancelled))
    })?
    .or_raise()?;
    let row = |one: &Verdict| {
        [one.stage as f64, one.score, one.steps.into()]
            .into_iter()
            .chain(one.statistics.into_iter().flatten())
    };
    let table = matrix(py, verdicts.iter().flat_map(row).collect(), 3 + 4 * STATISTICS)?;
    let grown = verdicts
        .into_iter()
        .filter(|_| regions)
        .map(|one| matrix(py, one.region.into_flattened(), 4));
    Ok((table, grown.collect::<PyResult<_>>()?))
}
