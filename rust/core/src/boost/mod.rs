//! Weak classifiers on feature planes, and the search for the best one.

mod batch;
mod candidates;
mod columns;
mod fern;
pub(crate) mod kernel;
mod search;
mod table;

pub use batch::Window;
pub(crate) use batch::{Batch, LANES};
pub use columns::{COLUMN_BINS, column_histograms};
pub(crate) use fern::PlacedFern;
pub use fern::{FERN_BYTES, Fern, LEAVES, Probe, TESTS, Test};
pub use search::{Draw, Search};
pub use table::Table;
