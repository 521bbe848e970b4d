//! From pixels to visual words: dense descriptors, the nearest word of each, and words in place.

mod descriptors;
mod placed;
mod vocabulary;

pub use descriptors::{Descriptors, Sampling};
pub use placed::{Feature, Words};
pub use vocabulary::Vocabulary;
