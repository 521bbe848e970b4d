//! Superpixels, and minimum cuts of graphs such as theirs.

mod felzenszwalb;
mod flow;

pub use felzenszwalb::{PixelGraph, Segments};
pub use flow::{Network, separators};
