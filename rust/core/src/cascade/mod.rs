//! OpenCV's Haar and LBP cascades (Viola and Jones, 2001), with identical results.
//!
//! A filter in 16-bit vector arithmetic runs on adjacent windows. It errs only in a window's favour,
//! and the few that pass all its stages are run again, erring the other way.
//! Any stage on which the two runs differ is decided with OpenCV's own arithmetic.
//!
//! ```no_run
//! use waldvision::cascade::{Cascade, Options};
//! use waldvision::image::{ImageView, Layout};
//!
//! let cascade = Cascade::from_xml(&std::fs::read("haarcascade_eye.xml")?)?;
//! let pixels = vec![0; 640 * 480];
//! let image = ImageView::new(&pixels, 640, 480, Layout::Gray)?;
//! for hit in cascade.detect(image, &Options::default(), &Default::default())?.hits {
//!     println!("{:?} has {} neighbours", hit.rect, hit.count);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod exact;
mod filter;
mod group;
mod kernel;
mod levels;
mod model;
mod planes;
mod program;
mod resize;
mod scan;
mod xml;

pub use group::{Hit, group};
pub use levels::Options;
pub use scan::{Cascade, Found};
