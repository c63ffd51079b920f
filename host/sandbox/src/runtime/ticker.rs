//! The thread that makes running guests yield.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, Thread};
use std::time::Duration;

use wasmtime::Engine;

/// The longest that a guest computes before others get a turn and its deadline is looked at.
pub(super) const TICK: Duration = Duration::from_millis(10);

/// Advances the engines' epochs while any call runs, and sleeps while none does.
pub(super) struct Ticker {
    calls: Arc<AtomicUsize>,
    // Dropped after `calls`, so that the thread wakes to find that it is no longer needed.
    thread: WakeOnDrop,
}

/// Keeps the ticker going.
pub(super) struct Ticking<'a>(&'a Ticker);

struct WakeOnDrop(Thread);

impl Ticker {
    pub(super) fn start(engines: Vec<Engine>) -> io::Result<Self> {
        let calls = Arc::new(AtomicUsize::new(0));
        let watched = Arc::downgrade(&calls);
        let thread = thread::Builder::new().name("paddock-ticker".into()).spawn(move || {
            while let Some(calls) = watched.upgrade().map(|calls| calls.load(Ordering::Acquire)) {
                if calls == 0 {
                    thread::park();
                }
                // Also after waking, so that a burst of short calls pays for one wake-up.
                thread::sleep(TICK);
                engines.iter().for_each(Engine::increment_epoch);
            }
        })?;
        Ok(Self { calls, thread: WakeOnDrop(thread.thread().clone()) })
    }

    pub(super) fn keep_ticking(&self) -> Ticking<'_> {
        if self.calls.fetch_add(1, Ordering::AcqRel) == 0 {
            self.thread.0.unpark();
        }
        Ticking(self)
    }
}

impl Drop for Ticking<'_> {
    fn drop(&mut self) {
        self.0.calls.fetch_sub(1, Ordering::AcqRel);
    }
}

impl Drop for WakeOnDrop {
    fn drop(&mut self) {
        self.0.unpark();
    }
}
