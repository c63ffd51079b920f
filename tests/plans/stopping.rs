//! Waiting, Ctrl-C and crashes, across a tree.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Barrier};

use serde_json::json;

use super::{done, model, subtask};
use crate::model_server::Response;
use crate::runs::{assert_has, column, ops, with_server};
use crate::support::Outcome;

fn write(id: &str) -> Response {
    Response::call("write_file", json!({ "path": format!("{id}.md"), "content": id }))
}

#[test]
fn a_waiting_subtask_holds_up_only_its_dependents_and_resuming_it_resumes_the_root() {
    let subtasks =
        [subtask("a", &[]), subtask("b", &[]), subtask("free", &[]), subtask("next", &["a"])];
    let server =
        model(
            &subtasks,
            |id, results| {
                if id.len() == 1 && results.is_empty() { write(id) } else { done(id) }
            },
        );
    let workspace = with_server(&server, "plugins: { files: { write: ['*.md'] } }");
    let report = workspace.plan().exits(3).json();
    assert_eq!(workspace.jobs(), ["begun", "begun", "done", "pending"]);
    assert_eq!(column(&report["tool_calls"], "status"), ["waiting"; 2]);
    let [a, b] = [0, 1].map(|index| report["approvals"][index].as_str().unwrap());

    workspace.run(["approvals", "approve", a]).succeeds().stderr_has(b);
    let child = a.split_once('-').unwrap().0;
    let resumed = workspace.run(["resume", child, "--json"]).exits(3).json();
    assert_eq!((&resumed["run_id"], &resumed["approvals"]), (&report["run_id"], &json!([b])));
    assert_eq!(workspace.jobs(), ["done", "begun", "done", "done"]);

    workspace.answer(&["deny"]);
    assert_eq!(workspace.resume().succeeds().statuses(), ["ok", "denied"]);
    assert!(workspace.has("a.md") && !workspace.has("b.md"));
}

#[test]
fn nothing_breaks_into_a_prompt_at_the_terminal() {
    const PROMPT: &str = "[l] later: ";
    let prompted = Arc::new(Barrier::new(2));
    let wait = Arc::clone(&prompted);
    let subtasks = [subtask("a", &[]), subtask("slow", &[]), subtask("b", &["slow"])];
    let server = model(&subtasks, move |id, results| match (id, results) {
        ("slow", _) => (wait.wait(), done(id)).1,
        (_, []) => write(id),
        _ => done(id),
    });
    let workspace = with_server(&server, "plugins: { files: { write: ['*.md'] } }");
    let mut terminal = workspace.terminal(["run", "Go.", "--plan"]);
    terminal.exp_string(PROMPT).unwrap();
    prompted.wait();
    // `slow` has ended and `b` has begun, while the question stands.
    server.request(3);
    terminal.send_line("what?").unwrap();
    let meanwhile = terminal.exp_string(PROMPT).unwrap();
    assert!(!meanwhile.contains("subtask") && !meanwhile.contains("b.md"), "{meanwhile}");
    terminal.send_line("y").unwrap();
    assert_has(terminal.exp_string(PROMPT).unwrap(), "[subtask slow] accepted");
    terminal.send_line("y").unwrap();
    assert_has(terminal.exp_eof().unwrap(), "Summed up.");
}

#[test]
fn ctrl_c_stops_every_subtask_and_a_live_tree_cannot_be_taken_through_a_child() {
    static STALLS: AtomicBool = AtomicBool::new(true);
    let server = model(&[subtask("a", &[]), subtask("b", &[])], |id, _| {
        if STALLS.load(SeqCst) { Response::events([]).stalling() } else { done(id) }
    });
    let workspace = with_server(&server, "");
    let mut terminal = workspace.terminal(["run", "Go.", "--plan"]);
    server.request(2);
    let child = &column(&workspace.children(), "run_id")[1];
    workspace.run(["resume", child]).exits(1).stderr_has("another process");
    terminal.send_control('c').unwrap();
    assert_has(terminal.exp_eof().unwrap(), "cancelled");
    assert_eq!(column(&workspace.children(), "status"), ["finished", "cancelled", "cancelled"]);

    STALLS.store(false, SeqCst);
    workspace.resume().succeeds();
    assert_eq!(workspace.children().as_array().unwrap().len(), 4);
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "release builds have no kill points")]
fn a_kill_at_any_event_neither_loses_nor_repeats_a_child() {
    let subtasks = [subtask("a", &[]), subtask("b", &[]), subtask("c", &["a", "b"])];
    let server = model(&subtasks, |id, results| match results {
        [] if id != "b" => {
            Response::call("run", ops(json!([{ "op": "append", "path": "log", "text": id }])))
        }
        _ => done(id),
    });
    let config = "plugins: { probe: { write: [log] } }\nrules: [{ action: write, then: allow }]\nloop: { max_iterations: 7 }";
    for point in 1.. {
        let workspace = with_server(&server, config).guest("probe").file("log", "");
        let mut command = workspace.command(["run", "Do it all.", "--plan"]);
        let killed =
            Outcome::from(command.env("PADDOCK_KILL_AT", point.to_string()).output().unwrap());
        if killed.code.is_some() {
            killed.succeeds();
            assert!(point > 60, "only {point} points");
            break;
        }
        let recorded = workspace.run(["runs", "list", "--json"]).json() != json!([]);
        if recorded { workspace.resume() } else { workspace.plan() }.succeeds();
        assert_eq!(workspace.read("log"), "ac", "point {point}");
        let titles = ["plan", "subtask a", "subtask b", "subtask c", "summary"];
        assert_eq!(column(&workspace.children(), "title"), titles, "point {point}");
    }
}
