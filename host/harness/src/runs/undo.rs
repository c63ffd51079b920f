//! Taking back the changes that runs made to files.

use std::collections::{BTreeSet, HashSet};

use anyhow::{Result, anyhow, bail};
use paddock_agent::StoreError;
use paddock_agent::run::{Call, Ending, Event, ReviewEvent, Run, Status};
use paddock_policy::{Change, GuestPath};
use paddock_sandbox::files::{CommitError, Journal};
use serde::Serialize;
use tokio::task::spawn_blocking;

use super::Runs;
use super::changes::Landed;
use super::patch::net;
use crate::rust_tool::RUST_PLUGIN;

/// How often the record is tried again while others add to the runs.
const RETRIES: usize = 3;
const UNRECORDED: &str = "the files are restored, but that could not be recorded; try again";

/// What undoing a run did, or would do.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Undone {
    /// The run at the top of the tree that was undone.
    pub run_id: String,
    /// The paths that are as they were before it.
    pub restored: BTreeSet<GuestPath>,
    /// What undoing does to the files. A file that the run created is `Deleted` here.
    pub changes: Vec<Change>,
    /// Whether the run holds changes for review. They have not landed, so undoing leaves them held.
    pub held: bool,
    /// Its other effects, which cannot be taken back: requests, and calls of Rust tools.
    pub requests: Vec<String>,
    /// How many of those it had.
    #[serde(skip)]
    pub lasting_effects: usize,
    /// Whether this is only what undoing it would do.
    pub dry_run: bool,
}

/// What restoring the files is for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    DryRun,
    Undo,
    Rewind,
}

/// What restoring the files did, and the effects that remain.
pub(crate) struct Restored {
    pub restored: BTreeSet<GuestPath>,
    pub changes: Vec<Change>,
    pub requests: Vec<String>,
    /// Whether one of the runs holds changes for review.
    pub held: bool,
}

impl Runs {
    /// Restores every file that the tree of the run `id` changed, or none.
    pub async fn undo(&self, id: &str) -> Result<Undone> {
        self.undo_for(Purpose::Undo, id).await
    }

    /// What [`Self::undo`] would do now, or how it would fail.
    pub async fn preview_undo(&self, id: &str) -> Result<Undone> {
        self.undo_for(Purpose::DryRun, id).await
    }

    /// Undoes the turns `ids`, which are oldest first, and takes them out of their conversation.
    pub(crate) async fn rewind(&self, ids: &[&str]) -> Result<Restored> {
        self.restore(Purpose::Rewind, ids).await
    }

    /// The run whose changes the operator means by `name`. For `last`, that is the latest turn
    /// that wrote anything, if the turns of its conversation since then have only talked.
    pub async fn find_changes(&self, name: &str) -> Result<String> {
        let last = self.load_named(name).await?;
        if let Some(session) =
            last.start.session.as_ref().filter(|_| name == "last" && !last.rewound)
        {
            for turn in self.store.turns(session).await?.iter().rev().filter(|it| !it.rewound) {
                if self.load(&turn.run_id).await?.has_written() {
                    return Ok(turn.run_id.clone());
                }
            }
        }
        Ok(last.id)
    }

    async fn undo_for(&self, purpose: Purpose, id: &str) -> Result<Undone> {
        let run_id = self.load(id).await?.root().to_owned();
        let Restored { restored, changes, requests, held } =
            self.restore(purpose, &[&run_id]).await?;
        let (lasting_effects, dry_run) = (requests.len(), purpose == Purpose::DryRun);
        Ok(Undone { run_id, restored, changes, held, requests, lasting_effects, dry_run })
    }

    /// Restores the files in one commit, and then records that in one transaction. The commit
    /// leaves a receipt, so that after a crash between the two a second try does only the rest.
    async fn restore(&self, purpose: Purpose, ids: &[&str]) -> Result<Restored> {
        let journal = self.workspace.journal()?;
        let mut attempts = 0;
        loop {
            let (mut roots, mut landed) = (Vec::new(), Vec::new());
            for id in ids {
                let root = self.load_stopped(id).await?;
                landed.extend(self.landed(&root).await?);
                roots.push(root);
            }
            let changes = landed.iter().flat_map(|it| it.changes.inverse().changes());
            let restored = changes.map(|change| change.path).collect();
            let calls = roots.iter().flat_map(Run::tree_calls);
            let requests = calls.flat_map(|(_, call)| lasting_effects(call)).collect();
            let held = roots.iter().any(|root| root.holds_changes() && !root.rewound);
            let done = Restored { restored, changes: net_inverse(&landed), requests, held };
            let receipt = receipt(&landed);
            commit(&journal, purpose, &receipt, &landed).await?;
            if purpose == Purpose::DryRun {
                return Ok(done);
            }
            let events =
                roots.iter().flat_map(Run::tree).map(|run| (run, events(purpose, run, &landed)));
            let events = events.filter(|(_, it)| !it.is_empty()).map(|(run, it)| (run.clone(), it));
            match self.store.append_together(events.collect()).await {
                Err(StoreError::Conflict) if attempts < RETRIES => attempts += 1,
                Err(error) => bail!(anyhow!(error).context(UNRECORDED)),
                Ok(()) => {
                    for root in &roots {
                        self.store.unmark_files(&root.id).await?;
                    }
                    return Ok(journal.forget(&receipt).map(|()| done)?);
                }
            }
        }
    }

    async fn load_stopped(&self, id: &str) -> Result<Run> {
        let run = self.load(id).await?;
        if self.store.is_live(id).await? {
            bail!(StoreError::Conflict);
        }
        if run.stage.landing.is_some()
            || run
                .tree()
                .flat_map(|run| &run.calls)
                .any(|call| call.landing && call.outcome.is_none())
        {
            bail!("run {id} was interrupted while it wrote; `paddock resume {id}` first");
        }
        Ok(run)
    }
}

/// What taking back all of `landed` does. A file that was created and then edited is only removed.
fn net_inverse(landed: &[Landed]) -> Vec<Change> {
    let sums =
        crate::blocking::in_place(|| net(landed.iter().map(|it| it.changes.clone()).collect()));
    let changes = sums.iter().rev().flat_map(|sum| sum.inverse().changes());
    let mut seen = HashSet::new();
    changes.filter(|it| seen.insert((it.path.clone(), it.kind.clone()))).collect()
}

/// The same name for the same changes.
fn receipt(landed: &[Landed]) -> String {
    let name = |it: &Landed| match it.call {
        Some(_) => format!("{}-undo-{:?} ", it.run_id, it.call),
        // A run can have several reviews.
        None => format!("{}-undo-{} ", it.run_id, it.blob),
    };
    landed.iter().map(name).collect()
}

/// Lands the inverses of `landed`, latest first. A dry run only checks that they would land.
async fn commit(
    journal: &Journal,
    purpose: Purpose,
    receipt: &str,
    landed: &[Landed],
) -> Result<()> {
    let inverses: Vec<_> =
        landed.iter().rev().map(|it| (it.tree.clone(), it.changes.inverse())).collect();
    let (journal, receipt) = (journal.clone(), receipt.to_owned());
    let committing = spawn_blocking(move || {
        let steps: Vec<_> = inverses.iter().map(|(tree, changes)| (tree, changes)).collect();
        match purpose {
            Purpose::DryRun => journal.check(&receipt, &steps),
            Purpose::Undo | Purpose::Rewind => journal.commit(&receipt, &steps),
        }
    });
    committing.await?.map_err(|error| match (error, purpose) {
        (CommitError::Conflict { path }, Purpose::Rewind) => anyhow!(
            "{path} has changed since those turns, so nothing was rewound; undo that change first"
        ),
        (CommitError::Conflict { path }, _) => {
            let was = if purpose == Purpose::DryRun { "would be" } else { "was" };
            anyhow!("{path} has changed since the run, so nothing {was} undone; undo the later work first")
        }
        (error, _) => error.into(),
    })
}

/// What `run` has to record once the inverses of `landed` are committed.
fn events(purpose: Purpose, run: &Run, landed: &[Landed]) -> Vec<Event> {
    let mut events = undone_events(run, landed);
    if purpose == Purpose::Rewind && run.start.parent.is_none() {
        let is_open = matches!(run.status(), Status::Running | Status::Waiting);
        events.extend(is_open.then_some(Event::Stopped(Ending::Cancelled)));
        events.push(Event::Rewound);
    }
    events
}

fn undone_events(run: &Run, landed: &[Landed]) -> Vec<Event> {
    let own = || landed.iter().filter(|it| it.run_id == run.id);
    let calls: Vec<_> = own().filter_map(|it| it.call).collect();
    let reviews = own().any(|it| it.call.is_none()).then_some(Event::Reviewed(ReviewEvent::Undone));
    (!calls.is_empty()).then_some(Event::Undone(calls)).into_iter().chain(reviews).collect()
}

fn lasting_effects(call: &Call) -> impl Iterator<Item = String> {
    let in_rust = call.beginning.as_ref().is_some_and(|it| it.plugin == RUST_PLUGIN);
    call.effects().map(move |it| if in_rust { call.name.clone() } else { it.sent.to_string() })
}
