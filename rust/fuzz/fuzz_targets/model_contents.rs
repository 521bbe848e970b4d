//! A detector's header and tables, behind a checksum that is always right.
#![no_main]

#[expect(dead_code, reason = "each target uses a part")]
#[path = "../../core/tests/core/exercise.rs"]
mod exercise;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Some(file) = exercise::seal(bytes) {
        exercise::model_file(&file);
    }
});
