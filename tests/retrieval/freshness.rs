//! The index follows the disk, and survives what happens to its own file.

use std::fs::{self, File};
use std::process::Stdio;

use rusqlite::Connection;

use super::{indexing, rag};
use crate::runs::column;
use crate::support::{Outcome, Workspace};

const INDEX: &str = ".paddock/index.db";

#[test]
fn only_what_changed_is_indexed_again() {
    let workspace = indexing("").file("notes/a.md", "kettle").file("notes/b.md", "teapot");
    assert_eq!(workspace.indexed(), [2, 2, 0]);
    workspace.write("notes/b.md", "teapot");
    assert_eq!(workspace.indexed(), [2, 0, 0]);
    workspace.write("notes/a.md", "samovar");
    fs::rename(workspace.path("notes/b.md"), workspace.path("notes/c.md")).unwrap();
    assert_eq!(workspace.indexed(), [2, 2, 1]);
    assert_eq!(workspace.found("kettle teapot"), ["notes/c.md"]);
}

#[test]
fn an_edit_that_keeps_the_size_and_the_time_is_seen() {
    let workspace = indexing("").file("notes/a.md", "# A\nprice 100\n# B\nprice list");
    let (path, before) = (workspace.path("notes/a.md"), workspace.passages("100"));
    let time = path.metadata().unwrap().modified().unwrap();
    workspace.write("notes/a.md", "# A\nprice 200\n# B\nprice list");
    File::open(path).unwrap().set_modified(time).unwrap();

    let after = workspace.passages("price");
    let mut texts = column(&after, "text");
    texts.sort();
    assert_eq!(texts, ["price 200", "price list"]);
    assert_ne!(after[0]["version"], before[0]["version"]);
}

fn state_holds(workspace: &Workspace, text: &str) -> bool {
    let files = fs::read_dir(workspace.path(".paddock")).unwrap().flatten();
    let mut contents = files.flat_map(|file| fs::read(file.path()));
    contents.any(|bytes| String::from_utf8_lossy(&bytes).contains(text))
}

#[test]
fn files_that_become_hidden_leave_no_trace() {
    for count in [1, 150] {
        let workspace = indexing("top_k: 1").file("notes/a.md", "kettle");
        (0..count).for_each(|n| workspace.write(&format!("notes/pay/{n}.md"), "zqxjkv"));
        assert_eq!(workspace.found("zqxjkv"), ["notes/pay/0.md"]);
        assert!(state_holds(&workspace, "zqxjkv"));
        workspace.set_config(&(rag("") + "hide: [notes/pay]"));
        assert_eq!(workspace.found("zqxjkv kettle"), ["notes/a.md"]);
        assert!(!state_holds(&workspace, "zqxjkv"));
    }
}

#[test]
fn a_damaged_or_missing_index_is_made_again() {
    let workspace = indexing("").file("notes/a.md", "kettle");
    workspace.indexed();
    let whole = fs::read(workspace.path(INDEX)).unwrap();
    for damaged in [&b"not a database"[..], &whole[..whole.len() / 2], b""] {
        workspace.write(INDEX, damaged);
        assert_eq!(workspace.found("kettle"), ["notes/a.md"]);
    }
    fs::remove_file(workspace.path(INDEX)).unwrap();
    assert_eq!(workspace.found("kettle"), ["notes/a.md"]);
}

#[test]
fn a_newer_index_is_left_untouched_unless_it_is_rebuilt() {
    let workspace = indexing("").file("notes/a.md", "kettle");
    workspace.indexed();
    Connection::open(workspace.path(INDEX))
        .unwrap()
        .pragma_update(None, "user_version", 99)
        .unwrap();
    let before = fs::read(workspace.path(INDEX)).unwrap();
    workspace.run(["search", "kettle"]).exits(1).stderr_has("newer version");
    assert!(fs::read(workspace.path(INDEX)).unwrap() == before);
    workspace.run(["index", "--rebuild"]).succeeds().stdout_has("1 updated");
}

#[test]
fn processes_that_start_together_all_see_the_whole_index() {
    let workspace = indexing("top_k: 100");
    (0..60).for_each(|n| workspace.write(&format!("notes/{n}.md"), "kettle"));
    let start = |_| {
        let mut search = workspace.command(["search", "kettle", "--json"]);
        search.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    };
    for child in [(); 6].map(start) {
        let outcome = Outcome::from(child.wait_with_output().unwrap()).succeeds();
        assert_eq!(column(&outcome.json(), "path").len(), 60);
    }
}

#[test]
fn a_terminal_is_shown_a_progress_bar() {
    let workspace = indexing("").env("TERM", "xterm");
    (0..30).for_each(|n| workspace.write(&format!("notes/{n}.md"), "kettle"));
    let mut session = workspace.terminal(["index"]);
    session.exp_regex("Indexing .*/30").unwrap();
    session.exp_string("30 files in the index").unwrap();
}
