//! The web page. The scripts in `tests/page` drive the browser.

use std::process::Command;
use std::{env, fs};

use serde_json::{Value, json};

use super::{Puppet, Server, play, shop};
use crate::runs::{assert_has, probe, with_server};
use crate::support::{Outcome, Workspace, names_in, repository};

const SOURCES: &str = "host/server/assets/page";
const MARKUP: &str = "<img src=x onerror=document.title=1><script>document.title=1</script>";

/// A call that stages each kind of change, with markup and characters that hide.
fn tidy_up() -> Value {
    probe(json!([
        { "op": "write", "path": "notes/a.md", "text": format!("one\n{MARKUP}\u{202e}") },
        { "op": "rename", "from": "notes/b.md", "to": "notes/c\nd.md" },
        { "op": "remove_file", "path": "notes/logo.png" },
        { "op": "mkdir", "path": "notes/new" },
    ]))
}

/// Adds what [`tidy_up`] needs.
fn untidy(workspace: Workspace) -> Workspace {
    workspace
        .guest("probe")
        .file("notes/a.md", "one\ntwo\n")
        .file("notes/b.md", "moved\n")
        .file("notes/logo.png", [0, 1, 2])
}

fn files_in(folder: &str) -> Vec<String> {
    let paths = names_in(folder).into_iter().map(|name| format!("{folder}/{name}"));
    paths.flat_map(|it| if repository(&it).is_dir() { files_in(&it) } else { vec![it] }).collect()
}

#[test]
fn the_files_of_the_page_are_served_and_no_others() {
    let (workspace, _model) = shop("");
    let server = Server::start(&workspace);
    for file in files_in(SOURCES) {
        let path = file.replace(SOURCES, "/assets").replace("/assets/index.html", "/");
        let kind = match file.rsplit('.').next().unwrap() {
            "html" => "text/html",
            "js" => "text/javascript",
            "css" => "text/css",
            "svg" => "image/svg+xml",
            _ => {
                server.approver.get(&path).is(404);
                continue;
            }
        };
        let reply = server.stranger.get(&path).is(200);
        assert_has(reply.header("content-type").unwrap(), kind);
        assert_has(reply.header("content-security-policy").unwrap(), "default-src 'none'");
        assert_eq!(reply.text(), fs::read_to_string(repository(&file)).unwrap());
    }
}

#[test]
fn a_diff_comes_as_data_on_request_and_else_as_text() {
    let model = Puppet::start();
    let workspace = untidy(with_server(&model.server, "plugins: { probe: { write: [notes] } }"));
    let server = Server::start(&workspace);
    let (_, ask) = server.runner.start_asking(&play(json!([tidy_up()])));
    let added = format!("{MARKUP}\u{202e}");

    let lines = json!([
        { "kind": "unchanged", "old": 1, "new": 1, "text": "one" },
        { "kind": "removed", "old": 2, "text": "two" },
        { "kind": "added", "new": 2, "text": added, "no_newline": true },
    ]);
    let files = json!([
        { "path": "notes/a.md", "kind": "changed", "folder": false, "hunks": [{ "header": "@@ -1,2 +1,2 @@", "lines": lines }] },
        { "path": "notes/c\nd.md", "kind": "moved", "from": "notes/b.md", "folder": false, "hunks": [] },
        { "path": "notes/logo.png", "kind": "deleted", "folder": false, "binary": { "old": 3, "new": null }, "hunks": [] },
        { "path": "notes/new", "kind": "created", "folder": true, "hunks": [] },
    ]);
    let listed_and_alone = |query: &str| {
        let listed = server.approver.items(&format!("/v1/approvals{query}"))[0].take();
        [listed, server.approver.get(&format!("/v1/approvals/{ask}{query}")).is(200).json()]
    };
    for approval in listed_and_alone("?diff=data") {
        assert_eq!((&approval["files"], approval.get("diff")), (&files, None));
    }

    let text = json!(format!(
        r"changed notes/a.md
@@ -1,2 +1,2 @@
 one
-two
+{added}
\ No newline at end of file
moved notes/b.md -> notes/c\nd.md
deleted notes/logo.png (binary, 3 bytes)
created notes/new/
"
    ));
    for approval in listed_and_alone("") {
        assert_eq!((&approval["diff"], approval.get("files")), (&text, None));
    }
}

/// Runs the browser tests in `tests/page/NAME.test.js`.
pub(crate) fn browse(name: &str, store: &str) {
    let workspace = Workspace::new();
    let paddock = workspace.command([""; 0]);
    let mut node = Command::new("node");
    node.env_clear().envs(paddock.get_envs().filter_map(|(name, value)| Some((name, value?))));
    node.envs(env::var_os("SCREENSHOTS").map(|folder| ("SCREENSHOTS", folder)));
    node.env("PADDOCK", paddock.get_program()).env("STORE", store);
    node.arg(repository(&format!("tests/page/{name}.test.js")));
    Outcome::from(node.output().unwrap()).succeeds();
}

#[test]
#[ignore = "needs Chromium, and `npm install` in tests/page"]
fn a_person_answers_asks() {
    browse("answering", "");
}

#[test]
#[ignore = "needs Chromium, and `npm install` in tests/page"]
fn a_person_reads_asks() {
    browse("reading", "");
}

#[test]
#[ignore = "needs Chromium, and `npm install` in tests/page"]
fn a_person_follows_runs() {
    browse("runs", "");
}

#[test]
#[ignore = "needs Chromium, and `npm install` in tests/page"]
fn a_person_finds_runs() {
    browse("lists", "");
}
