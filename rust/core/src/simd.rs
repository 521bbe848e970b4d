//! Chooses the instruction set at run time. Every kernel has one source for all of them.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fearless_simd::Level;

use crate::{Error, Result};

/// Level names from narrowest to widest.
const NAMES: [&str; 5] = ["scalar", "sse4.2", "neon", "avx2", "avx512"];
const UNSET: usize = usize::MAX;

static CAP: AtomicUsize = AtomicUsize::new(UNSET);

/// Runs the body, which is inlined, compiled for the current level. It has to be used inside each
/// parallel task, as closures do not inherit target features.
/// A kernel that is called very often can be given the level, to save looking it up.
macro_rules! vectorized {
    ($simd:pat => $body:expr) => {
        fearless_simd::dispatch!($crate::simd::level(), $simd => $body)
    };
    (at $level:expr, $simd:pat => $body:expr) => {
        fearless_simd::dispatch!($level, $simd => $body)
    };
}
pub(crate) use vectorized;

fn rank(name: &str, source: &str) -> Result<usize> {
    let known = NAMES.iter().position(|known| known.eq_ignore_ascii_case(name.trim()));
    known.ok_or_else(|| {
        Error::Argument(format!("{source} must be one of {}, not {name:?}", NAMES.join(", ")))
    })
}

pub(crate) fn from_environment() -> Result<usize> {
    static CAP: OnceLock<Result<usize>> = OnceLock::new();
    let read = || match std::env::var("WALDVISION_SIMD") {
        Ok(name) if !name.is_empty() => rank(&name, "WALDVISION_SIMD"),
        _ => Ok(NAMES.len() - 1),
    };
    CAP.get_or_init(read).clone()
}

fn supported(name: &str) -> Option<Level> {
    let best = Level::new();
    match name {
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        "avx512" => best.as_avx512().map(Level::Avx512),
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        "avx2" => best.as_avx2().map(Level::Avx2),
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        "sse4.2" => best.as_sse4_2().map(Level::Sse4_2),
        #[cfg(target_arch = "aarch64")]
        "neon" => best.as_neon().map(Level::Neon),
        "scalar" => Some(Level::fallback()),
        _ => None,
    }
}

fn current() -> (&'static str, Level) {
    let cap = match CAP.load(Relaxed) {
        UNSET => from_environment().unwrap_or(NAMES.len() - 1),
        cap => cap,
    };
    let widest = NAMES[..=cap].iter().rev().find_map(|&name| Some((name, supported(name)?)));
    widest.unwrap_or((NAMES[0], Level::fallback()))
}

pub(crate) fn level() -> Level {
    current().1
}

/// The name of the level in use.
pub fn level_name() -> &'static str {
    current().0
}

/// The levels that this processor runs, narrowest first.
pub fn available_levels() -> Vec<&'static str> {
    NAMES.into_iter().filter(|name| supported(name).is_some()).collect()
}

/// Uses no level wider than `name` from now on, whatever `WALDVISION_SIMD` says.
pub fn cap_level(name: &str) -> Result<()> {
    CAP.store(rank(name, "the vector level")?, Relaxed);
    Ok(())
}

/// The nearest whole number to a value from 0 to 2^22. Unlike a cast, this vectorises.
#[inline(always)]
pub(crate) fn nearest(value: f32) -> u32 {
    // Adding 2^23 leaves no bits for a fraction.
    (value + 8_388_608.0).to_bits() & 0x7f_ffff
}

/// Bytes in the widest vector, and in a cache line.
pub(crate) const WIDEST: usize = 64;

/// Reusable bytes that start on a cache line. Their content is whatever was left in them.
#[derive(Default)]
pub(crate) struct Scratch(Vec<u8>);

impl Scratch {
    pub fn bytes(&mut self, len: usize) -> &mut [u8] {
        if self.0.len() < len + WIDEST {
            self.0 = vec![0; len + WIDEST];
        }
        let start = self.0.as_ptr().addr().wrapping_neg() % WIDEST;
        &mut self.0[start..start + len]
    }
}
