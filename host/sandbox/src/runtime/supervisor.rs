//! The deadline of a call, and its place under the cap on calls that run at once.

use std::pin::pin;

use tokio::sync::mpsc::UnboundedReceiver;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::clock::{Due, Released};
use super::{Clock, Failure};

/// What can end a call from outside.
pub(super) struct Supervisor<'a> {
    clock: Clock,
    halts: UnboundedReceiver<()>,
    /// The cap on calls that run at once, and this call's place under it.
    running: &'a Semaphore,
    permit: Result<SemaphorePermit<'a>, Released>,
}

impl<'a> Supervisor<'a> {
    /// Waits until fewer calls than the cap are running, which does not count against the deadline.
    pub(super) async fn new(
        running: &'a Semaphore,
        clock: Clock,
        halts: UnboundedReceiver<()>,
    ) -> Result<Self, Failure> {
        let permit = Ok(running.acquire().await.map_err(Failure::host)?);
        Ok(Self { clock, halts, running, permit })
    }

    /// Starts the clock and runs the guest until it ends, is halted or runs out of time.
    pub(super) async fn run<T>(
        &mut self,
        guest: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let Self { clock, halts, running, permit } = self;
        clock.start();
        let mut guest = pin!(guest);
        let ended = loop {
            let due = tokio::select! {
                // In this order a quick call never sets a timer.
                biased;
                Some(()) = halts.recv() => break Err(Failure::Halted),
                ended = &mut guest => break ended,
                due = clock.next_due(permit.is_ok()) => due,
            };
            match due {
                Due::Timeout(limit) => break Err(Failure::Timeout(limit)),
                // A person may take hours, and other calls must not queue for as long.
                Due::ReleasePermit(released) => *permit = Err(released),
                Due::AcquirePermit => {
                    let _queued = clock.pause_for_host();
                    *permit = Ok(running.acquire().await.map_err(Failure::host)?);
                }
            }
        };
        // The guest may have raced a halt to the end.
        if halts.try_recv().is_ok() { Err(Failure::Halted) } else { ended }
    }
}
