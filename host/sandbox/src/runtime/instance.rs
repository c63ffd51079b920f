//! One instance of a component, in the host's process or a worker's.

use std::sync::Arc;

use tokio::sync::SemaphorePermit;
use wasmtime::component::ResourceTableError;
use wasmtime::{Store, ThrownException, Trap, UpdateDeadline};
use wasmtime_wasi::I32Exit;

use super::clock::REST;
use super::host::Host;
use super::job::{Crash, Ended, Setup, Task};
use super::kinds::{self, Image};
use super::linked::Linked;
use super::message::Broker;
use super::ticker::Ticking;
use super::{Clock, Failure, KIB, MIB, text};
use crate::net::Requests;
use crate::{Limits, Ruling};

/// Handles that a guest may hold at once, those to its own resources included.
const MAX_HANDLES: usize = 50_000;
/// What a guest may always pass to the host at once, however small its memory.
const MIN_TRANSFER: usize = 16 * MIB;

pub(super) struct Instance<'a> {
    store: Store<Host>,
    image: &'a Image,
    // Declared after `store`, which must have left the pool before the slot is offered again.
    _slot: Option<SemaphorePermit<'a>>,
    _ticking: Ticking<'a>,
}

/// The most bytes that a guest may pass to the host at once.
pub(super) fn max_transfer(limits: &Limits) -> usize {
    (limits.memory_mb as usize).saturating_mul(MIB).max(MIN_TRANSFER)
}

impl<'a> Instance<'a> {
    /// While `clock` is paused, the guest is slowed. The host does that to a worker from outside.
    pub(super) async fn new(
        code: &'a Linked,
        setup: Setup,
        broker: Arc<dyn Broker>,
        requests: Requests,
        clock: Option<Clock>,
    ) -> Result<Self, Failure> {
        let (image, slot) = code.image().await.map_err(Failure::host)?;
        let max_transfer = max_transfer(&setup.limits);
        let mut store = Store::new(image.pre.engine(), Host::new(setup, broker, requests));
        store.limiter(|host| &mut host.limiter);
        store.set_max_component_handles(MAX_HANDLES);
        // This bounds one transfer. Whatever keeps the bytes (console, stage, request) has a total,
        // and the deadline, which is looked at before each transfer, bounds the rest.
        store.set_hostcall_fuel(max_transfer);
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(move |_| {
            // Time is free while the clock is paused, so it is made slow.
            Ok(if clock.as_ref().is_some_and(Clock::is_paused) {
                UpdateDeadline::YieldCustom(1, Box::pin(tokio::time::sleep(REST)))
            } else {
                UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now()))
            })
        });
        Ok(Self { store, image, _slot: slot, _ticking: code.engines.ticker.keep_ticking() })
    }

    /// Runs the guest until it ends. An error is the host's doing, such as a halt.
    pub(super) async fn run(&mut self, task: &Task) -> Result<Ended, Failure> {
        let result = kinds::invoke(self.image, &mut self.store, task).await;
        let failure = result.as_ref().err().and_then(|error| error.downcast_ref()).cloned();
        let host = self.store.data_mut();
        // Requests that the guest walked away from are still judged and recorded.
        if failure == Some(Failure::Halted) || host.net.settle().await == Ruling::Halt {
            return Err(Failure::Halted);
        }
        let result = match failure {
            Some(Failure::Arguments(misfit)) => Err(Crash::Arguments(misfit)),
            Some(failure) => return Err(failure),
            None => result.map_err(|error| Crash::Trap(cause(&error))),
        };
        Ok(Ended { result, was_refused_memory: host.limiter.has_refused() })
    }
}

fn cause(error: &wasmtime::Error) -> String {
    if let Some(I32Exit(status)) = error.downcast_ref() {
        return format!("the tool exited with status {status} before it answered");
    }
    if let Some(ResourceTableError::Full) = error.downcast_ref() {
        return "the tool holds too many handles at once; raise its plugin's `limits.open_files` \
                if that is expected"
            .to_owned();
    }
    if error.is::<ThrownException>() {
        return "the tool crashed: it threw an exception and did not catch it".to_owned();
    }
    match error.downcast_ref() {
        Some(Trap::StackOverflow) => "the tool crashed: its stack overflowed".to_owned(),
        Some(Trap::UnreachableCodeReached) => "the tool crashed: it panicked or aborted".to_owned(),
        _ => format!("the tool crashed: {}", text::shorten(&format!("{error:#}"), KIB)),
    }
}
