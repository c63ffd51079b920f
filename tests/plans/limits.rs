//! A tree has one pool of steps, tokens, cost and time.

use serde_json::{Value, json};

use super::{done, model, subtask};
use crate::model_server::{ModelServer, Response};
use crate::runs::with_server;

fn three() -> [Value; 3] {
    ["a", "b", "c"].map(|id| subtask(id, &[]))
}

/// Each subtask makes as many calls as `calls` says, at 100 tokens a step.
fn busy(calls: fn(&str) -> usize) -> ModelServer {
    model(&three(), move |id, results| {
        let sum = json!({ "expression": results.len().to_string() });
        if results.len() < calls(id) { Response::call("calculate", sum) } else { done(id) }
            .usage(90, 10)
    })
}

fn limited(limit: &str) -> String {
    format!("plugins: {{ calc: }}\nloop: {{ {limit} }}")
}

#[test]
fn subtasks_that_run_together_take_no_step_past_the_limit() {
    let server = busy(|_| 3);
    let workspace = with_server(&server, &limited("max_iterations: 8"));
    workspace.plan().exits(4).stderr_has("loop.max_iterations");
    assert_eq!(server.requests().len(), 8);
    workspace.resume().exits(4);
    assert_eq!(server.requests().len(), 8);

    workspace.write("paddock.yaml", server.config("") + &limited("max_iterations: 14"));
    workspace.resume().succeeds();
    assert_eq!(server.requests().len(), 14);
    workspace.run(["runs", "replay", "last"]).succeeds();
}

#[test]
fn one_subtask_may_use_what_the_others_leave() {
    let server = busy(|id| if id == "a" { 7 } else { 0 });
    with_server(&server, &limited("max_iterations: 12")).plan().succeeds();
    assert_eq!(server.requests().len(), 12);
}

#[test]
fn tokens_and_cost_are_passed_by_at_most_one_step_of_each_running_subtask() {
    for (limit, key) in [("max_tokens: 700", "max_tokens"), ("max_cost: 0.7", "max_cost")] {
        let server = busy(|_| 50);
        let workspace = with_server(&server, "");
        let model = server.config("prices: { input: 1000, output: 1000 }");
        workspace.write("paddock.yaml", model + &limited(&format!("max_iterations: 99, {limit}")));
        let report = workspace.plan().exits(4).stderr_has(&format!("loop.{key}")).json();
        let tokens = report["estimated_tokens"].as_u64().unwrap();
        assert!((700..1000).contains(&tokens), "{tokens} tokens with {limit}");
    }
}

#[test]
fn the_time_limit_stops_every_subtask_and_keeps_what_is_done() {
    let server =
        model(&three(), |id, _| if id == "a" { done(id) } else { Response::events([]).stalling() });
    let workspace = with_server(&server, "loop: { max_seconds: 3 }");
    workspace.plan().exits(4).stderr_has("loop.max_seconds").stdout_has("a is done.");
    assert_eq!(workspace.jobs(), ["done", "begun", "begun"]);
    workspace.resume().exits(4);
    assert_eq!(server.requests().len(), 4);
}
