//! The life of one instance: its store, what ends it, and the reason given.

use std::pin::pin;
use std::time::Duration;

use serde_json::Value;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::sync::{Semaphore, SemaphorePermit};
use wasmtime::component::ResourceTableError;
use wasmtime::{Store, ThrownException, Trap, UpdateDeadline};
use wasmtime_wasi::I32Exit;

use super::bindings::extractor::ExtractorPre;
use super::clock::{Due, Released};
use super::code::Code;
use super::host::{Console, Host};
use super::kinds::{self, Answer, Image, tools};
use super::language::Language;
use super::ticker::Ticking;
use super::{Call, Clock, Failure, KIB, MIB, text};
use crate::Ruling;
use crate::files::{ChangeSet, CommitError, Files, Halted};

/// Handles that a guest may hold at once, those to its own resources included.
const MAX_HANDLES: usize = 50_000;
/// What a guest may always pass to the host at once, however small its memory.
const MIN_TRANSFER: usize = 16 * MIB;
/// How long a guest that computes while its clock is paused rests after each tick.
const REST: Duration = Duration::from_millis(90);
/// How much of what a guest printed goes into the message about its crash.
const LOG_TAIL: usize = 2 * KIB;

pub(super) struct Session<'a> {
    store: Store<Host>,
    image: &'a Image,
    language: Language,
    supervisor: Supervisor<'a>,
    // Declared after `store`, which must have left the pool before the slot is offered again.
    _slot: Option<SemaphorePermit<'a>>,
    _ticking: Ticking<'a>,
}

/// What can end a call from outside.
struct Supervisor<'a> {
    clock: Clock,
    halts: UnboundedReceiver<()>,
    /// The cap on calls that run at once, and this call's place under it.
    running: &'a Semaphore,
    permit: Result<SemaphorePermit<'a>, Released>,
}

impl<'a> Session<'a> {
    /// Waits until fewer calls than the cap are running, which does not count against the deadline.
    pub(super) async fn open(
        code: &'a Code,
        call: Call,
        console: &Console,
        read_only: bool,
    ) -> Result<Self, Failure> {
        Self::open_under(&code.engines.running, code, call, console, read_only).await
    }

    /// The same, under a cap of the caller's choice.
    pub(super) async fn open_under(
        running: &'a Semaphore,
        code: &'a Code,
        call: Call,
        console: &Console,
        read_only: bool,
    ) -> Result<Self, Failure> {
        let engines = &code.engines;
        let permit = Ok(running.acquire().await.map_err(Failure::host)?);
        let (image, slot) = code.image().await.map_err(Failure::host)?;
        let (halt, halts) = unbounded_channel();
        let clock = call.clock.clone();
        let language = code.outline.language;
        let host =
            Host::new(call, console.clone(), read_only, &engines.egress, halt).running(language);
        Ok(Self {
            store: confine(Store::new(image.pre.engine(), host), clock.clone()),
            image,
            language,
            supervisor: Supervisor { clock, halts, running, permit },
            _slot: slot,
            _ticking: engines.ticker.keep_ticking(),
        })
    }

    /// Runs one tool.
    pub(super) async fn call(&mut self, tool: &str, arguments: &Value) -> Result<Answer, Failure> {
        let Self { store, image, supervisor, .. } = self;
        let guest = async {
            let ended = kinds::invoke(image, store, tool, arguments).await;
            let halted = ended.as_ref().is_err_and(|error| error.is::<Halted>());
            // Requests that the guest walked away from are still judged and recorded.
            if halted || store.data_mut().net.settle().await == Ruling::Halt {
                return Err(Failure::Halted.into());
            }
            ended
        };
        let ended = supervisor.run(guest).await;
        Ok(self.judge(ended)?.map_err(|message| self.annotate(message)))
    }

    /// Runs the plugin's `describe`.
    pub(super) async fn describe(&mut self) -> Result<tools::Description, Failure> {
        let ended = self.supervisor.run(tools::ask(self.image, &mut self.store)).await;
        self.judge(ended)
    }

    /// Runs the extractor's `text`.
    pub(super) async fn extract(&mut self, document: &[u8]) -> Result<Answer, Failure> {
        let Self { store, image, supervisor, .. } = self;
        let pre = ExtractorPre::new(image.pre.clone()).map_err(Failure::host)?;
        let guest = async {
            let extractor = pre.instantiate_async(&mut *store).await?;
            extractor.paddock_documents_extract().call_text(store, document).await
        };
        let ended = supervisor.run(guest).await;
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
                Failure::Trap(match text::tail(log.trim_end(), LOG_TAIL).trim_start() {
                    "" => cause,
                    printed => {
                        self.language.explain(format!("{cause}. It last printed:\n{printed}"))
                    }
                })
            })
        })
    }

    /// An interpreter turns a refused allocation into an error of its own, which names no limit.
    fn annotate(&self, message: String) -> String {
        match self.store.data().limiter.refusal() {
            Some(refusal) => format!("{refusal}\n{message}"),
            None => self.language.explain(message),
        }
    }

    /// Drops the instance and freezes its writes.
    pub(super) async fn finish(self) -> Result<ChangeSet, Failure> {
        freeze(self.store.into_data().into_files()).await
    }
}

/// The net effect of a call that has ended.
pub(crate) async fn freeze(files: Files) -> Result<ChangeSet, Failure> {
    if !files.has_staged() {
        return Ok(ChangeSet::default());
    }
    // Freezing reads the old content of every file that changed.
    let frozen = tokio::task::spawn_blocking(|| files.finish()).await;
    frozen.map_err(Failure::host)?.map_err(|error| match error {
        CommitError::Conflict { path } => Failure::Conflict(path),
        error => Failure::host(error),
    })
}

impl Supervisor<'_> {
    /// Starts the clock and runs the guest until it ends, is halted or runs out of time.
    async fn run<T>(
        &mut self,
        guest: impl Future<Output = wasmtime::Result<T>>,
    ) -> wasmtime::Result<T> {
        let Self { clock, halts, running, permit } = self;
        clock.start();
        let mut guest = pin!(guest);
        let ended = loop {
            let due = tokio::select! {
                // In this order a quick call never sets a timer.
                biased;
                Some(()) = halts.recv() => break Err(Failure::Halted.into()),
                ended = &mut guest => break ended,
                due = clock.next_due(permit.is_ok()) => due,
            };
            match due {
                Due::Timeout(limit) => break Err(Failure::Timeout(limit).into()),
                // A person may take hours, and other calls must not queue for as long.
                Due::ReleasePermit(released) => *permit = Err(released),
                Due::AcquirePermit => {
                    let _queued = clock.pause_for_host();
                    *permit = Ok(running.acquire().await?);
                }
            }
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
    if error.is::<ThrownException>() {
        return "the tool crashed: it threw an exception and did not catch it".to_owned();
    }
    match error.downcast_ref() {
        Some(Trap::StackOverflow) => "the tool crashed: its stack overflowed".to_owned(),
        Some(Trap::UnreachableCodeReached) => "the tool crashed: it panicked or aborted".to_owned(),
        _ => format!("the tool crashed: {}", text::shorten(&format!("{error:#}"), KIB)),
    }
}
