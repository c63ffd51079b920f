//! The workflow of examples/notes, as it is shipped.

use std::process::Command;

use serde_json::json;

use crate::runs::assert_has;
use crate::support::{Workspace, repository};

#[test]
fn the_digest_goes_through_its_four_stages_and_one_approval() {
    let workspace = Workspace::new();
    let mut copy = Command::new("cp");
    copy.arg("-R").arg(repository("examples/notes/.")).arg(workspace.path(""));
    assert!(copy.status().unwrap().success());

    let config = ["--config", "digest.paddock.yaml"];
    let run = |args: &[&str]| workspace.run([&config, args].concat());
    run(&["run", "--workflow", "digest", "Summarise the to-dos of 9 and 13 June 2031"])
        .exits(3)
        .stderr_has("no successful call of create_note");
    workspace.answer(&["approve"]);
    run(&["resume", "last"]).succeeds().stdout_has("notes/summaries/to-dos.md");
    assert_eq!(workspace.jobs(), ["done"; 4]);
    assert_has(workspace.read("notes/summaries/to-dos.md"), "safety lab");
}

#[test]
fn an_eval_case_can_follow_it() {
    let workspace = Workspace::new().folder(".", "examples/notes");
    let eval = |workflow: &str| {
        let case = json!({ "name": "one", "task": "Digest", "workflow": workflow, "approvals": "approve", "expect": { "calls": [{ "tool": "create_note" }] } });
        workspace.write("suite.yaml", json!({ "cases": [case] }).to_string());
        workspace.run(["--config", "digest.paddock.yaml", "eval", "suite.yaml", "--json"])
    };
    assert_eq!(eval("digest").succeeds().json()["cases"][0]["trials"][0]["steps"], 9);
    assert!(!workspace.has("notes/summaries"));
    eval("digets").exits(2).stderr_has("did you mean `digest`?");
}
