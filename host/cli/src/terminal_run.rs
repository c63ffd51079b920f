//! A run that a terminal command drives: its steps are shown, and Ctrl-C stops it cleanly.

use std::pin::pin;
use std::sync::Arc;

use anyhow::{Context, Result};
use paddock_agent::Agent;
use paddock_agent::run::{Event, Run, Start};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::approver::Approvers;
use crate::exit::Exit;
use crate::harness::{Attendance, Harness};
use crate::output;
use crate::view::progress::Progress;
use crate::view::report;

/// A new run, or one to go on with.
pub(crate) enum Opening {
    New(Box<Start>),
    Resume(Box<Run>),
}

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

/// Drives a run until it stops. A run with a task needs `agent`. With `stream`, the model's words
/// go to stdout as they come, if that is a terminal.
pub(crate) async fn attend(
    harness: &Harness,
    opening: Opening,
    agent: Option<&Agent>,
    stream: bool,
) -> Result<Stopped> {
    let progress = Arc::new(Progress::new(stream));
    let shown = Arc::clone(&progress);
    let attendance = Attendance {
        approver: Arc::new(Approvers::new(harness.workspace())),
        observer: Arc::new(move |run: &Run, event: &Event| shown.show(run, event)),
        cancel: CancellationToken::new(),
    };
    let mut interrupted = pin!(on_signals(&attendance.cancel)?);
    if let Some(agent) = agent {
        tokio::select! {
            prepared = attendance.cancel.run_until_cancelled(agent.prepare()) => {
                prepared.context("interrupted; the next start goes on with the model's download")??;
            }
            () = &mut interrupted => anyhow::bail!("interrupted"),
        }
    }
    let recorder = match opening {
        Opening::New(start) => harness.start(*start, &attendance),
        Opening::Resume(run) => harness.resume(*run, &attendance).await?,
    };
    let listener = |text: &str| progress.stream(text);
    tokio::select! {
        driven = harness.drive(&recorder, agent.map(|agent| (agent, &listener as _)), &attendance) => driven?,
        () = interrupted => anyhow::bail!("interrupted; `paddock resume {}` goes on", recorder.id()),
    }
    Ok(Stopped { run: recorder.read(Run::clone), streamed: progress.streamed_last_reply() })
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
