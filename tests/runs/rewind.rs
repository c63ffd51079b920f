//! Taking a conversation and its files back.

use serde_json::json;

use super::turns::{NOTES, done, last_body, write};
use super::{column, ops, post, with_server};
use crate::model_server::{ModelServer, Response};
use crate::site::Site;
use crate::support::Workspace;

fn tasks(workspace: &Workspace) -> Vec<String> {
    column(&workspace.run(["sessions", "show", "s", "--json"]).succeeds().json(), "task")
}

/// Three turns, each of which writes.
fn painted() -> (ModelServer, Workspace) {
    let writes = [("notes/a.md", "one"), ("notes/a.md", "two"), ("notes/b.md", "three")];
    let replies = writes.into_iter().flat_map(|(path, text)| [write(path, text), done()]);
    let server = ModelServer::start(replies.chain([done()]));
    let workspace = with_server(&server, NOTES).file("notes/a.md", "zero");
    ["First.", "Second.", "Third."].iter().for_each(|task| drop(workspace.turn(task).succeeds()));
    (server, workspace)
}

#[test]
fn the_files_and_the_conversation_go_back_together_or_not_at_all() {
    let (server, workspace) = painted();
    workspace.run(["sessions", "rewind", "s", "4"]).exits(2).stderr_has("has 3 turns");
    workspace.run(["sessions", "rewind", "t", "1"]).exits(2).stderr_has("no conversation `t`");
    workspace.write("notes/a.md", "mine");
    workspace.run(["sessions", "rewind", "s", "1"]).exits(1).stderr_has("notes/a.md has changed");
    assert!(workspace.has("notes/b.md") && tasks(&workspace).len() == 3);

    workspace.write("notes/a.md", "two");
    let rewound = workspace.run(["sessions", "rewind", "last", "1", "--json"]).succeeds().json();
    assert_eq!(rewound["restored"], json!(["notes/a.md", "notes/b.md"]));
    assert_eq!(column(&rewound["changes"], "kind"), ["changed", "deleted"]);
    assert_eq!(column(&rewound["removed"], "task"), ["Second.", "Third."]);
    assert!(workspace.read("notes/a.md") == "one" && !workspace.has("notes/b.md"));
    workspace.turn("Again.").succeeds();
    assert_eq!(server.request(6).texts("user"), ["First.", "Again."]);
    assert!(!last_body(&server).contains("notes/b.md"));

    workspace.run(["sessions", "rewind", "s", "0"]).succeeds().stdout_has("has 0 turns");
    assert_eq!(workspace.read("notes/a.md"), "zero");
}

#[test]
fn requests_are_listed_and_a_turn_that_waited_cannot_go_on() {
    let site = Site::start();
    let send = Response::call("run", ops(json!([post(&site.url("/pay"), "5")])));
    let server = ModelServer::start([send, write("notes/a.md", "Paid.")]);
    let config = format!(
        "plugins: {{ files: {{ write: [notes] }}, probe: {{ http: ['POST {}'] }} }}\n\
         rules: [{{ action: http, then: allow }}]",
        site.url("/pay")
    );
    let workspace = with_server(&server, &config).guest("probe");
    workspace.turn("Pay.").exits(3);
    let ask = workspace.ask();

    let request = format!("cannot take back POST {}", site.url("/pay"));
    workspace.run(["runs", "undo", "last", "--dry-run"]).succeeds().stdout_has(&request);
    workspace.run(["sessions", "rewind", "s", "0"]).succeeds().stdout_has(&request);
    assert!(workspace.asks().is_empty());
    assert_ne!(workspace.run(["approvals", "approve", ask["id"].as_str().unwrap()]).code, Some(0));
    workspace.run(["resume", "last"]).exits(2).stderr_has("was rewound");
    assert!(!workspace.has("notes/a.md"));
}

#[test]
fn a_dry_run_says_what_undo_would_do_and_does_none_of_it() {
    let (_server, workspace) = painted();
    let dry_run = || workspace.run(["runs", "undo", "last", "--dry-run"]);
    dry_run().succeeds().stdout_has("would remove notes/b.md");
    assert_eq!(workspace.read("notes/b.md"), "three");
    workspace.write("notes/b.md", "mine");
    dry_run().exits(1).stderr_has("notes/b.md has changed");
    workspace.write("notes/b.md", "three");
    workspace.run(["runs", "undo", "last"]).succeeds().stdout_has("removed notes/b.md");
    dry_run().succeeds().stdout_has("nothing to undo");
}
