//! Stored runs: finding them, answering their asks and undoing them. None of it loads a plugin, so
//! it works while one is broken.

mod approvals;
mod changes;
mod patch;
mod undo;

use std::sync::Arc;

use anyhow::Result;
use paddock_agent::run::{Ending, Event, Record, Run};
use paddock_agent::workflow::gather;
use paddock_agent::{StoreError, load};
use paddock_store::{Database, Filter};

pub use self::approvals::StoredAsk;
pub use self::changes::{Landed, RunChanges};
pub(crate) use self::undo::Restored;
pub use self::undo::Undone;
use crate::approval::Diffs;
use crate::error::{Error, usage};
use crate::workspace::Workspace;

/// The runs of a workspace. Cheap to clone.
#[derive(Clone)]
pub struct Runs {
    pub workspace: Arc<Workspace>,
    pub store: Database,
    pub(crate) diffs: Arc<Diffs>,
}

impl Runs {
    pub async fn open(workspace: Workspace) -> Result<Self> {
        let store = workspace.open_store().await?;
        Ok(Self { workspace: workspace.into(), store, diffs: Arc::default() })
    }

    /// The id of the run that the operator means: a whole id, the start of one, or `last`.
    pub async fn find(&self, name: &str) -> Result<String> {
        let mut ids = match name {
            "last" => {
                let latest = self.store.list(&Filter { limit: 1, ..Filter::default() }).await?;
                let none = || usage("there are no runs yet; start one with `paddock run`");
                return latest.into_iter().next().map(|run| run.run_id).ok_or_else(none);
            }
            "" => Vec::new(),
            prefix => self.store.ids_starting(prefix).await?,
        };
        match (ids.pop(), ids.is_empty()) {
            (Some(id), true) => Ok(id),
            (Some(_), false) => {
                Err(usage(format!("several runs start with `{name}`; give more of the id")))
            }
            (None, _) => {
                Err(usage(format!("there is no run `{name}`; `paddock runs list` shows them")))
            }
        }
    }

    /// The run with exactly this id, and its children.
    pub async fn load(&self, id: &str) -> Result<Run, Error> {
        let run = load(&self.store, id).await?;
        if run.events == 0 {
            return Err(no_such_run(id));
        }
        Ok(run)
    }

    /// The run that the operator means by `name`, as [`Self::find`] reads it, and its children.
    pub async fn load_named(&self, name: &str) -> Result<Run> {
        Ok(self.load(&self.find(name).await?).await?)
    }

    /// The run at the top of the tree that `id` belongs to, which may be that run itself.
    pub async fn load_root(&self, id: &str) -> Result<Run, Error> {
        let run = self.load(id).await?;
        match &run.start.parent {
            Some(parent) => self.load(parent).await,
            None => Ok(run),
        }
    }

    /// A run for showing, as of its first `events`, and those events. A damaged one is cut where it
    /// becomes unreadable, and has the damage as its error.
    pub async fn show(&self, id: &str, events: usize) -> Result<(Run, Vec<Record>), StoreError> {
        let whole = async {
            let records = self.store.records_after(id, 0, events).await?;
            Ok((gather(&self.store, Run::fold(id, &records)).await?, records))
        };
        match whole.await {
            Err(damage @ StoreError::Damaged { .. }) => {
                let records = self.store.readable_records(id).await?;
                let mut run = Run::fold(id, &records);
                let ending = Ending::Failed { error: damage.to_string(), fallback: None };
                run.apply(&Record { at: run.updated, event: Event::Stopped(ending) });
                Ok((run, records))
            }
            shown => shown,
        }
    }

    /// For work on many runs. If `result` is that one run is damaged, that run is set aside and
    /// named, so that the work can go on with the others.
    pub async fn unless_damaged<T>(
        &self,
        result: Result<T, impl Into<Error>>,
    ) -> Result<Option<T>, Error> {
        let damage = match result.map_err(Into::into) {
            Err(Error::Store(damage)) => damage,
            other => return other.map(Some),
        };
        let StoreError::Damaged { run, .. } = &damage else { return Err(damage.into()) };
        self.workspace.reporter().warn(&match self.store.set_aside(run, &damage).await {
            Ok(()) => format!("a run is set aside: {damage}"),
            Err(failure) => {
                format!("a run is left out: {damage}. It cannot be set aside: {failure}")
            }
        });
        Ok(None)
    }
}

pub(crate) fn no_such_run(id: &str) -> Error {
    Error::NotFound(format!("there is no run `{id:.64}`"))
}
