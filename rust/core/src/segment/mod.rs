//! Superpixels, and minimum cuts of graphs such as theirs.

mod felzenszwalb;
mod flow;
mod raster;

pub use felzenszwalb::{PixelGraph, Segments};
pub use flow::{Network, separators};
pub use raster::Raster;
