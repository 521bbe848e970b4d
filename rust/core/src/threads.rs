//! The library's own threads. The calling thread always takes part in its work.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock, PoisonError};

use once_cell::race::OnceBox;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::error::ensure;
use crate::{Error, Result};

/// The most that [`set_count`] accepts.
pub const MAX_THREADS: usize = 1024;

static REQUESTED: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// Lowered while this thread shares a job with others, so that nested work adds no threads.
    static LIMIT: Cell<usize> = const { Cell::new(MAX_THREADS) };
}

pub(crate) fn from_environment() -> Result<usize> {
    static COUNT: OnceLock<Result<usize>> = OnceLock::new();
    let read = || match std::env::var("WALDVISION_NUM_THREADS") {
        Ok(text) if !text.is_empty() => {
            let count = text.trim().parse().ok().filter(|n| (1..=MAX_THREADS).contains(n));
            count.ok_or(Error::Argument(format!(
                "WALDVISION_NUM_THREADS must be a whole number from 1 to {MAX_THREADS}, not {text:?}"
            )))
        }
        _ => Ok(std::thread::available_parallelism().map_or(1, usize::from)),
    };
    COUNT.get_or_init(read).clone()
}

/// How many threads one call may use: by default `WALDVISION_NUM_THREADS`, or else every core.
pub fn count() -> usize {
    process_count().min(LIMIT.get())
}

fn process_count() -> usize {
    match REQUESTED.load(Relaxed) {
        0 => from_environment().unwrap_or(1),
        count => count,
    }
}

/// Sets [`count`] for the whole process, whatever `WALDVISION_NUM_THREADS` says.
pub fn set_count(count: usize) -> Result<()> {
    ensure!(
        (1..=MAX_THREADS).contains(&count),
        Argument,
        "the number of threads must be from 1 to {MAX_THREADS}, not {count}"
    );
    REQUESTED.store(count, Relaxed);
    Ok(())
}

/// A forked child inherits a pool without its threads, and possibly a held lock. So pools are
/// keyed by process id, in a list that is searched and extended without locking.
struct Helpers {
    key: (u32, usize),
    pool: Option<ThreadPool>,
    next: OnceBox<Helpers>,
}

fn helpers(count: usize) -> Option<&'static ThreadPool> {
    static FIRST: OnceBox<Helpers> = OnceBox::new();
    let key = (std::process::id(), count);
    let mut link = &FIRST;
    loop {
        let entry = link.get_or_init(|| {
            let builder = ThreadPoolBuilder::new().thread_name(|i| format!("waldvision-{i}"));
            let pool = builder.num_threads(count).build().ok();
            Box::new(Helpers { key, pool, next: OnceBox::new() })
        });
        if entry.key == key {
            return entry.pool.as_ref();
        }
        link = &entry.next;
    }
}

/// Runs `work` with at most `most` threads for each call that it makes from this thread. It is for
/// programs that keep the cores busy with threads of their own.
pub fn limited<R>(most: usize, work: impl FnOnce() -> R) -> R {
    struct Restore(usize);
    impl Drop for Restore {
        fn drop(&mut self) {
            LIMIT.set(self.0);
        }
    }
    let _restore = Restore(LIMIT.replace(most.clamp(1, LIMIT.get())));
    work()
}

/// Runs `worker` on each thread; the workers draw from `jobs` until none is left. Which worker
/// gets which job is left to chance, so the caller has to put the results in order.
pub(crate) fn share<J, R: Send>(
    mut jobs: impl ExactSizeIterator<Item = J> + Send,
    worker: impl Fn(&mut dyn Iterator<Item = J>) -> R + Sync,
) -> Vec<R> {
    let threads = process_count();
    let workers = threads.min(LIMIT.get()).min(jobs.len());
    let Some(pool) = (workers > 1).then(|| helpers(threads - 1)).flatten() else {
        return vec![worker(&mut jobs)];
    };
    let jobs = Mutex::new(jobs);
    let work = || {
        let next = || jobs.lock().unwrap_or_else(PoisonError::into_inner).next();
        Some(limited(1, || worker(&mut std::iter::from_fn(next))))
    };
    let mut results: Vec<Option<R>> = (0..workers).map(|_| None).collect();
    let (own, others) = results.split_at_mut(1);
    pool.in_place_scope(|scope| {
        for result in others {
            scope.spawn(|_| *result = work());
        }
        own[0] = work();
    });
    results.into_iter().flatten().collect()
}

/// Applies `task` to every job in parallel and keeps their order.
pub fn map<J, R: Send>(
    jobs: impl ExactSizeIterator<Item = J> + Send,
    task: impl Fn(J) -> R + Sync,
) -> Vec<R> {
    let parts = share(jobs.enumerate(), |jobs| {
        jobs.map(|(index, job)| (index, task(job))).collect::<Vec<_>>()
    });
    let mut results: Vec<_> = parts.into_iter().flatten().collect();
    results.sort_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// Like [`map`], but on this thread alone unless the jobs are `large` enough to pay for waking others.
pub(crate) fn map_if<J, R: Send>(
    large: bool,
    jobs: impl ExactSizeIterator<Item = J> + Send,
    task: impl Fn(J) -> R + Sync,
) -> Vec<R> {
    if large { map(jobs, task) } else { jobs.map(task).collect() }
}
