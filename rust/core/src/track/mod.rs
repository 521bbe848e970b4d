//! On-line WaldBoost tracking (Grabner, Šochman, Bischof and Matas, 2008).
//!
//! A boosted sequence of ferns tells the target from its surroundings. Each frame is scanned near
//! the last box, with Wald's test dropping most windows early, and then the ferns learn from it.

mod learner;
mod tracker;
mod view;

pub use tracker::{Estimate, Tracker};
