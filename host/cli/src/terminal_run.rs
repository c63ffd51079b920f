//! A run that a terminal command drives: its steps are shown, and Ctrl-C stops it cleanly.

use std::pin::pin;
use std::sync::Arc;

use anyhow::{Result, bail};
use paddock_agent::Inbox;
use paddock_agent::run::{Run, Status};
use paddock_harness::approval::Approvers;
use paddock_harness::harness::{Driver, ModelOverrides, Prepared, RunHooks};
use paddock_harness::{Approver, Error, Harness};
use tokio_util::sync::CancellationToken;

use crate::exit::Exit;
use crate::prompt::Prompt;
use crate::view::progress::Progress;
use crate::view::{events, report};
use crate::{footer, os, output};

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

    /// Prints its result, without what to do next.
    pub(crate) fn print_result(&self) -> Exit {
        report::print_result(&self.run, false, self.streamed)
    }
}

/// Drives a new run until it stops. With `stream`, the model's words go to stdout as they come, if
/// that is a terminal.
pub(crate) async fn start(harness: &Harness, task: Prepared, stream: bool) -> Result<Stopped> {
    start_with(harness, task, stream, Prompt::if_attended(), Inbox::default()).await
}

/// The same, with its events on stdout, and nothing else.
pub(crate) async fn start_with_events(harness: &Harness, task: Prepared) -> Result<Exit> {
    let begin = |hooks| task.begin(events::printing(hooks, &harness.workspace().config, "", &[]));
    Ok(end_events(&drive(harness, false, Prompt::if_attended(), begin).await?.run))
}

/// The same, for a run that has stopped. Its earlier events come first.
pub(crate) async fn resume_with_events(
    harness: &Harness,
    root: Run,
    overrides: &ModelOverrides,
) -> Result<Exit> {
    let (id, (_, earlier)) = (root.id.clone(), harness.runs().show(&root.id, usize::MAX).await?);
    let printing = |hooks| events::printing(hooks, &harness.workspace().config, &id, &earlier);
    if root.status() == Status::Finished {
        printing(harness.hooks());
        return Ok(end_events(&root));
    }
    let resume = |hooks| harness.resume_driver(root, overrides, printing(hooks));
    Ok(end_events(&drive(harness, false, Prompt::if_attended(), resume).await?.run))
}

fn end_events(run: &Run) -> Exit {
    events::end(run);
    let exit = report::conclude(run);
    report::advise(run);
    exit
}

/// The same, with `prompt` for its asks, and with what a person adds meanwhile in `inbox`.
pub(crate) async fn start_with(
    harness: &Harness,
    task: Prepared,
    stream: bool,
    prompt: Option<Arc<dyn Approver>>,
    inbox: Inbox,
) -> Result<Stopped> {
    task.start.briefing.skills.iter().for_each(|name| output::note(&format!("skill: {name}")));
    drive(harness, stream, prompt, async |hooks| Ok(task.begin(hooks).await?.with_inbox(inbox)))
        .await
}

/// The same, for a run that has stopped or was interrupted.
pub(crate) async fn resume(
    harness: &Harness,
    root: Run,
    overrides: &ModelOverrides,
    stream: bool,
) -> Result<Stopped> {
    resume_with(harness, root, overrides, stream, Prompt::if_attended(), Inbox::default()).await
}

/// The same, with `prompt` and `inbox` as in [`start_with`].
pub(crate) async fn resume_with(
    harness: &Harness,
    root: Run,
    overrides: &ModelOverrides,
    stream: bool,
    prompt: Option<Arc<dyn Approver>>,
    inbox: Inbox,
) -> Result<Stopped> {
    let take =
        async |hooks| Ok(harness.resume_driver(root, overrides, hooks).await?.with_inbox(inbox));
    drive(harness, stream, prompt, take).await
}

/// Asks about what a cancelled run holds, since the next turn of a chat would not see it.
pub(crate) async fn review(
    harness: &Harness,
    stopped: Stopped,
    prompt: Option<Arc<dyn Approver>>,
) -> Result<Stopped> {
    let run = &stopped.run;
    // A run that was cancelled at its review has been asked about.
    let is_unasked = run.holds_changes() && run.current_review().is_none();
    if prompt.is_none() || run.status() != Status::Cancelled || !is_unasked {
        return Ok(stopped);
    }
    let hooks = hooks(harness, &Arc::new(Progress::new(false)), prompt.clone());
    let reviewed = tokio::select! {
        reviewed = harness.review_stopped(run.clone(), &hooks) => reviewed?,
        () = on_signals(&hooks.cancel)? => bail!("interrupted"),
    };
    match reviewed {
        // It was sent back with a comment, which the agent is to act on.
        Some(run) if run.holds_changes() && run.current_review().is_none() => {
            let overrides = &ModelOverrides::new();
            drive(harness, true, prompt, |hooks| harness.resume_driver(run, overrides, hooks)).await
        }
        reviewed => Ok(Stopped { run: reviewed.unwrap_or(stopped.run), ..stopped }),
    }
}

fn hooks(
    harness: &Harness,
    progress: &Arc<Progress>,
    prompt: Option<Arc<dyn Approver>>,
) -> RunHooks {
    let (steps, words) = (Arc::clone(progress), Arc::clone(progress));
    RunHooks {
        approver: Arc::new(Approvers::new(harness.workspace(), prompt)),
        observer: Arc::new(move |run, event| steps.show(run, event)),
        listener: Arc::new(move |text| words.stream(text)),
        cancel: CancellationToken::new(),
    }
}

async fn drive(
    harness: &Harness,
    stream: bool,
    prompt: Option<Arc<dyn Approver>>,
    take: impl AsyncFnOnce(RunHooks) -> Result<Driver, Error>,
) -> Result<Stopped> {
    let progress = Arc::new(Progress::new(stream));
    let hooks = hooks(harness, &progress, prompt);
    let cancel = hooks.cancel.clone();
    let mut interrupted = pin!(on_signals_with(&cancel, || progress.end_reply())?);
    let driver = tokio::select! {
        driver = take(hooks) => driver?,
        () = &mut interrupted => bail!("interrupted"),
    };
    tokio::select! {
        driven = driver.drive() => driven?,
        never = footer::animate() => match never {},
        () = interrupted => bail!("interrupted; `paddock resume {}` goes on", driver.recorder.id()),
    }
    Ok(Stopped { run: driver.recorder.read(Run::clone), streamed: progress.streamed_last_reply() })
}

/// The first signal cancels, which lets a side effect get its reply. The second ends the future.
pub(crate) fn on_signals(cancel: &CancellationToken) -> Result<impl Future<Output = ()>> {
    on_signals_with(cancel, || ())
}

/// The same, calling `before_note` before it says that it is stopping.
fn on_signals_with(
    cancel: &CancellationToken,
    before_note: impl FnOnce(),
) -> Result<impl Future<Output = ()>> {
    let (mut interrupt, mut terminate) = os::interrupt_and_terminate()?;
    Ok(async move {
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
        cancel.cancel();
        before_note();
        output::note("\nStopping. Press Ctrl-C again to stop at once.");
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
    })
}
