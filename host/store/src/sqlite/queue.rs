//! The thread that does, in order, the work on the store that an async thread must not wait for.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock, mpsc};

use paddock_agent::StoreError;
use tokio::sync::oneshot;

type Job = Box<dyn FnOnce() + Send>;

/// There is one connection, so more threads would only queue for it. The thread starts with the
/// first job, and ends when this is dropped.
#[derive(Default)]
pub(super) struct Queue {
    jobs: OnceLock<io::Result<mpsc::Sender<Job>>>,
    unfinished: Arc<AtomicUsize>,
}

impl Queue {
    pub(super) fn is_empty(&self) -> bool {
        self.unfinished.load(Relaxed) == 0
    }

    /// Does `work` after all that was queued before, even if the future is dropped meanwhile.
    pub(super) async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, StoreError> {
        let jobs = self.jobs.get_or_init(start).as_ref().map_err(|cause| {
            StoreError::Backend(format!("cannot start the store's thread: {cause}"))
        })?;
        let ((reply, replied), unfinished) = (oneshot::channel(), Arc::clone(&self.unfinished));
        unfinished.fetch_add(1, Relaxed);
        let _ = jobs.send(Box::new(move || {
            let done = catch_unwind(AssertUnwindSafe(work));
            unfinished.fetch_sub(1, Relaxed);
            let _ = reply.send(done.ok());
        }));
        let cut_short = || StoreError::Backend("work on the store was cut short".to_owned());
        replied.await.ok().flatten().ok_or_else(cut_short)
    }
}

fn start() -> io::Result<mpsc::Sender<Job>> {
    let (sender, jobs) = mpsc::channel::<Job>();
    let thread = std::thread::Builder::new().name("paddock-store".to_owned());
    thread.spawn(move || jobs.into_iter().for_each(|job| job()))?;
    Ok(sender)
}
