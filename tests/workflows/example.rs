//! The workflow of examples/notes, as it is shipped.

use std::process::Command;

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
