//! Efficient Subwindow Search: the best of all boxes, by branch and bound (Lampert, Blaschko and
//! Hofmann, 2009).
//!
//! One best-first loop, [`Queue::run`], serves every search here. [`best_boxes`] runs it on sets
//! of boxes for any [`Quality`]. A quality of your own needs only a bound:
//!
//! ```
//! use waldvision::search::{BoxSet, Options, Quality, best_boxes};
//! use waldvision::Deadline;
//!
//! /// Boxes gain by their width and lose by their bottom edge.
//! struct WideAndHigh;
//!
//! impl Quality for WideAndHigh {
//!     fn size(&self) -> [u32; 2] {
//!         [640, 480]
//!     }
//!
//!     fn upper_bound(&self, set: &BoxSet) -> f64 {
//!         let [left, _, right, _] = set.union();
//!         f64::from(right - left) - f64::from(set.lowest[3])
//!     }
//! }
//!
//! let found = best_boxes(&WideAndHigh, &Options::default(), &Deadline::default())?;
//! assert_eq!(found[0].window, Some([0, 0, 640, 1]));
//! # Ok::<(), waldvision::Error>(())
//! ```

mod additive;
mod best_first;
mod box_set;
mod boxes;
mod histogram;
mod limits;
mod loss;
mod retrieval;
mod rows;
mod shape;
mod sliding;
mod sums;
mod vast;
mod video;
mod weights;

pub use additive::{Additive, Curves};
pub use best_first::{Budget, Open, Queue, Space, Stop};
pub use box_set::{BoxSet, Window};
pub use boxes::{Found, Options, Quality, best_boxes};
pub use histogram::{Histogram, Measure, Query};
pub use limits::Limits;
pub use loss::WithLoss;
pub use retrieval::{Hit, Retrieved, retrieve};
pub use rows::best_sums;
pub use shape::{Placed, VoteMaps, Voter};
pub use sliding::sliding_window;
pub use sums::{Pyramid, Sum};
pub use video::Video;
pub use weights::{MAX_TABLE_BYTES, Map, Weight};
