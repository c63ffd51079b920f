//! OpenAI's two APIs.

use super::*;

const GPT: &str = "preset: openai, model_name: gpt-6.2-sol";

/// The Responses API, for a model that reasons. It wants every item back as it gave it.
fn responses_api(moves: impl IntoIterator<Item = Move>) -> ModelServer {
    let (player, cache, given) =
        (Player::new(moves), PrefixCache::default(), Mutex::new(Vec::new()));
    ModelServer::with(move |request| {
        let (body, mut given) = (&request.body, given.lock().unwrap());
        if body.get("temperature").is_some() {
            return refuse(
                "Unsupported parameter: 'temperature' is not supported with this model.",
            );
        }
        if let Some(lost) = given.iter().find(|item| !items(&body["input"]).contains(item)) {
            return refuse(&format!("the item {lost} was not sent back"));
        }
        let message = |phase: &str, text: &str| {
            let content = json!([{ "type": "output_text", "text": text }]);
            json!({ "type": "message", "role": "assistant", "phase": phase, "content": content })
        };
        let last = match player.next(request) {
            Move::Say(text) => message("final_answer", text),
            Move::Call(name, args) => {
                let (id, arguments) = (format!("call_{}", given.len()), args.to_string());
                json!({ "type": "function_call", "call_id": id, "name": name, "arguments": arguments })
            }
        };
        let output = [message("commentary", "One moment."), last];
        given.extend(output.clone());
        let (input, cached) = cache.count(request);
        let details =
            json!({ "cached_tokens": cached, "cache_write_tokens": (input - cached) / 2 });
        let usage =
            json!({ "input_tokens": input, "input_tokens_details": details, "output_tokens": 10 });
        let response = json!({ "status": "completed", "output": output, "usage": usage });
        Response::events([json!({ "type": "response.completed", "response": response })])
    })
}

#[test]
fn responses_gets_its_phases_back_and_a_stable_cache_key() {
    let server = responses_api((0..3).map(sum));
    let prices = "prices: { input: 4, output: 20, cache_read: 0.4, cache_write: 5 }";
    let workspace = workspace(&server, &format!("{GPT}, provider: openai-responses, {prices}"), "");
    let run = finish(&workspace);
    let [plain, read, written, output] = tokens(&run);
    assert!(plain > 0.0 && read > plain && written > 0.0);
    assert_cost(&run, (plain * 4.0 + read * 0.4 + written * 5.0 + output * 20.0) / 1e6);

    let keys: Vec<_> =
        server.requests().iter().map(|it| it.body["prompt_cache_key"].clone()).collect();
    assert!(
        keys[0].is_string() && keys.iter().all(|key| *key == keys[0]) && keys[0] != run["run_id"]
    );
}

#[test]
fn the_preset_speaks_chat_completions_to_any_other_server() {
    let server = ModelServer::start([Response::answer("Done.")]);
    finish(&workspace(&server, GPT, ""));
    let Request { path, body, .. } = server.request(0);
    assert_eq!((&*path, body.get("temperature")), ("/v1/chat/completions", None));
}

#[test]
fn no_call_of_a_refused_reply_runs() {
    let arguments = json!({ "path": "notes/a.md", "content": "no" }).to_string();
    let function = json!({ "name": "write_file", "arguments": arguments });
    let delta = json!({ "tool_calls": [{ "index": 0, "id": "a", "function": function }] });
    let item = json!({ "type": "function_call", "call_id": "a", "name": "write_file", "arguments": arguments });
    let part = json!({ "type": "message", "content": [{ "type": "refusal", "refusal": "No." }] });
    let ended = |response: Value| {
        Response::events([json!({ "type": "response.completed", "response": response })])
    };
    let filtered = json!({ "reason": "content_filter" });
    let tagged =
        format!(r#"<tool_call>{{"name": "write_file", "arguments": {arguments}}}</tool_call>"#);
    for (settings, response) in [
        ("", Response::deltas([delta.clone()], "content_filter")),
        ("", Response::deltas([delta.clone(), json!({ "refusal": "No." })], "length")),
        ("", Response::deltas([delta, json!({ "refusal": "No." })], "tool_calls")),
        ("tool_protocol: text", Response::deltas([json!({ "content": tagged })], "content_filter")),
        (
            "provider: openai-responses",
            ended(json!({ "status": "completed", "output": [item, part] })),
        ),
        (
            "provider: openai-responses",
            ended(
                json!({ "status": "incomplete", "incomplete_details": filtered, "output": [item] }),
            ),
        ),
    ] {
        let server = ModelServer::start([response]);
        let workspace = workspace(&server, &format!("{GPT}, {settings}"), "");
        assert!(workspace.task("Go.").exits(1).stdout_has("declined").statuses().is_empty());
        assert!(!workspace.has("notes/a.md"));
    }
}

#[test]
fn a_reply_schema_keeps_to_the_rules_of_strict_mode() {
    let replies = [
        json!({ "name": "calculate", "arguments": r#"{"expression": "6*7"}"#, "answer": null }),
        json!({ "name": null, "arguments": null, "answer": "Done." }),
    ];
    let server = ModelServer::start(replies.map(|it| Response::answer(&it.to_string())));
    let settings = format!("{GPT}, tool_protocol: text, quirks: {{ response_format: true }}");
    assert_eq!(finish(&workspace(&server, &settings, ""))["calls"][0]["observation"], "42");

    let format = &server.request(0).body["response_format"]["json_schema"];
    let schema = &format["schema"];
    let fields: Vec<_> = schema["properties"].as_object().unwrap().keys().collect();
    assert_eq!((&format["strict"], &schema["type"]), (&json!(true), &json!("object")));
    assert_eq!(
        (&schema["required"], &schema["additionalProperties"]),
        (&json!(fields), &json!(false))
    );
    assert!(schema.get("anyOf").is_none());
}
