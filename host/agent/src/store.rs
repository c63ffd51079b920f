//! Where runs are kept.

use async_trait::async_trait;
use sha2::{Digest, Sha256};

use crate::run::{Event, Record, Run};

/// An append-only list of events for each run.
#[async_trait]
pub trait Store: Send + Sync {
    /// Writes all of `batch` or none, and only if the run has exactly `batch.after` events.
    async fn append(&self, batch: Batch<'_>) -> Result<(), StoreError>;

    /// Every event of a run, oldest first; none if there is no such run.
    async fn records(&self, run: &str) -> Result<Vec<Record>, StoreError>;

    /// The bytes that a run stored under `name`.
    async fn blob(&self, run: &str, name: &str) -> Result<Vec<u8>, StoreError>;
}

/// Events that are stored together.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Batch<'a> {
    /// The run with these events applied, for a store to index.
    pub run: &'a Run,
    /// How many events it must have beforehand.
    pub after: u64,
    /// The new events.
    pub records: &'a [Record],
    /// The bytes that they name.
    pub blobs: &'a [Blob],
    /// What the write must survive.
    pub durability: Durability,
}

/// Bytes too large for an event, named by their hash.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Blob {
    /// The SHA-256 of `bytes`.
    pub name: String,
    /// The content.
    pub bytes: Vec<u8>,
}

impl Blob {
    /// Names `bytes`.
    pub fn new(bytes: Vec<u8>) -> Self {
        Self { name: hex::encode(Sha256::digest(&bytes)), bytes }
    }
}

/// What a write must survive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Durability {
    /// The death of the process.
    Process,
    /// A power cut. Needed before any side effect.
    Power,
}

/// Why a run could not be read or written. After one of these, the run causes no more effects.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// Another process wrote to the run first.
    #[error("another process is working on this run; wait for it to stop")]
    Conflict,
    /// This process stood still for too long, and the run was given to another.
    #[error("this process has lost its lease on the run, and another has taken it over")]
    Superseded,
    /// What was stored for one run cannot be read. Other runs are not affected.
    #[error("the record of run {run} is damaged ({cause}); restore the store from a backup")]
    Damaged {
        /// The run's id.
        run: String,
        /// What is wrong.
        cause: String,
    },
    /// The store itself failed. The text names the cause and the cure.
    #[error("{0}")]
    Backend(String),
}

/// The present state of the run `id`, and of its children.
pub async fn load(store: &dyn Store, id: &str) -> Result<Run, StoreError> {
    gather(store, Run::fold(id, &store.records(id).await?)).await
}

/// Adds one event to a run that another process may be driving. `decide` sees the latest state,
/// and is asked again if that changes first, so of two people answering at once only one succeeds.
pub async fn amend<E: From<StoreError>>(
    store: &dyn Store,
    id: &str,
    decide: impl Fn(&Run) -> Result<Event, E>,
) -> Result<Run, E> {
    loop {
        let mut run = load(store, id).await?;
        let after = run.events;
        let records = &[Record::now(decide(&run)?)];
        run.apply(&records[0]);
        let batch = Batch { run: &run, after, records, blobs: &[], durability: Durability::Power };
        match store.append(batch).await {
            Ok(()) => return Ok(run),
            Err(StoreError::Conflict) => {}
            Err(error) => return Err(error.into()),
        }
    }
}

/// `run` with the runs of its children. One that was opened and never saved has no events.
pub async fn gather(store: &dyn Store, mut run: Run) -> Result<Run, StoreError> {
    run.family.runs.clear();
    for id in run.family.children.iter().map(|child| &child.id) {
        run.family.runs.push(Run::fold(id, &store.records(id).await?));
    }
    Ok(run)
}
