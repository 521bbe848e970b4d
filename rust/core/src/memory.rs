//! Limits on what may grow much faster than a call's input. A failed allocation would end the
//! process, so these are refused beforehand.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::error::ensure;
use crate::{Error, Result};

/// The most memory for one array whose size is a product of arguments.
pub const MAX_ARRAY_BYTES: u64 = 8 << 30;
/// The most windows that may pass every stage in one scan of a detector or a cascade.
/// The keypoint emulators, which keep most, reach it on about 100 megapixels of dense texture.
pub const MAX_SURVIVORS: usize = 1 << 25;

/// Refuses an array of `T` with this shape, if it would be too large.
pub(crate) fn check_array<T>(shape: &[usize], what: &str, cure: &str) -> Result<()> {
    let bytes = shape.iter().fold(size_of::<T>() as f64, |bytes, &count| bytes * count as f64);
    ensure!(
        bytes <= MAX_ARRAY_BYTES as f64,
        Argument,
        "{what} would need {:.1} GiB, over the limit of {}; {cure}",
        bytes / f64::from(1 << 30),
        MAX_ARRAY_BYTES >> 30
    );
    check_memory(bytes)
}

/// Fails if the system would refuse so many bytes now, as under a cap on address space.
pub fn check_memory(bytes: f64) -> Result<()> {
    const WORTH_ASKING: usize = 64 << 20;
    let (bytes, mut trial) = (bytes as usize, Vec::<u8>::new());
    if bytes >= WORTH_ASKING {
        trial.try_reserve_exact(bytes).map_err(|_| Error::Memory(bytes))?;
        // An unused allocation would be optimised away.
        std::hint::black_box(&trial);
    }
    Ok(())
}

/// Counts the survivors of a scan across threads. Work stops only once the limit is passed, so
/// the verdict does not depend on the threads.
pub(crate) struct Tally {
    count: AtomicUsize,
    limit: usize,
}

impl Tally {
    /// Each survivor keeps `held` bytes of pixels.
    pub fn new(held: usize) -> Self {
        let fitting = MAX_ARRAY_BYTES / held.max(1) as u64;
        Self { count: AtomicUsize::new(0), limit: fitting.min(MAX_SURVIVORS as u64) as usize }
    }

    pub fn add(&self, count: usize) {
        self.count.fetch_add(count, Relaxed);
    }

    pub fn has_room(&self) -> bool {
        self.count.load(Relaxed) <= self.limit
    }

    pub fn check(&self) -> Result<()> {
        ensure!(
            self.has_room(),
            Argument,
            "over {} windows pass every stage; raise the smallest size, or cut the image into parts",
            self.limit
        );
        Ok(())
    }
}
