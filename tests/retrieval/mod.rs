//! The index and its search, through the real binary.

mod concurrency;
mod freshness;
mod local_models;
mod notes;
mod search;
mod semantic;
mod sources;

use serde_json::Value;

use crate::runs::column;
use crate::support::Workspace;

const NOTHING: [&str; 0] = [];

/// A workspace that indexes `notes`, with more keys under `rag`.
fn indexing(more: &str) -> Workspace {
    Workspace::new().config(&rag(more))
}

fn rag(more: &str) -> String {
    format!("context: {{ rag: {{ sources: [notes], {more} }} }}\n")
}

impl Workspace {
    /// The passages that `paddock search` finds.
    #[track_caller]
    fn passages(&self, query: &str) -> Value {
        self.run(["search", "--json", "--", query]).succeeds().json()
    }

    /// Their paths.
    #[track_caller]
    fn found(&self, query: &str) -> Vec<String> {
        column(&self.passages(query), "path")
    }

    /// What `paddock index` reports: files, updated, removed.
    #[track_caller]
    fn indexed(&self) -> [u64; 3] {
        let report = self.run(["index", "--json"]).succeeds().json();
        ["files", "updated", "removed"].map(|key| report[key].as_u64().unwrap())
    }
}
