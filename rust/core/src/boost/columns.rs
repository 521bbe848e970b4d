//! The weak-learner search for tabular data, whose values have been sorted into 256 bins.

use crate::error::ensure;
use crate::memory::check_array;
use crate::{Result, threads};

/// One bin for each value of a byte.
pub const COLUMN_BINS: usize = 256;
const PARALLEL_CELLS: usize = 1 << 18;

/// For each column of `height` bins, the summed weight of the listed `rows` in each bin.
pub fn column_histograms(
    columns: &[u8],
    height: usize,
    rows: &[u32],
    weights: &[f64],
) -> Result<Vec<[f64; COLUMN_BINS]>> {
    ensure!(
        height > 0
            && columns.len().is_multiple_of(height)
            && rows.len() == weights.len()
            && rows.iter().all(|&row| (row as usize) < height),
        Argument,
        "each weight must have a row of the table"
    );
    check_array::<f64>(
        &[columns.len() / height, COLUMN_BINS],
        "the histograms",
        "use fewer columns",
    )?;
    // Several columns share each load of a row and its weight, and do not wait for each other.
    let groups = threads::map_if(
        columns.len() / height * rows.len() > PARALLEL_CELLS,
        columns.chunks(4 * height),
        |group| {
            let columns =
                [0, 1, 2, 3].map(|i| &group[(i * height).min(group.len() - height)..][..height]);
            let mut sums = [[0.0; COLUMN_BINS]; 4];
            for (&row, weight) in rows.iter().zip(weights) {
                for (sums, column) in sums.iter_mut().zip(columns) {
                    sums[usize::from(column[row as usize])] += weight;
                }
            }
            sums[..group.len() / height].to_vec()
        },
    );
    Ok(groups.concat())
}
