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
//! Results never depend on the [vector level](simd) or the [number of threads](threads).

pub mod boost;
pub mod detect;
mod error;
pub mod image;
mod rect;
pub mod simd;
pub mod threads;

pub use error::{Error, Result};
pub use rect::Rect;

/// Fails if `WALDVISION_SIMD` or `WALDVISION_NUM_THREADS` holds a value that means nothing.
pub fn check_environment() -> Result<()> {
    simd::from_environment()?;
    threads::from_environment().map(drop)
}
