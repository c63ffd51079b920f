//! The diffs of staged changes. A large one takes a while, so it is computed on another thread, once.

use std::sync::Arc;

use paddock_agent::{Store, StoreError};
use paddock_sandbox::files::ChangeSet;
use quick_cache::Weighter;
use quick_cache::sync::Cache;
use tokio::task::spawn_blocking;

use crate::diff::Diff;

/// How much diff text is kept. With its lines as data, that takes a few times as much memory.
const MAX_TEXT_BYTES: u64 = 64 << 20;
/// How many diffs the cache expects to hold.
const USUAL_COUNT: usize = 32;

/// A diff in both of its forms.
#[derive(Debug)]
pub(super) struct StagedDiff {
    pub text: String,
    pub data: Diff,
}

impl StagedDiff {
    /// The diff of the changes that the run `run` stored as `blob`.
    pub(super) async fn of(run: &str, blob: Vec<u8>) -> Result<Arc<Self>, StoreError> {
        with_changes(run, blob, |changes| {
            let data = Diff::of(changes);
            Arc::new(Self { text: data.to_string(), data })
        })
        .await
    }
}

/// Decodes the changes that the run `run` stored as `blob`, and hands them to `work`.
pub(super) async fn with_changes<T: Send + 'static>(
    run: &str,
    blob: Vec<u8>,
    work: fn(&ChangeSet) -> T,
) -> Result<T, StoreError> {
    let done = spawn_blocking(move || ChangeSet::from_bytes(&blob).map(|changes| work(&changes)));
    let done = done.await.map_err(|cause| StoreError::Backend(cause.to_string()))?;
    done.map_err(|cause| StoreError::Damaged {
        run: run.to_owned(),
        cause: format!("a staged diff cannot be read: {cause}"),
    })
}

/// The diffs that were shown last, by the hash of their changes.
pub(crate) struct Diffs(Cache<String, Arc<StagedDiff>, TextSize>);

impl Diffs {
    pub(super) async fn get(
        &self,
        store: &dyn Store,
        run: &str,
        blob: &str,
    ) -> Result<Arc<StagedDiff>, StoreError> {
        let compute = async { StagedDiff::of(run, store.blob(run, blob).await?).await };
        self.0.get_or_insert_async(blob, compute).await
    }
}

impl Default for Diffs {
    fn default() -> Self {
        Self(Cache::with_weighter(USUAL_COUNT, MAX_TEXT_BYTES, TextSize))
    }
}

#[derive(Clone)]
struct TextSize;

impl Weighter<String, Arc<StagedDiff>> for TextSize {
    fn weight(&self, hash: &String, diff: &Arc<StagedDiff>) -> u64 {
        (hash.len() + diff.text.len()) as u64
    }
}
