//! Computer vision under a time budget: spend computation only where the answer is in doubt.
//!
//! ```no_run
//! use waldvision::detect::{Model, Options};
//! use waldvision::image::{ImageView, Layout};
//!
//! let model = Model::from_bytes(&std::fs::read("face.safetensors")?)?;
//! let pixels = vec![0; 640 * 480];
//! let image = ImageView::new(&pixels, 640, 480, Layout::Gray)?;
//! for found in model.detect(image, &Options::default())?.objects {
//!     println!("{:?} scores {}", found.rect, found.score);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Results never depend on the [number of threads](threads). The [vector level](simd) changes only
//! the rounding in [`ransac`] and [`words`], and only on processors without fused multiply-add.

pub mod archive;
pub mod boost;
pub mod cascade;
mod deadline;
pub mod detect;
mod error;
pub mod geometry;
pub mod image;
pub mod keypoints;
pub mod proposals;
pub mod ransac;
mod rect;
pub mod search;
pub mod segment;
pub mod simd;
pub mod sprt;
pub mod structured;
pub mod threads;
pub mod track;
pub mod verify;
pub mod words;

pub use deadline::Deadline;
pub use error::{Error, Result};
pub use rect::Rect;

/// Fails if `WALDVISION_SIMD` or `WALDVISION_NUM_THREADS` holds a value that means nothing.
pub fn check_environment() -> Result<()> {
    simd::from_environment()?;
    threads::from_environment().map(drop)
}
