//! When a long search has to stop.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::Result;
use crate::error::ensure;

/// A time limit, and a way to call work off. The default never passes.
#[derive(Default)]
pub struct Deadline<'a> {
    end: Option<Instant>,
    cancelled: Option<&'a (dyn Fn() -> bool + Sync)>,
    passed: AtomicBool,
}

impl<'a> Deadline<'a> {
    /// The given number of seconds from now, or never.
    pub fn after(seconds: Option<f64>) -> Result<Self> {
        let seconds = seconds.unwrap_or(f64::INFINITY);
        ensure!(seconds >= 0.0, Argument, "time_limit must be at least 0 seconds, not {seconds}");
        let span = Duration::try_from_secs_f64(seconds).ok();
        Ok(Self { end: span.and_then(|span| Instant::now().checked_add(span)), ..Self::default() })
    }

    /// Also passes once `cancelled` returns true. It is asked often, on any working thread.
    pub fn or_when(self, cancelled: &'a (dyn Fn() -> bool + Sync)) -> Self {
        Self { cancelled: Some(cancelled), ..self }
    }

    /// Whether to stop. Once true, it stays true.
    pub fn has_passed(&self) -> bool {
        if self.end.is_some_and(|end| Instant::now() >= end)
            || self.cancelled.is_some_and(|cancelled| cancelled())
        {
            self.passed.store(true, Relaxed);
        }
        self.passed.load(Relaxed)
    }
}
