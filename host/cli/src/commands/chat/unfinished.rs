//! Turns that wait or were stopped: what they hold, what has landed, and how to go on.

use std::collections::BTreeSet;

use anyhow::Result;
use paddock_agent::run::{Run, Status};
use paddock_harness::error::usage;
use paddock_harness::text::inert_line;
use paddock_harness::{RunStatus, TurnSummary};
use paddock_sandbox::files::ChangeSet;

use super::Chat;
use crate::output;
use crate::prompt::Prompt;
use crate::view::{glimpse, report, wrap};

/// The most paths that one sentence names.
const NAMED: usize = 10;

impl Chat {
    /// The run of the turn with that `number`, or else of the latest one that can go on.
    pub(super) async fn turn_to_resume(&self, number: Option<&str>) -> Result<Run> {
        let is_meant = |it: &TurnSummary| number.is_none_or(|number| number.parse() == Ok(it.turn));
        let turn = self.unfinished_turns().await?.into_iter().rfind(is_meant);
        let turn = turn.ok_or_else(|| match number {
            Some(number) => {
                usage(format!("no turn {number} waits or was stopped; /rewind lists the turns"))
            }
            None => usage("no turn waits or was stopped"),
        })?;
        output::note(&format!("Going on with turn {}: {}", turn.turn, glimpse(&turn.task, 50)));
        Ok(self.harness.runs().load(&turn.run_id).await?)
    }

    /// One sentence for each turn that holds changes, and the command that goes on with that turn.
    pub(super) async fn held_changes(&self) -> Result<Vec<(String, String)>> {
        let (runs, turns) = (self.harness.runs(), self.unfinished_turns().await?);
        let mut held = Vec::new();
        for TurnSummary { turn, run_id, .. } in &turns {
            // A damaged turn must not keep the conversation from going on.
            let Some(run) = runs.load(run_id).await.ok().filter(Run::holds_changes) else {
                continue;
            };
            let paths = runs.changes(&run).await.ok().and_then(|it| names([&it.held]));
            let paths = paths.map(|paths| format!(" to {paths}")).unwrap_or_default();
            let fact = format!("Turn {turn} holds changes{paths}, which have not landed.");
            held.push((fact, resume_command(&turns, run_id)));
        }
        Ok(held)
    }

    /// Says what has become of a turn's changes, and how to go on with it.
    pub(super) async fn advise(&self, run: &Run) -> Result<()> {
        // From a script `/resume` has nobody to ask, so an ask is answered from a shell.
        if run.status() == Status::Finished || Prompt::if_attended().is_none() {
            report::advise(run);
            return Ok(());
        }
        let landed = self.harness.runs().changes(run).await?.landed;
        if let Some(paths) = names(landed.iter().map(|it| &it.changes)) {
            say(&format!("The changes to {paths} have landed."));
        }
        if run.holds_changes() {
            say("The turn holds changes that have not landed.");
        }
        let resume = resume_command(&self.unfinished_turns().await?, &run.id);
        match run.status() {
            Status::Waiting => say(&format!("The turn is waiting. {resume} asks again.")),
            Status::Cancelled => say(&format!("The turn is cancelled. {resume} goes on with it.")),
            _ => {
                say(&format!("The turn has not finished. {resume} goes on with it."));
                report::print_totals(run);
            }
        }
        Ok(())
    }

    /// The turns that can go on, oldest first.
    pub(super) async fn unfinished_turns(&self) -> Result<Vec<TurnSummary>> {
        let mut turns =
            self.harness.turns(self.flags.session.as_deref().unwrap_or_default()).await?;
        turns.retain(|it| {
            !matches!(it.status, RunStatus::Finished | RunStatus::Running | RunStatus::Queued)
        });
        Ok(turns)
    }
}

/// A note of the chat's own, which breaks only between words.
pub(super) fn say(text: &str) {
    output::note(&wrap::to_terminal(text, 0));
}

/// The command that goes on with `run_id`. Only the latest of the `unfinished` needs no number.
pub(super) fn resume_command(unfinished: &[TurnSummary], run_id: &str) -> String {
    match unfinished.iter().rev().skip(1).find(|it| it.run_id == run_id) {
        Some(earlier) => format!("/resume {}", earlier.turn),
        None => "/resume".to_owned(),
    }
}

/// The first few files that `sets` touch, if there are any.
fn names<'a>(sets: impl IntoIterator<Item = &'a ChangeSet>) -> Option<String> {
    let changes = sets.into_iter().flat_map(|set| set.without_state().changes());
    let (folders, files): (Vec<_>, Vec<_>) = changes.partition(|it| it.folder);
    let shown = if files.is_empty() { &folders } else { &files };
    let paths: BTreeSet<_> = shown.iter().map(|it| inert_line(it.path.as_str())).collect();
    let named = paths.iter().take(NAMED).cloned().collect::<Vec<_>>().join(", ");
    match paths.len() {
        0 => None,
        1..=NAMED => Some(named),
        all => Some(format!("{named} and {} more", all - NAMED)),
    }
}
