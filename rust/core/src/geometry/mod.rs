//! Robust two-view geometry from point matches, on the loop of [`ransac`](crate::ransac).
//!
//! ```
//! use waldvision::Deadline;
//! use waldvision::geometry::{Matches, Model, Status, fit};
//! use waldvision::ransac::Options;
//!
//! let first: Vec<_> = (0..50).map(|i| [(i * 37 % 101) as f64, (i * i % 89) as f64]).collect();
//! let mut second: Vec<_> = first.iter().map(|[x, y]| [2.0 * x + 5.0, 2.0 * y]).collect();
//! second[..20].reverse();
//! let matches = Matches { first: &first, second: &second, distances: None };
//! let found = fit(Model::Homography, matches, &Options::new(1.0), &Deadline::default())?;
//! assert_eq!(found.status, Status::Found);
//! assert!((found.matrix.unwrap()[0][2] - 5.0).abs() < 1e-3);
//! # Ok::<(), waldvision::Error>(())
//! ```

mod affine;
mod algebra;
mod chance;
mod essential;
mod fit;
mod five_point;
mod fundamental;
mod homography;
mod line;
mod matches;
mod plane;
mod refine;
mod roots;

pub use essential::Pose;
pub use fit::{Fit, Model, Status, fit, fit_batch};
pub use matches::Matches;

/// A 3x3 matrix, as rows.
pub type Matrix = [[f64; 3]; 3];
