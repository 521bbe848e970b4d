//! WaldBoost object detection.
//!
//! Every window of every pyramid level faces a sequence of ferns and leaves as soon as its score
//! falls to that stage's threshold. The first ferns run on adjacent windows, where loads are
//! contiguous (`dense`). The few windows left are packed into full vectors for the long rest of
//! the sequence (`sieve`). Survivors have their boxes regressed and are merged (`group`).

mod dense;
mod detector;
mod file;
mod group;
mod mine;
mod model;
mod plan;
mod scan;
mod sieve;

pub use detector::{Detection, Detections, Options};
pub use file::MAX_FILE_BYTES;
pub use mine::{Background, Mined, Mining, Variant};
pub use model::{BOX_UNIT, Cascade, Class, Header, MAX_FERNS, Model, SCORE_UNIT};
pub use scan::Work;
