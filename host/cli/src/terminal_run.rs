//! A run that a terminal command drives: its steps are shown, and Ctrl-C stops it cleanly.

use std::pin::pin;
use std::sync::Arc;

use anyhow::{Result, bail};
use paddock_agent::run::Run;
use paddock_harness::approval::Approvers;
use paddock_harness::harness::{Driver, ModelOverrides, Prepared, RunHooks};
use paddock_harness::{Error, Harness};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::exit::Exit;
use crate::output;
use crate::prompt::Prompt;
use crate::view::progress::Progress;
use crate::view::report;

/// A run that has stopped.
pub(crate) struct Stopped {
    pub run: Run,
    /// Whether its last reply is on the screen already.
    streamed: bool,
}

impl Stopped {
    /// Prints its result.
    pub(crate) fn report(&self, json: bool) -> Exit {
        report::print(&self.run, json, self.streamed)
    }
}

/// Drives a new run until it stops. With `stream`, the model's words go to stdout as they come, if
/// that is a terminal.
pub(crate) async fn start(harness: &Harness, task: Prepared, stream: bool) -> Result<Stopped> {
    task.start.briefing.skills.iter().for_each(|name| output::note(&format!("skill: {name}")));
    drive(harness, stream, |hooks| task.begin(hooks)).await
}

/// The same, for a run that has stopped or was interrupted.
pub(crate) async fn resume(
    harness: &Harness,
    root: Run,
    overrides: &ModelOverrides,
    stream: bool,
) -> Result<Stopped> {
    drive(harness, stream, |hooks| harness.resume_driver(root, overrides, hooks)).await
}

async fn drive(
    harness: &Harness,
    stream: bool,
    take: impl AsyncFnOnce(RunHooks) -> Result<Driver, Error>,
) -> Result<Stopped> {
    let progress = Arc::new(Progress::new(stream));
    let (steps, words) = (Arc::clone(&progress), Arc::clone(&progress));
    let cancel = CancellationToken::new();
    let hooks = RunHooks {
        approver: Arc::new(Approvers::new(harness.workspace(), Prompt::if_attended())),
        observer: Arc::new(move |run, event| steps.show(run, event)),
        listener: Arc::new(move |text| words.stream(text)),
        cancel: cancel.clone(),
    };
    let mut interrupted = pin!(on_signals(&cancel)?);
    let driver = tokio::select! {
        driver = take(hooks) => driver?,
        () = &mut interrupted => bail!("interrupted"),
    };
    tokio::select! {
        driven = driver.drive() => driven?,
        () = interrupted => bail!("interrupted; `paddock resume {}` goes on", driver.recorder.id()),
    }
    Ok(Stopped { run: driver.recorder.read(Run::clone), streamed: progress.streamed_last_reply() })
}

/// The first signal cancels, which lets a side effect get its reply. The second ends the future.
pub(crate) fn on_signals(cancel: &CancellationToken) -> Result<impl Future<Output = ()>> {
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
        cancel.cancel();
        output::note("\nStopping. Press Ctrl-C again to stop at once.");
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
    })
}
