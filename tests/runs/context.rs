//! The hard budget, checked on what the server receives.

use paddock_agent::model::Tokenizer;
use serde_json::json;

use super::{assert_has, stepping, steps, with_server};
use crate::model_server::{ModelServer, Request, Response};

const FILES: &str = "plugins: { files: { read: [notes] } }\nloop: { max_iterations: 40 }\n";

fn budget(tokens: usize) -> String {
    format!(
        "{FILES}context: {{ max_context_tokens: {}, reserve_output_tokens: 500 }}",
        tokens + 500
    )
}

/// Counted as one text, which is not how the builder counts.
fn tokens(tokenizer: &Tokenizer, request: &Request) -> usize {
    tokenizer.count(&format!("{}{}", request.body["messages"], request.body["tools"]))
}

fn read(name: impl std::fmt::Display) -> Response {
    Response::call("read_file", json!({ "path": format!("notes/{name}.md") }))
}

#[test]
fn a_long_result_keeps_its_head_and_tail_within_the_budget() {
    let tokenizer = Tokenizer::default();
    for filler in ["word ", "订单已经发货。", "\"\\\n", "🦀"] {
        let server = ModelServer::start([read("long"), Response::answer("Done.")]);
        let text = format!("THE START {} THE END", filler.repeat(20_000));
        with_server(&server, &budget(2000)).file("notes/long.md", text).task("Read.").succeeds();

        let request = server.request(1);
        let result = request.texts("tool")[0];
        assert!(result.starts_with("THE START") && result.ends_with("THE END"), "{result}");
        assert_has(result, "characters cut");
        let used = tokens(&tokenizer, &request);
        assert!((1600..=2000).contains(&used), "{filler:?} took {used} tokens");
    }
}

#[test]
fn a_result_that_fits_is_not_touched() {
    let server = ModelServer::start([read("a"), Response::answer("Done.")]);
    let text = "word ".repeat(2500);
    with_server(&server, &budget(4000)).file("notes/a.md", &text).task("Read.").succeeds();
    assert_eq!(server.request(1).texts("tool"), [text]);
}

#[test]
fn old_steps_go_whole_while_the_task_and_the_tools_stay() {
    let server = stepping((0..25).map(read).chain([Response::answer("Done.")]), |_| {
        Response::error(500, "no summary")
    });
    let workspace = with_server(&server, &budget(2200));
    (0..25).for_each(|n| {
        workspace.write(&format!("notes/{n}.md"), format!("note {n} ").repeat(40 + n * 7))
    });
    workspace.task("Read them all.").succeeds();

    let (tokenizer, requests) = (Tokenizer::default(), steps(&server));
    for (step, request) in requests.iter().enumerate() {
        assert!(tokens(&tokenizer, request) <= 2200, "step {step}");
        let tools = |request: &Request| request.body["tools"].as_array().unwrap().clone();
        assert!(tools(request).starts_with(&tools(&requests[0])));
        assert_eq!(request.texts("system"), requests[0].texts("system"));
        assert!(request.texts("user")[0].starts_with("Read them all."));
        assert_eq!(request.messages("assistant").len(), request.messages("tool").len());
        if let Some(previous) = step.checked_sub(1) {
            assert_has(request.texts("tool").last().unwrap(), &format!("note {previous} "));
        }
    }
    assert_has(requests[25].texts("user").concat(), "<summary");
    workspace.run(["runs", "show", "last"]).stdout_has("older rounds: summarised");
    workspace.run(["runs", "replay", "last"]).succeeds();
}

#[test]
fn the_results_of_one_step_share_the_room() {
    let calls = ["big", "small", "bigger"]
        .map(|name| ("read_file", json!({ "path": format!("notes/{name}.md") })));
    let server = ModelServer::start([Response::calls(calls), Response::answer("Done.")]);
    let workspace = with_server(&server, &budget(2500)).file("notes/small.md", "short");
    workspace
        .file("notes/big.md", "a b ".repeat(9000))
        .file("notes/bigger.md", "c d ".repeat(20_000))
        .task("Read.")
        .succeeds();
    let request = server.request(1);
    assert!(tokens(&Tokenizer::default(), &request) <= 2500);
    let results = request.texts("tool");
    assert_eq!(results[1], "short");
    assert!(results[0].len() > 500 && results[2].len() > 500);
}

#[test]
fn a_step_too_big_for_any_request_is_left_out_and_named() {
    let huge = json!({ "path": "word ".repeat(5000) });
    let server = ModelServer::start([Response::call("read_file", huge), Response::answer("Done.")]);
    with_server(&server, &budget(2000)).task("Read.").succeeds();
    assert!(server.request(1).messages("assistant").is_empty());
    assert_has(server.request(1).texts("user").concat(), "read_file (");
}

#[test]
fn a_fixed_part_that_is_too_big_says_by_how_much() {
    let server = ModelServer::start([Response::answer("Done.")]);
    let error =
        with_server(&server, &budget(100)).task("Hello.").exits(1).json()["error"].to_string();
    assert!(server.requests().is_empty());
    let numbers: Vec<usize> =
        error.split(|c: char| !c.is_ascii_digit()).filter_map(|it| it.parse().ok()).collect();
    let [needed, over, 100] = numbers[..] else { panic!("{error}") };
    assert_eq!(needed - over, 100);
    with_server(&server, &budget(needed)).task("Hello.").succeeds();
}
