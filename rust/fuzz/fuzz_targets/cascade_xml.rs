//! OpenCV's XML, in both styles.
#![no_main]

#[expect(dead_code, reason = "each target uses a part")]
#[path = "../../core/tests/core/exercise.rs"]
mod exercise;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    exercise::cascade_xml(bytes);
});
