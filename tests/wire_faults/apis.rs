//! The Anthropic and Responses APIs, and conversations that move between APIs.

use super::*;
use crate::support::Stub;

/// The events of a message with these blocks, streamed as Anthropic streams them.
fn anthropic(blocks: &[Value]) -> Vec<Value> {
    let mut events =
        vec![json!({ "type": "message_start", "message": { "usage": { "input_tokens": 400 } } })];
    for (index, block) in blocks.iter().enumerate() {
        let (mut start, mut deltas) = (block.clone(), Vec::new());
        for key in
            ["text", "thinking", "signature"].into_iter().filter(|key| block.get(key).is_some())
        {
            deltas.push(json!({ "type": format!("{key}_delta"), key: block[key] }));
            start[key] = json!("");
        }
        if let Some(input) = block.get("input").map(Value::to_string) {
            let pieces = input.split_inclusive(':');
            deltas.extend(
                pieces.map(|piece| json!({ "type": "input_json_delta", "partial_json": piece })),
            );
            start["input"] = json!({});
        }
        events
            .push(json!({ "type": "content_block_start", "index": index, "content_block": start }));
        events.extend(
            deltas.iter().map(
                |delta| json!({ "type": "content_block_delta", "index": index, "delta": delta }),
            ),
        );
        events.extend([
            json!({ "type": "ping" }),
            json!({ "type": "content_block_stop", "index": index }),
        ]);
    }
    events.push(json!({ "type": "message_delta", "delta": { "stop_reason": "end_turn" }, "usage": { "output_tokens": 9 } }));
    events.push(json!({ "type": "message_stop" }));
    events
}

fn message(blocks: &[Value]) -> Response {
    Response::events(anthropic(blocks))
}

fn text(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

fn thinking(thought: &str) -> Value {
    json!({ "type": "thinking", "thinking": thought, "signature": format!("signed {thought}") })
}

fn tool_use(id: &str, expression: &str) -> Value {
    json!({ "type": "tool_use", "id": id, "name": "calculate", "input": sum(expression) })
}

fn responses(output: &[Value]) -> Response {
    let items =
        output.iter().map(|item| json!({ "type": "response.output_item.done", "item": item }));
    let end = json!({ "type": "response.completed", "response": { "status": "completed", "output": output } });
    Response::events(items.chain([end]))
}

fn output_text(text: &str) -> Value {
    json!({ "type": "message", "role": "assistant", "content": [{ "type": "output_text", "text": text }] })
}

#[test]
fn thinking_blocks_go_back_exactly_and_in_order() {
    let hidden = json!({ "type": "redacted_thinking", "data": "b3BhcXVl" });
    let blocks = [
        thinking(" First.\n"),
        text("On it."),
        tool_use("toolu_1", "1+1"),
        hidden,
        thinking(""),
        tool_use("toolu_2", "2+2"),
    ];
    let server = ModelServer::start([message(&blocks), message(&[text("Done.")])]);
    let workspace = workspace(&server, "provider: anthropic").env("ANTHROPIC_API_KEY", "sk-ant");
    let run = ask(&workspace).succeeds().json();
    assert_eq!((ran(&run), &run["final_answer"]), (vec!["1+1", "2+2"], &json!("Done.")));

    let next = server.request(1).unstamped();
    assert_eq!(
        (&*next.path, next.header("anthropic-version")),
        ("/v1/messages", Some("2023-06-01"))
    );
    assert_eq!((next.header("x-api-key"), next.header("authorization")), (Some("sk-ant"), None));
    assert_eq!(next.body["messages"][1]["content"], json!(blocks));
    let result = |id, content| json!({ "type": "tool_result", "tool_use_id": id, "content": content, "is_error": false });
    let mut results = json!([result("toolu_1", "2"), result("toolu_2", "4")]);
    results[1]["cache_control"] = json!({ "type": "ephemeral" });
    assert_eq!(next.body["messages"][2]["content"], results);
}

#[test]
fn no_text_block_or_result_is_empty() {
    let call = json!({ "type": "tool_use", "id": "a", "name": "hush", "input": {} });
    let server = ModelServer::start([
        message(&[thinking("Hm."), text(""), call.clone()]),
        message(&[text("Done.")]),
    ]);
    let stub = Stub::answering("").tool("hush", "");
    ask(&workspace(&server, "provider: anthropic").file("plugins/stub.wasm", stub.wasm()))
        .succeeds();

    let messages = &server.request(1).body["messages"];
    assert_eq!(messages[1]["content"], json!([thinking("Hm."), call]));
    assert_ne!(messages[2]["content"][0]["content"].as_str().unwrap().trim(), "");
}

#[test]
fn a_stream_that_stops_early_or_is_overloaded_is_discarded_and_retried() {
    let mut unfinished = anthropic(&[tool_use("a", "6*6")]);
    unfinished.pop();
    let unfinished = Response::events(unfinished);
    let overloaded = unfinished
        .clone()
        .event(json!({ "type": "error", "error": { "type": "overloaded_error" } }));
    let server = ModelServer::start([
        unfinished,
        overloaded,
        message(&[tool_use("b", "1+1")]),
        message(&[text("Done.")]),
    ]);
    assert_eq!(ran(&ask(&workspace(&server, "provider: anthropic")).succeeds().json()), ["1+1"]);
    assert_eq!(server.request(2).body, server.request(0).body);
    assert!(!server.request(3).body.to_string().contains("6*6"));
}

#[test]
fn a_model_that_needs_the_responses_api_says_so() {
    let said = "Function tools with reasoning_effort are not supported in /v1/chat/completions. Please use /v1/responses instead.";
    let server = ModelServer::start([Response::error(400, said)]);
    ask(&workspace(&server, "")).exits(1).stdout_has("provider: openai-responses");
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn the_responses_api_gets_its_encrypted_reasoning_back() {
    let reasoning = json!({ "type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "c2VhbGVk" });
    let call = json!({ "type": "function_call", "id": "fc_1", "call_id": "a", "name": "calculate", "arguments": sum("1+1").to_string() });
    let failed = json!({ "type": "response.failed", "response": { "error": { "code": "server_error", "message": "oops" } } });
    let server = ModelServer::start([
        Response::events([failed]),
        responses(&[reasoning.clone(), call.clone()]),
        responses(&[output_text("Done.")]),
    ]);
    let run = ask(&workspace(&server, "provider: openai-responses")).succeeds().json();
    assert_eq!((ran(&run), &run["final_answer"]), (vec!["1+1"], &json!("Done.")));

    let Request { path, body, .. } = server.request(2).unstamped();
    let output = json!({ "type": "function_call_output", "call_id": "a", "output": "2" });
    assert_eq!(body["input"].as_array().unwrap()[1..], [reasoning, call, output]);
    assert_eq!((&*path, &body["store"]), ("/v1/responses", &json!(false)));
    assert_eq!(body["include"], json!(["reasoning.encrypted_content"]));
    assert_eq!(body["tools"][0]["name"], "calculate");
}

#[test]
fn a_conversation_falls_back_across_providers_with_no_foreign_reasoning_or_key() {
    let down = || Response::error(503, "down");
    let first = ModelServer::start([
        message(&[thinking("Private."), tool_use("a", "1+1")]),
        down(),
        down(),
    ]);
    let second = ModelServer::start([calculate("2+2"), Response::error(401, "no")]);
    let third = ModelServer::start([responses(&[output_text("Done.")])]);
    let settings = format!(
        "provider: anthropic, retries: 1, fallback: [{{ base_url: '{}', api_key_env: SECOND }}, \
         {{ base_url: '{}', provider: openai-responses, tool_protocol: text }}]",
        second.url(),
        third.url(),
    );
    let workspace = workspace(&first, &settings).env("ANTHROPIC_API_KEY", "sk-ant");
    let run = ask(&workspace.env("SECOND", "sk-second").env("OPENAI_API_KEY", "sk-openai"))
        .succeeds()
        .json();
    assert_eq!(ran(&run), ["1+1", "2+2"]);
    assert_eq!(first.requests().len(), 3);

    let (second, third) = (second.request(1), third.request(0));
    assert_eq!(results(&second), ["2", "4"]);
    assert_eq!(
        (second.header("authorization"), second.header("x-api-key")),
        (Some("Bearer sk-second"), None)
    );
    assert_eq!(third.header("authorization"), None);
    assert!(third.body["input"][1]["content"].as_str().unwrap().starts_with("<tool_call>"));
    assert!(third.body["input"][4]["content"].as_str().unwrap().contains("\n4\n"));
    assert!(!format!("{}{}", second.body, third.body).contains("Private."));
}
