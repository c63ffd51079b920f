//! Rendered Markdown, and diffs with a summary and a pager.

use std::process::Command;

use serde_json::json;

use super::{ASK, Person, piped, workspace};
use crate::model_server::{ModelServer, Response};
use crate::runs::{assert_has, probe, with_script};
use crate::support::Workspace;

const MARKDOWN: &str = "- a **bold** word &#27;[2J\n- next";

#[test]
fn markdown_is_rendered_while_it_streams_and_stays_inert() {
    let opening = json!({ "choices": [{ "index": 0, "delta": { "content": MARKDOWN } }] });
    let server = ModelServer::start([Response::events([opening]).stalling()]);
    let workspace = workspace(&server, "");
    let mut person = Person::at(&workspace);
    let shown = person.types("Go.\r").sees("a \x1b[1mbold\x1b[0m word \\u{1b}[2J");
    assert!(!shown.contains("**") && !shown.contains("\x1b[2J"), "{shown:?}");
}

#[test]
fn a_pipe_gets_the_answer_as_it_was_written() {
    let server = ModelServer::start([Response::answer(MARKDOWN)]);
    assert_eq!(piped(&workspace(&server, ""), "Go.\n").stdout, format!("{MARKDOWN}\n"));
}

/// A run that asks to write two files, on a screen of 24 rows.
fn asked_to_write(lines: usize, pager: &str) -> (Workspace, Person) {
    let write = |path, text: &str| json!({ "op": "write", "path": path, "text": text });
    let call = probe(json!([write("a.md", &"line\n".repeat(lines)), write("b.md", "last\n")]));
    let workspace = with_script(json!([call, "Done."]), "plugins: { probe: { write: ['*.md'] } }")
        .guest("probe")
        .env("TERM", "xterm")
        .env("PAGER", pager);
    let paddock = workspace.command(["run", "Go."]);
    let mut shell = Command::new("sh");
    shell.args(["-c", "stty rows 24 cols 80 && exec \"$@\"", "sh"]);
    shell.arg(paddock.get_program()).args(paddock.get_args()).current_dir(workspace.path(""));
    shell.env_clear().envs(paddock.get_envs().filter_map(|(name, value)| Some((name, value?))));
    (workspace, Person(rexpect::session::spawn_command(shell, Some(120_000)).unwrap()))
}

#[test]
fn a_long_diff_is_paged_and_its_summary_stays_above_the_question() {
    let (workspace, mut person) = asked_to_write(40, "dd of=../paged");
    let shown = person.sees(ASK);
    assert_has(&shown, "created a.md  \x1b[32m+40");
    assert!(!shown.contains("+last"), "{shown:?}");
    assert_has(workspace.read("../paged"), "\x1b[32m+last");
    person.types("y\r").sees("Done.");
    assert_eq!(workspace.read("b.md"), "last\n");
}

#[test]
fn a_short_diff_or_a_missing_pager_leaves_the_diff_on_the_screen() {
    for (lines, pager) in [(2, "dd of=../paged"), (40, "no-such-pager")] {
        let (workspace, mut person) = asked_to_write(lines, pager);
        let shown = person.sees(ASK);
        assert_has(&shown, "2 paths");
        assert_has(&shown, "\x1b[32m+last");
        assert!(!workspace.has("../paged"));
    }
}
