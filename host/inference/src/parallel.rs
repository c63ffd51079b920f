//! Shares work out among candle's threads, which wake fast enough for hundreds of jobs a token.

use std::sync::Mutex;

use candle_core::utils::barrier_pool;

/// Does `work` on every item, in no particular order. `work` must not call this again.
pub(crate) fn for_each<I>(items: I, work: impl Fn(I::Item) + Sync)
where
    I: Iterator + Send,
{
    let items = Mutex::new(items);
    let next = || items.lock().ok()?.next();
    barrier_pool().execute(|_| std::iter::from_fn(next).for_each(&work));
}
