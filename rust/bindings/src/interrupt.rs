//! Lets Ctrl-C end work that runs without the GIL.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use pyo3::prelude::*;

/// Taking the GIL can mean a wait, so signals are looked for only this often.
const PERIOD_MS: u64 = 100;

/// Runs `work` without the GIL. It gets a function that tells whether it should give up.
pub fn detach<T: Send>(
    py: Python<'_>,
    work: impl FnOnce(&(dyn Fn() -> bool + Sync)) -> T + Send,
) -> PyResult<T> {
    let (start, caller) = (Instant::now(), std::thread::current().id());
    let (next, raised) = (AtomicU64::new(PERIOD_MS), OnceLock::new());
    let cancelled = || {
        let now = start.elapsed().as_millis() as u64;
        if now >= next.load(Relaxed) && std::thread::current().id() == caller {
            next.store(now + PERIOD_MS, Relaxed);
            if let Err(error) = Python::attach(|py| py.check_signals()) {
                raised.get_or_init(|| error);
            }
        }
        raised.get().is_some()
    };
    let result = py.detach(|| work(&cancelled));
    raised.into_inner().map_or(Ok(result), Err)
}
