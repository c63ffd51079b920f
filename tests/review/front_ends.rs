//! The terminal, the API, and what else runs under the config that `init` writes.

use serde_json::json;

use super::{CONFIG, edit, landed, rename, renaming, sources};
use crate::runs::{assert_has, with_script, with_server};
use crate::service::{Puppet, Server, play, write};
use crate::support::Workspace;

const PROMPT: &str = "[l] later: ";

#[test]
fn at_a_terminal_a_person_comments_and_then_picks_files() {
    let workspace = rename(&[edit("src/a", "two", "2"), json!("Better.")], "");
    let mut terminal = workspace.terminal(["run", "Go."]);
    assert_has(terminal.exp_string(PROMPT).unwrap(), "wants to change 4 paths");
    terminal.send_line("no thanks").unwrap();
    assert_has(terminal.exp_string(PROMPT).unwrap(), "Only `c`");
    terminal.send_line("c use digits").unwrap();
    assert_has(terminal.exp_string(PROMPT).unwrap(), "+2");
    terminal.send_line("p").unwrap();
    for (question, answer) in
        [("Change src/a?", "y"), ("Change src/b?", "n"), ("Create src/sub/c?", "y")]
    {
        terminal.exp_string(question).unwrap();
        terminal.send_line(answer).unwrap();
    }
    terminal.exp_eof().unwrap();
    assert_eq!(landed(&workspace), [true, false, true]);
    assert!(workspace.read("src/a").starts_with("new\n2\n"));
}

#[test]
fn picking_files_names_a_deletion_and_the_source_of_a_move() {
    let delete = json!({ "tool": "delete_file", "args": { "path": "src/a" } });
    let shift = json!({ "tool": "move_file", "args": { "from": "src/b", "to": "src/c" } });
    let workspace = sources(with_script(json!([delete, shift, "Done."]), CONFIG));
    let mut terminal = workspace.terminal(["run", "Go."]);
    for (question, answer) in [(PROMPT, "p"), ("Delete src/a?", "y"), ("Move src/b to src/c?", "y")]
    {
        terminal.exp_string(question).unwrap();
        terminal.send_line(answer).unwrap();
    }
    terminal.exp_eof().unwrap();

    let dry_run = workspace.run(["runs", "undo", "last", "--dry-run"]).succeeds();
    assert_eq!(dry_run.stdout, "would restore src/a\nwould move back src/c -> src/b\n");
}

#[test]
fn undo_says_that_changes_are_only_held() {
    let workspace = super::waiting(&[]);
    workspace.run(["runs", "undo", "last"]).succeeds().stdout_has("are held, and have not landed");
}

#[test]
fn through_the_api_a_stage_moves_to_another_worker_and_lands_in_part() {
    let model = Puppet::start();
    let workspace = sources(with_server(&model.server, "plugins: { files: { write: [src] } }"));
    let mut first = Server::start(&workspace);
    let task = play(renaming().into());
    first.runner.post("/v1/runs", json!({ "task": task, "review": "soon" })).refuses(400, "each");
    let run = first.runner.run(json!({ "task": task, "review": "end" }));
    let (id, ask) = (run["run_id"].as_str().unwrap(), run["approvals"][0].as_str().unwrap());
    let second = first.another(&workspace, &[]);
    first.kill();

    let approve = |body| second.approver.post(&format!("/v1/approvals/{ask}/approve"), body);
    approve(json!({ "only": [] })).refuses(400, "no file is chosen");
    approve(json!({ "only": ["src/b"], "remember": "run" })).refuses(400, "remembered");
    let answered = approve(json!({ "only": ["src/b"] })).is(200).json();
    assert_eq!(answered["status"], "approved");
    assert_eq!(answered["decided"]["only"], json!(["src/b"]));
    second.runner.until(id, "finished");
    assert_eq!(landed(&workspace), [false, true, false]);
}

#[test]
fn through_the_api_the_changes_of_a_run_that_met_a_limit_land_with_the_answer() {
    let model = Puppet::start();
    let config = format!("{CONFIG}loop: {{ max_iterations: 2 }}");
    let workspace = sources(with_server(&model.server, &config));
    let server = Server::start(&workspace);
    let run = server.runner.run(json!({ "task": play(renaming().into()) }));
    assert_eq!(run["status"], "limit");
    server.approver.approve(run["approvals"][0].as_str().unwrap()).is(200);
    assert_eq!(landed(&workspace), [true, true, false]);
    server.runner.until(run["run_id"].as_str().unwrap(), "limit");
}

#[test]
fn the_starter_config_reviews_runs_at_the_end_and_leaves_calls_and_cases_as_they_were() {
    let replies = json!([write("notes/a.md", "1"), write("notes/b.md", "2"), "Done."]);
    let workspace = Workspace::new().file("script.json", replies.to_string());
    workspace.run(["init"]).succeeds();
    let model = "\nmodel:\n  provider: script\n  script: script.json\n";
    workspace.write("paddock.yaml", workspace.read("paddock.yaml").replace("\nmodel:\n", model));

    assert_eq!(workspace.task("Go.").exits(3).statuses(), ["ok"; 2]);
    workspace.answer(&["approve"]);
    workspace.resume().succeeds();
    workspace.run(["runs", "undo", "last"]).succeeds();
    let suite = workspace.run(["eval", "--from-run", "last"]).succeeds().stdout;
    assert_has(&suite, "notes/b.md");
    workspace.write("suite.yaml", suite);
    workspace.run(["eval", "suite.yaml"]).succeeds();

    workspace.call_tool("write_file", write("notes/c.md", "3")["args"].clone()).exits(3);
    assert_eq!(workspace.ask()["tool"], "write_file");
    workspace.answer(&["approve"]);
    workspace.resume().succeeds();
    assert_eq!(workspace.read("notes/c.md"), "3");
}
