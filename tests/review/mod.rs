//! `--review end`: a run's writes are held in one stage, and a person is asked once.

mod answers;
mod crashes;
mod front_ends;
mod meanwhile;
mod stage;

use serde_json::{Value, json};

use crate::runs::{column, with_script};
use crate::service::write;
use crate::support::Workspace;

const CONFIG: &str = "approvals: { review: end }\nplugins: { files: { write: [src] } }\n";
const OLD: &str = "old\ntwo\nthree\nfour\n";
const NEW: &str = "new\ntwo\nthree\nfour\n";

fn edit(path: &str, old: &str, new: &str) -> Value {
    json!({ "tool": "edit_file", "args": { "path": path, "old_text": old, "new_text": new } })
}

fn read(path: &str) -> Value {
    json!({ "tool": "read_file", "args": { "path": path } })
}

/// The replies that change both files of [`sources`], and add one in a new folder.
fn renaming() -> Vec<Value> {
    let edits = ["src/a", "src/b"].map(|path| edit(path, "old", "new"));
    edits.into_iter().chain([write("src/sub/c", "c"), json!("Renamed.")]).collect()
}

fn sources(workspace: Workspace) -> Workspace {
    workspace.file("src/a", OLD).file("src/b", OLD)
}

/// A workspace whose model plays [`renaming`] and then `more`, with `config` besides [`CONFIG`].
fn rename(more: &[Value], config: &str) -> Workspace {
    sources(with_script([&renaming(), more].concat().into(), &format!("{CONFIG}{config}")))
}

/// The same, once its run waits for the review.
#[track_caller]
fn waiting(more: &[Value]) -> Workspace {
    let workspace = rename(more, "");
    assert_eq!(workspace.task("Rename it.").exits(3).statuses(), ["ok"; 3]);
    workspace
}

/// Which of the three changes of [`renaming`] are on disk.
fn landed(workspace: &Workspace) -> [bool; 3] {
    let is_new = |path| workspace.read(path).starts_with("new");
    [is_new("src/a"), is_new("src/b"), workspace.has("src/sub/c")]
}

fn paths(ask: &Value) -> Vec<String> {
    column(&ask["changes"], "path")
}

impl Workspace {
    /// `approvals approve --only` for the one ask that waits.
    #[track_caller]
    fn approve_only(&self, paths: &[&str]) -> crate::support::Outcome {
        let ask = self.ask();
        self.run([&["approvals", "approve", ask["id"].as_str().unwrap(), "--only"], paths].concat())
    }
}
