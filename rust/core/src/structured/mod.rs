//! The hot loops of structured SVMs: the quadratic program over a working set, and kernels.
//!
//! The dual maximises `sum(α Δ) - |w|² / 2` with `w = sum(α ψ)`, over multipliers `α ≥ 0`. Each
//! constraint, or *plane*, has a loss `Δ` and a feature difference `ψ`. The planes of one example
//! form a *block*, whose multipliers sum to at most `C`.

mod ascent;
mod kernel;
mod plane;
mod working_set;

pub use kernel::{intersection_kernel, solve_with_gram};
pub use plane::Vector;
pub use working_set::WorkingSet;
