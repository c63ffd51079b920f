//! Tool calls over Chat Completions, and the history that they leave.

use paddock_agent::model::Tokenizer;

use super::*;
use crate::runs::{stepping, steps};
use crate::support::Stub;

fn fragments(calls: impl IntoIterator<Item = Value>, finish_reason: &str) -> Response {
    Response::deltas(calls.into_iter().map(|call| json!({ "tool_calls": [call] })), finish_reason)
}

fn function(expression: &str) -> Value {
    json!({ "name": "calculate", "arguments": sum(expression).to_string() })
}

fn with_stub(server: &ModelServer, stub: &Stub) -> Workspace {
    workspace(server, "").file("plugins/stub.wasm", stub.wasm())
}

#[test]
fn fragments_without_an_index_are_assembled() {
    let calls = [
        json!({ "id": "a", "function": { "name": "calculate", "arguments": "{\"expression\":" } }),
        json!({ "function": { "arguments": "\"1+1\"}" } }),
        json!({ "id": "b", "function": function("2+2") }),
    ];
    let (run, requests) = play("", [fragments(calls, "tool_calls")]);
    assert_eq!(ran(&run), ["1+1", "2+2"]);
    assert_eq!(results(&requests[1]), ["2", "4"]);
}

#[test]
fn two_calls_with_one_index_are_two_calls() {
    let call = |id, expression| json!({ "index": 0, "id": id, "function": function(expression) });
    let (run, requests) = play("", [fragments([call("a", "1+1"), call("b", "2+2")], "tool_calls")]);
    assert_eq!(ran(&run), ["1+1", "2+2"]);
    assert_eq!(results(&requests[1]), ["2", "4"]);
    assert_eq!(requests[1].messages("tool")[1]["tool_call_id"], "b");
}

#[test]
fn a_call_without_an_id_is_given_one() {
    let calls = [
        json!({ "index": 0, "function": function("1+1") }),
        json!({ "index": 1, "id": "", "function": function("2+2") }),
    ];
    let (run, requests) = play("", [fragments(calls, "tool_calls")]);
    assert_eq!(ran(&run), ["1+1", "2+2"]);
    assert_eq!(results(&requests[1]), ["2", "4"]);
}

#[test]
fn an_id_that_returns_in_every_turn_still_pairs() {
    let (run, requests) = play("", ["1+1", "2+2", "3+3"].map(calculate));
    assert_eq!(ran(&run), ["1+1", "2+2", "3+3"]);
    assert_eq!(results(&requests[3]), ["2", "4", "6"]);
    assert_eq!(requests[3].messages("tool")[..2], requests[2].messages("tool"));
}

#[test]
fn arguments_sent_as_an_object_go_back_as_a_string() {
    let call = json!({ "index": 0, "id": "a", "function": { "name": "calculate", "arguments": sum("1+1") } });
    let (run, requests) = play("", [fragments([call], "tool_calls")]);
    assert_eq!(ran(&run), ["1+1"]);
    assert_eq!(requests[1].messages("assistant")[0]["tool_calls"][0]["function"], function("1+1"));
}

#[test]
fn empty_arguments_are_an_empty_object() {
    let call = json!({ "index": 0, "id": "a", "function": { "name": "ping", "arguments": "" } });
    let server = ModelServer::start([fragments([call], "tool_calls"), done()]);
    let run = ask(&with_stub(&server, &Stub::answering("pong").tool("ping", ""))).succeeds().json();
    assert_eq!(run["tool_calls"][0]["params"], json!({}));
    assert_eq!(results(&server.request(1)), ["pong"]);
}

#[test]
fn calls_run_although_the_finish_reason_is_stop() {
    let (run, requests) = play(
        "",
        [fragments([json!({ "index": 0, "id": "a", "function": function("1+1") })], "stop")],
    );
    assert_eq!(ran(&run), ["1+1"]);
    assert_eq!(results(&requests[1]), ["2"]);
}

#[test]
fn cut_or_malformed_arguments_are_never_run() {
    for (arguments, finish_reason) in
        [(r#"{"expression": "12+3"#, "length"), ("", "length"), ("{expression: '1'}", "stop")]
    {
        let whole = json!({ "index": 0, "id": "a", "function": function("1+1") });
        let broken = json!({ "index": 1, "id": "b", "function": { "name": "calculate", "arguments": arguments } });
        let (run, requests) = play("", [fragments([whole, broken], finish_reason)]);
        assert_eq!(ran(&run), ["1+1"]);
        assert!(results(&requests[1])[1].starts_with("Not run"));
    }
}

#[test]
fn reasoning_and_unknown_fields_survive_storage_and_are_echoed() {
    let detail = |text, signature: Option<&str>| json!({ "reasoning_details": [{ "type": "reasoning.text", "index": 0, "text": text, "signature": signature }] });
    let signed = json!({ "google": { "thought_signature": "c2ln" } });
    let deltas = [
        json!({ "reasoning_content": "Hm. ", "channel": "x" }),
        json!({ "reasoning_content": "Hm. ", "channel": "x" }),
        detail("Add ", None),
        detail("them.", Some("s")),
        json!({ "tool_calls": [{ "index": 0, "id": "a", "function": function("1+1"), "extra_content": signed }] }),
    ];
    let server = ModelServer::start([Response::deltas(deltas, "tool_calls"), done()]);
    let asks = "plugins: { calc: }\ntools: [{ name: calculate, requires_human_approval: true }]";
    let workspace = Workspace::new().config(&(server.config("") + asks));
    let waiting = ask(&workspace).exits(3).json();
    workspace.run(["approvals", "approve", waiting["approvals"][0].as_str().unwrap()]).succeeds();
    workspace.run(["resume", waiting["run_id"].as_str().unwrap()]).succeeds();

    let next = server.request(1);
    let message = next.messages("assistant")[0];
    assert_eq!(results(&next), ["2"]);
    assert_eq!(
        (&message["reasoning_content"], &message["channel"]),
        (&json!("Hm. Hm. "), &json!("x"))
    );
    assert_eq!(message["reasoning_details"], detail("Add them.", Some("s"))["reasoning_details"]);
    assert_eq!(message["tool_calls"][0]["extra_content"], signed);
}

#[test]
fn trimming_counts_reasoning_and_keeps_steps_whole_under_one_system_message() {
    let thought = "Let me think about this. ".repeat(60);
    let step = |n: usize| {
        let call = |index, function| json!({ "index": index, "id": "same", "function": function });
        let calls = [
            call(0, function(&format!("{n}+1"))),
            call(1, function(&format!("{n}*13"))),
            call(2, json!({ "name": "nope" })),
        ];
        Response::deltas(
            [json!({ "reasoning_content": thought, "tool_calls": calls })],
            "tool_calls",
        )
    };
    let server = stepping((0..5).map(step).chain([done()]), |_| Response::error(500, "no summary"));
    let rest = "plugins: { calc: }\ncontext: { max_context_tokens: 2100, reserve_output_tokens: 100 }\n\
                rules: [{ action: call, when: \"has(args.expression) && args.expression.endsWith('13')\", then: deny }]";
    let run = ask(&Workspace::new().config(&(server.config("") + rest))).succeeds().json();
    assert_eq!(ran(&run).len(), 5);

    let tokenizer = Tokenizer::default();
    for request in &steps(&server)[1..] {
        let steps = request.messages("assistant");
        assert!(
            (1..4).contains(&steps.len())
                && steps.iter().all(|step| step["reasoning_content"] == thought)
        );
        assert_eq!(results(request).len(), 3 * steps.len());
        assert_eq!(request.messages("system"), [&request.body["messages"][0]]);
        assert!(tokenizer.count(&request.body["messages"].to_string()) <= 2000);
    }
}

#[test]
fn the_output_cap_goes_in_the_field_that_the_server_reads() {
    for (settings, field, other) in [
        ("", "max_tokens", "max_completion_tokens"),
        ("preset: ollama", "max_tokens", "max_completion_tokens"),
        ("preset: openai", "max_completion_tokens", "max_tokens"),
        (
            "preset: openai, quirks: { max_tokens_field: max_tokens }",
            "max_tokens",
            "max_completion_tokens",
        ),
    ] {
        let (_, requests) = play(&format!("max_tokens: 77, {settings}"), []);
        assert_eq!((&requests[0].body[field], requests[0].body.get(other)), (&json!(77), None));
    }
}

#[test]
fn a_dotted_name_and_a_union_schema_are_normalized_and_the_tool_runs() {
    let union =
        r#"{"anyOf": [{"properties": {"id": {"type": "integer"}}}, {"required": ["name"]}]}"#;
    let stub = Stub::answering("found").schema(union).tool("shop.find", "");
    let server = ModelServer::start([Response::call("shop_find", json!({ "id": 1 })), done()]);
    ask(&with_stub(&server, &stub)).succeeds();

    let next = server.request(1);
    let offered = next.body["tools"].as_array().unwrap().iter().map(|tool| &tool["function"]);
    let schemas: Vec<_> = offered
        .filter(|tool| tool["name"] == "shop_find")
        .map(|tool| &tool["parameters"])
        .collect();
    assert_eq!(
        schemas,
        [&json!({ "type": "object", "properties": { "id": { "type": "integer" } } })]
    );
    assert_eq!(results(&next), ["found"]);
}

#[test]
fn a_schema_past_mending_costs_only_its_own_tool() {
    let server = ModelServer::start([calculate("1+1"), done()]);
    let stub = Stub::answering("").schema(r#"{"type": "string"}"#).tool("odd_one", "");
    let run = ask(&with_stub(&server, &stub)).succeeds().stderr_has("odd_one").json();
    assert_eq!(ran(&run), ["1+1"]);
    assert!(!server.request(0).body.to_string().contains("odd_one"));
}

#[test]
fn chinese_text_is_counted_in_tokens_and_cut_between_characters() {
    let text = format!("开头{}结尾", "龘靐齉爩，鱻麤🙂。\n".repeat(150));
    let server = ModelServer::start([read(), done()]);
    let budget = "context: { max_context_tokens: 2100, reserve_output_tokens: 100 }";
    ask(&with_file(&server, &text, budget)).succeeds();

    let next = server.request(1);
    let result = results(&next)[0];
    assert!(
        result.len() < text.len()
            && result.contains("开头")
            && result.contains("结尾")
            && !result.contains('\u{fffd}')
    );
    let tokens =
        Tokenizer::default().count(&format!("{}{}", next.body["messages"], next.body["tools"]));
    assert!((1000..=2000).contains(&tokens), "{tokens}");
}
