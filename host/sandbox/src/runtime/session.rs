//! The life of one instance: its store, what ends it, and the reason given.

use std::time::Duration;

use serde_json::Value;
use tokio::sync::SemaphorePermit;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use wasmtime::component::ResourceTableError;
use wasmtime::{Store, Trap, UpdateDeadline};
use wasmtime_wasi::I32Exit;

use super::code::{Code, Image};
use super::host::{Console, Host};
use super::kinds::{self, Answer, tools};
use super::ticker::Ticking;
use super::{Call, Clock, Failure, KIB, MIB, text};
use crate::Ruling;
use crate::files::{ChangeSet, Halted};

/// Handles that a guest may hold at once, those to its own resources included.
const MAX_HANDLES: usize = 50_000;
/// What a guest may always pass to the host at once, however small its memory.
const MIN_TRANSFER: usize = 16 * MIB;
/// How long a guest that computes while its clock is paused rests after each tick.
const REST: Duration = Duration::from_millis(90);
/// How much of what a guest printed goes into the message about its crash.
const LAST_WORDS: usize = 2 * KIB;

pub(super) struct Session<'a> {
    store: Store<Host>,
    image: &'a Image,
    watch: Watch<'a>,
    // Declared after `store`, which must have left the pool before the slot is offered again.
    _slot: Option<SemaphorePermit<'a>>,
    _ticking: Ticking<'a>,
}

/// What can end a call from outside.
struct Watch<'a> {
    clock: Clock,
    halts: UnboundedReceiver<()>,
    turn: Option<SemaphorePermit<'a>>,
}

impl<'a> Session<'a> {
    /// Waits for a turn, which does not count against the deadline.
    pub(super) async fn open(
        code: &'a Code,
        call: Call,
        console: &Console,
        read_only: bool,
    ) -> Result<Self, Failure> {
        let engines = &code.engines;
        let turn = engines.turns.acquire().await.ok();
        let (image, slot) = code.image().await.map_err(Failure::host)?;
        let (halt, halts) = unbounded_channel();
        let clock = call.clock.clone();
        let host = Host::new(call, console.clone(), read_only, &engines.egress, halt);
        Ok(Self {
            store: confine(Store::new(image.pre.engine(), host), clock.clone()),
            image,
            watch: Watch { clock, halts, turn },
            _slot: slot,
            _ticking: engines.ticker.keep_ticking(),
        })
    }

    /// Runs one tool.
    pub(super) async fn call(&mut self, tool: &str, arguments: &Value) -> Result<Answer, Failure> {
        let Self { store, image, watch, .. } = self;
        let guest = async {
            let ended = kinds::invoke(image, store, tool, arguments).await;
            let halted = ended.as_ref().is_err_and(|error| error.is::<Halted>());
            // Requests that the guest walked away from are still judged and recorded.
            if halted || store.data_mut().net.settle().await == Ruling::Halt {
                return Err(Failure::Halted.into());
            }
            ended
        };
        let ended = watch.over(guest).await;
        Ok(self.judge(ended)?.map_err(|message| self.annotate(message)))
    }

    /// Runs the plugin's `describe`.
    pub(super) async fn describe(&mut self) -> Result<tools::Description, Failure> {
        let ended = self.watch.over(tools::ask(self.image, &mut self.store)).await;
        self.judge(ended)
    }

    /// Puts a name to whatever ended the guest.
    fn judge<T>(&self, ended: wasmtime::Result<T>) -> Result<T, Failure> {
        let host = self.store.data();
        ended.map_err(|error| {
            if let Some(failure) = error.downcast_ref::<Failure>() {
                return failure.clone();
            }
            host.limiter.refusal().unwrap_or_else(|| {
                let (cause, log) = (cause(&error), host.console.log());
                Failure::Trap(match text::tail(log.trim_end(), LAST_WORDS).trim_start() {
                    "" => cause,
                    printed => format!("{cause}. It last printed:\n{printed}"),
                })
            })
        })
    }

    /// An interpreter turns a refused allocation into an error of its own, which names no limit.
    fn annotate(&self, message: String) -> String {
        match self.store.data().limiter.refusal() {
            Some(refusal) => format!("{refusal}\n{message}"),
            None => message,
        }
    }

    /// Drops the instance and freezes its writes.
    pub(super) async fn finish(self) -> Result<ChangeSet, Failure> {
        let files = self.store.into_data().into_files();
        if !files.has_staged() {
            return Ok(ChangeSet::default());
        }
        // Freezing reads the old content of every file that changed.
        let frozen = tokio::task::spawn_blocking(|| files.finish()).await;
        frozen.map_err(Failure::host)?.map_err(Failure::host)
    }
}

impl Watch<'_> {
    /// Starts the clock and runs the guest until it ends, is halted or runs out of time.
    async fn over<T>(
        &mut self,
        guest: impl Future<Output = wasmtime::Result<T>>,
    ) -> wasmtime::Result<T> {
        let Self { clock, halts, turn } = self;
        clock.start();
        let ended = tokio::select! {
            // In this order a quick call never sets a timer.
            biased;
            Some(()) = halts.recv() => Err(Failure::Halted.into()),
            ended = guest => ended,
            // A person may take hours, so a call that waits for one gives up its turn.
            limit = clock.expiry(|| *turn = None) => Err(Failure::Timeout(limit).into()),
        };
        // The guest may have raced a halt to the end.
        if halts.try_recv().is_ok() { Err(Failure::Halted.into()) } else { ended }
    }
}

fn confine(mut store: Store<Host>, clock: Clock) -> Store<Host> {
    store.limiter(|host| &mut host.limiter);
    store.set_max_component_handles(MAX_HANDLES);
    // This bounds one transfer. Whatever keeps the bytes (console, stage, request) has a total,
    // and the deadline, which is looked at before each transfer, bounds the rest.
    store.set_hostcall_fuel(store.data().limiter.limit().max(MIN_TRANSFER));
    store.set_epoch_deadline(1);
    store.epoch_deadline_callback(move |_| {
        // Time is free while the clock is paused, so it is made slow.
        Ok(if clock.is_paused() {
            UpdateDeadline::YieldCustom(1, Box::pin(tokio::time::sleep(REST)))
        } else {
            UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now()))
        })
    });
    store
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
    match error.downcast_ref() {
        Some(Trap::StackOverflow) => "the tool crashed: its stack overflowed".to_owned(),
        Some(Trap::UnreachableCodeReached) => "the tool crashed: it panicked or aborted".to_owned(),
        _ => format!("the tool crashed: {}", text::shorten(&format!("{error:#}"), KIB)),
    }
}
