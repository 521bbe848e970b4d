#![doc = include_str!("../README.md")]
#![warn(missing_docs)]

pub mod archive;
pub mod boost;
pub mod cascade;
mod deadline;
pub mod detect;
mod error;
pub mod geometry;
pub mod image;
pub mod keypoints;
mod memory;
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
pub use memory::{MAX_ARRAY_BYTES, MAX_SURVIVORS, check_memory};
pub use rect::Rect;

/// Fails if `WALDVISION_SIMD` or `WALDVISION_NUM_THREADS` holds a value that means nothing.
pub fn check_environment() -> Result<()> {
    simd::from_environment()?;
    threads::from_environment().map(drop)
}
