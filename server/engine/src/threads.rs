//! Threads with room for deep code, and panics that cost only the work they are in.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;

use rayon::prelude::*;

/// Far more than the front end's nesting limit needs. Only the pages that are used take memory, but a limit on the
/// address space counts them all.
const STACK_BYTES: usize = 64 << 20;

/// Fewer jobs than this are done sooner than the other cores are woken.
pub(crate) const WORTH_SHARING: usize = 6;

static POOL: LazyLock<Option<rayon::ThreadPool>> = LazyLock::new(|| {
    let pool = |threads| rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build().ok();
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    // Under a memory limit, the stacks of many cores would leave no room for the work.
    pool(cores.min(affordable_threads()))
});

#[cfg(unix)]
fn affordable_threads() -> usize {
    use rustix::process::{Resource, getrlimit};
    let limit = [Resource::Data, Resource::As].into_iter().filter_map(|kind| getrlimit(kind).current).min();
    limit.map_or(usize::MAX, |bytes| (bytes / 4 / STACK_BYTES as u64).max(1) as usize)
}

#[cfg(not(unix))]
fn affordable_threads() -> usize {
    usize::MAX
}

/// Starts a thread whose stack is large enough for analysis.
pub fn spawn<T: Send + 'static>(name: &str, work: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    let builder = std::thread::Builder::new().name(name.to_owned()).stack_size(STACK_BYTES);
    builder.spawn(work).expect("the system has room for another thread")
}

/// The threads that work is shared among.
pub fn count() -> usize {
    POOL.as_ref().map_or(1, rayon::ThreadPool::current_num_threads)
}

/// Maps on all cores, in order. Waking them costs more than a few cached answers do, so the caller says whether to.
pub fn map<T: Sync, U: Send>(parallel: bool, items: &[T], work: impl Fn(&T) -> U + Sync + Send) -> Vec<U> {
    match (parallel && items.len() > 1).then(|| POOL.as_ref()).flatten() {
        Some(pool) => pool.install(|| items.par_iter().with_max_len(1).map(work).collect()),
        None => items.iter().map(work).collect(),
    }
}

/// The result of the work, or what to tell the user about its panic.
pub fn contain<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        format!("a bug in warplens stopped the analysis ({})", text.unwrap_or("no message"))
    })
}

/// Everything behind a lock here is a cache that stays valid if its holder panics.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_costs_one_item() {
        let results = map(true, &[1, 0, 2], |&n| contain(|| 2 / n));
        assert_eq!((&results[0], &results[2]), (&Ok(2), &Ok(1)));
        assert!(results[1].as_ref().unwrap_err().contains("divide by zero"));
    }
}
