//! The container of every saved file, and a detector in it.
#![no_main]

#[expect(dead_code, reason = "each target uses a part")]
#[path = "../../core/tests/core/exercise.rs"]
mod exercise;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    exercise::model_file(bytes);
});
