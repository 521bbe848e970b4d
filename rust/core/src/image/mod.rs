//! Pixels: views, pyramids, integral images, feature planes and warps.

mod channels;
mod integral;
mod integrals;
pub mod planes;
mod pyramid;
mod raster;
mod resample;
mod view;
mod warp;

pub(crate) use channels::{Channel, Channels};
pub use integral::Integral;
pub use integrals::{Integrals, MAX_ROW};
pub use pyramid::Pyramid;
pub(crate) use pyramid::{Region, Resampler};
pub use raster::Raster;
pub use view::{ImageView, Layout, MAX_PIXELS};
pub use warp::{Pose, render};
