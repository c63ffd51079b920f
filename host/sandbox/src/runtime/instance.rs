//! One instance of a component, in the host's process or a worker's.

use std::sync::Arc;

use wasmtime::component::{self, ResourceTableError};
use wasmtime::{ThrownException, Trap, UpdateDeadline};
use wasmtime_wasi::I32Exit;

use super::ahead::Slotted;
use super::clock::REST;
use super::host::Host;
use super::job::{Crash, Ended, Setup, Task};
use super::kinds::{self, Image, Instantiation};
use super::linked::Linked;
use super::message::Broker;
use super::ticker::Ticking;
use super::{Clock, Failure, KIB, MIB, text};
use crate::net::Requests;
use crate::{Limits, Ruling};

/// What a guest may always pass to the host at once, however small its memory.
const MIN_TRANSFER: usize = 16 * MIB;

pub(super) struct Instance<'a> {
    slotted: Slotted,
    /// The guest, if it was instantiated ahead.
    ready: Option<component::Instance>,
    code: &'a Linked,
    image: &'a Image,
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
        let max_transfer = max_transfer(&setup.limits);
        let (image, mut slotted, ready) =
            code.store(Host::new(setup, broker, requests).into()).await.map_err(Failure::host)?;
        let store = &mut slotted.store;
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
        Ok(Self { slotted, ready, code, image, _ticking: code.engines.ticker.keep_ticking() })
    }

    /// Runs the guest until it ends. An error is the host's doing, such as a halt.
    pub(super) async fn run(&mut self, task: &Task) -> Result<Ended, Failure> {
        let (Image { pre, entry }, store) = (self.image, &mut self.slotted.store);
        let guest = Instantiation { pre, ready: self.ready.take() };
        let result = kinds::invoke(guest, entry, store, task).await;
        let failure = result.as_ref().err().and_then(|error| error.downcast_ref()).cloned();
        let host = store.data_mut();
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

    /// Ends it, and has the plugin's next instance made ahead where that can be done.
    pub(super) fn retire(self) {
        self.code.retire(self.slotted);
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
