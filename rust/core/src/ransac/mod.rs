//! WaldSAC: RANSAC that verifies each model by Wald's test (Matas and Chum, 2005).
//!
//! Sixteen samples are drawn and solved side by side, one on each vector lane. Each model is then
//! checked against sixteen points at a time until the test rejects it, which for most takes a few
//! dozen points. The best survivors of each round are refined.
//!
//! A model of your own needs a solver and an error. Here, a circle through three points:
//!
//! ```
//! use waldvision::Deadline;
//! use waldvision::ransac::prelude::*;
//! use waldvision::ransac::{Options, Points, search};
//!
//! /// The parameters are the centre and the squared radius.
//! struct Circle;
//!
//! impl Problem<2, 3> for Circle {
//!     const SAMPLE_SIZE: usize = 3;
//!
//!     #[inline(always)]
//!     fn solve<S: Simd>(&self, _: S, sample: &[[Lanes<S>; 2]], models: &mut Models<3>) {
//!         let [x, y] = sample[0];
//!         let (ax, ay) = (sample[1][0] - x, sample[1][1] - y);
//!         let (bx, by) = (sample[2][0] - x, sample[2][1] - y);
//!         let (a, b, cross) = (ax * ax + ay * ay, bx * bx + by * by, (ax * by - ay * bx) * 2.0);
//!         let (u, v) = ((by * a - ay * b) / cross, (ax * b - bx * a) / cross);
//!         models.push(&[x + u, y + v, u * u + v * v], cross.abs().simd_gt(1e-6));
//!     }
//!
//!     #[inline(always)]
//!     fn error<T: Real>(&[u, v, radius]: &[T; 3], &[x, y]: &[T; 2]) -> (T, T) {
//!         let squared = (x - u) * (x - u) + (y - v) * (y - v);
//!         ((squared - radius) * (squared - radius), squared + squared + radius + radius)
//!     }
//! }
//!
//! let on_circle = (0..40).map(|i| [3.0 + 2.0 * (i as f32).cos(), 2.0 * (i as f32).sin()]);
//! let clutter = (0..160).map(|i| [(i * 37 % 101) as f32 / 10.0, (i * i % 89) as f32 / 10.0]);
//! let points = Points::new(on_circle.chain(clutter).collect(), false, 0);
//! let outcome = search(&Circle, &points, &Options::new(0.01), &Deadline::default())?;
//! let [u, v, radius] = outcome.best.unwrap().model;
//! assert!((u - 3.0).abs() + v.abs() + (radius - 4.0).abs() < 0.01);
//! # Ok::<(), waldvision::Error>(())
//! ```

mod local;
mod points;
mod problem;
mod sampler;
mod search;
mod stopping;
mod verify;

pub(crate) use local::{noise, optimize, polish};
pub use points::{Blocks, MAX_POINTS, Points};
pub use problem::{Kernel, LANES, Lanes, Mask, Models, Problem, Real};
pub(crate) use problem::{splat, total};
pub use search::{Options, Outcome, Work, search};
pub(crate) use verify::errors;
pub use verify::{Scored, Verification};

/// All that an implementation of [`Problem`] needs.
pub mod prelude {
    pub use fearless_simd::prelude::*;

    pub use super::{Blocks, Kernel, Lanes, Mask, Models, Problem, Real};
}
