//! Taking back the changes that a run made to files.

use std::collections::BTreeSet;

use anyhow::{Result, anyhow, bail};
use paddock_agent::run::{Call, Event, Run};
use paddock_agent::{Store, StoreError, amend};
use paddock_policy::GuestPath;
use paddock_sandbox::files::{ChangeSet, CommitError, Tree};
use serde::Serialize;
use tokio::task::spawn_blocking;

use super::Runs;

/// What undoing a run did.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Undone {
    /// The run at the top of the tree that was undone.
    pub run_id: String,
    /// The paths that are as they were before it.
    pub restored: BTreeSet<GuestPath>,
    /// How many other effects it had, which cannot be taken back: requests, and calls of Rust tools.
    #[serde(skip)]
    pub lasting_effects: usize,
}

impl Runs {
    /// Restores every file that the tree of the run `id` changed, or none.
    pub async fn undo(&self, id: &str) -> Result<Undone> {
        let run = self.load_root(id).await?;
        if self.store.is_live(&run.id).await? {
            bail!(StoreError::Conflict);
        }
        if run.tree().flat_map(Run::unfinished_calls).any(|call| call.landing) {
            bail!("run {0} was interrupted while it wrote; `paddock resume {0}` first", run.id);
        }
        let mut calls = run.tree_calls();
        calls.retain(|(_, call)| call.landed().is_some() && !call.undone);
        calls.reverse();

        let inverses = self.inverses(&calls).await?;
        let changes = inverses.iter().flat_map(|(_, changes)| changes.changes());
        let restored = changes.map(|change| change.path).collect();
        self.commit(&run, &calls, inverses).await?;
        let lasting_effects = run.tree().flat_map(|run| &run.calls).flat_map(Call::effects).count();
        Ok(Undone { run_id: run.id.clone(), restored, lasting_effects })
    }

    /// What takes back each of `calls`, with the tree that it wrote to.
    async fn inverses(&self, calls: &[(&Run, &Call)]) -> Result<Vec<(Tree, ChangeSet)>> {
        let (tree, mut inverses) = (self.workspace.tree()?, Vec::new());
        for (run, call) in calls {
            let Some((staged, beginning)) = call.landed().zip(call.beginning.as_ref()) else {
                continue;
            };
            let changes = ChangeSet::from_bytes(&self.store.blob(&run.id, &staged.blob).await?)?;
            let state = self.workspace.state_folder(&beginning.plugin);
            inverses.push((tree.with_state(state), changes.inverse()));
        }
        Ok(inverses)
    }

    /// Lands `inverses` in one commit, and records that `calls` are undone.
    async fn commit(
        &self,
        root: &Run,
        calls: &[(&Run, &Call)],
        inverses: Vec<(Tree, ChangeSet)>,
    ) -> Result<()> {
        let Some(&(owner, latest)) = calls.first() else { return Ok(()) };
        let (journal, receipt) =
            (self.workspace.journal()?, format!("{}-undo-{}", owner.id, latest.id));
        let committing = spawn_blocking(move || {
            let steps: Vec<_> = inverses.iter().map(|(tree, changes)| (tree, changes)).collect();
            journal.commit(&receipt, &steps).map(|()| (journal, receipt))
        });
        let (journal, receipt) = committing.await?.map_err(|error| match error {
            CommitError::Conflict { path } => anyhow!(
                "{path} has changed since the run, so nothing was undone; undo the later work first"
            ),
            error => error.into(),
        })?;
        // The run that names the receipt comes last, so that a second try finds the same one.
        let parts: Vec<_> = root.tree().filter(|part| part.id != owner.id).chain([owner]).collect();
        for part in parts {
            let own = calls.iter().filter(|(of, _)| of.id == part.id);
            let ids: Vec<_> = own.map(|(_, call)| call.id).collect();
            if !ids.is_empty() {
                amend(&self.store, &part.id, |_| anyhow::Ok(Event::Undone(ids.clone()))).await?;
            }
        }
        Ok(journal.forget(&receipt)?)
    }
}
