//! A person edits the same files while the run holds its changes.

use serde_json::json;

use super::{CONFIG, OLD, edit, landed, paths, read, sources, waiting};
use crate::runs::{assert_has, with_script};

const CLASHING: &str = "mine\ntwo\nthree\nfour\n";

#[test]
fn an_edit_elsewhere_in_the_file_is_merged_and_shown_again() {
    let workspace = waiting(&[]);
    workspace.answer(&["approve"]);
    workspace.write("src/a", OLD.replace("four", "mine"));
    workspace.resume().exits(3).stderr_has("src/a in the meantime were merged");
    assert_eq!(landed(&workspace), [false; 3]);
    assert_has(workspace.ask()["diff"].as_str().unwrap(), " mine\n");

    workspace.answer(&["approve"]);
    workspace.resume().succeeds();
    assert_eq!(workspace.read("src/a"), "new\ntwo\nthree\nmine\n");
    workspace.run(["runs", "undo", "last"]).succeeds();
    assert_eq!(workspace.read("src/a"), "old\ntwo\nthree\nmine\n");
}

#[test]
fn a_conflict_names_its_files_and_loses_neither_side() {
    let workspace = waiting(&[]);
    workspace.write("src/a", CLASHING);
    workspace.write("src/sub/c", "mine");
    for _ in 0..2 {
        workspace.answer(&["approve"]);
        workspace.resume().exits(3).stderr_has("conflict: someone else has changed src/a");
        assert_eq!(workspace.ask()["conflicts"], json!(["src/a", "src/sub/c"]));
        assert_eq!([workspace.read("src/a"), workspace.read("src/b")], [CLASHING, OLD]);
    }
    workspace.write("src/a", OLD);
    workspace.approve_only(&["src/a", "src/b"]).succeeds();
    workspace.resume().succeeds();
    assert_eq!((landed(&workspace), workspace.read("src/sub/c")), ([true; 3], "mine".into()));
}

#[test]
fn a_conflict_that_is_sent_back_leaves_the_agent_the_persons_version() {
    let workspace = waiting(&[read("src/a"), edit("src/a", "mine", "ours"), json!("Redone.")]);
    workspace.write("src/a", CLASHING);
    workspace.answer(&["deny", "--reason", "Do it on my version."]);
    assert_eq!(workspace.resume().exits(3).statuses(), ["ok"; 5]);
    let ask = workspace.ask();
    assert_eq!((paths(&ask).len(), ask.get("conflicts")), (4, None));
    assert_has(ask["diff"].as_str().unwrap(), "-mine\n+ours\n");
}

#[test]
fn an_edit_follows_its_files_move_and_what_is_done_already_is_left_out() {
    let moved = json!({ "tool": "move_file", "args": { "from": "src/a", "to": "src/z" } });
    let replies = json!([moved, edit("src/b", "old", "new"), "Done."]);
    let workspace = sources(with_script(replies, CONFIG));
    workspace.task("Go.").exits(3);
    workspace.write("src/a", CLASHING);
    workspace.write("src/b", super::NEW);
    workspace.resume().exits(3);
    assert_eq!(paths(&workspace.ask()), ["src/z"]);
    workspace.answer(&["approve"]);
    workspace.resume().succeeds();
    assert_eq!((workspace.read("src/z"), workspace.has("src/a")), (CLASHING.into(), false));
}

#[test]
fn a_program_that_always_says_yes_does_not_go_round_on_a_conflict() {
    let workspace = waiting(&[]).file("yes.sh", r#"echo '{"decision": "approve"}'"#);
    let config = workspace.read("paddock.yaml");
    workspace.set_config(&config.replace("review: end", "review: end, command: sh yes.sh"));
    workspace.write("src/a", CLASHING);
    workspace.resume().exits(3);
    workspace.write("yes.sh", r#"echo '{"decision": "approve", "only": ["src/b"]}'"#);
    workspace.resume().succeeds();
    assert_eq!(landed(&workspace), [false, true, false]);
}

#[test]
fn a_folder_that_was_moved_stays_for_a_file_that_someone_put_into_it() {
    let moving = json!({ "tool": "move_file", "args": { "from": "src/old", "to": "src/new" } });
    let workspace = with_script(json!([moving, "Moved."]), CONFIG).file("src/old/deep/a", "a");
    workspace.task("Move it.").exits(3);
    workspace.write("src/old/deep/mine", "mine");
    workspace.answer(&["approve"]);
    workspace.resume().exits(3).never_says("conflict");
    workspace.answer(&["approve"]);
    workspace.resume().succeeds();
    assert_eq!(
        [workspace.read("src/new/deep/a"), workspace.read("src/old/deep/mine")],
        ["a", "mine"]
    );
}

#[test]
fn nothing_lands_for_a_tool_that_is_gone() {
    let workspace = waiting(&[]);
    let config = workspace.read("paddock.yaml");
    workspace
        .write("paddock.yaml", format!("{config}tools: [{{ name: write_file, enabled: false }}]"));
    workspace.answer(&["approve"]);
    workspace.resume().exits(3).stderr_has("src/sub/c cannot land: the tool write_file");
    assert_eq!(landed(&workspace), [false; 3]);
}
