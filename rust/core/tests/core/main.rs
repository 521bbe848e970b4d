//! The core on its own. It is one program, since each further one would be optimised anew.

mod detect;
mod exercise;
mod levels;
mod limits;
mod readers;
mod support;
