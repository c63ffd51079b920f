//! The vendors that speak Chat Completions, each with rules of its own.

use super::*;

/// `check` gives the vendor's objection to a body. `usage` is told its tokens and the cached ones.
fn chat(
    moves: impl IntoIterator<Item = Move>,
    check: fn(&Request) -> Option<&'static str>,
    usage: fn(&Request, usize, usize) -> Value,
) -> ModelServer {
    let (player, cache) = (Player::new(moves), PrefixCache::default());
    ModelServer::with(move |request| {
        if let Some(problem) = check(request) {
            return refuse(problem);
        }
        let response = match player.next(request) {
            Move::Say(text) => Response::answer(text),
            Move::Call(name, args) => Response::call(name, args),
        };
        let (prompt, cached) = cache.count(request);
        response.event(json!({ "choices": [], "usage": usage(request, prompt, cached) }))
    })
}

fn no_extras(request: &Request) -> Option<&'static str> {
    let body = request.body.to_string();
    let extras = ["prompt_cache_key", "cache_control", "temperature"];
    extras.iter().any(|field| body.contains(field)).then_some("Unknown field.")
}

fn plain_usage(_: &Request, prompt: usize, _: usize) -> Value {
    json!({ "prompt_tokens": prompt, "completion_tokens": 10 })
}

#[test]
fn deepseek_gets_reasoning_content_on_every_message_of_its_own() {
    let check = |request: &Request| {
        let lacking =
            request.messages("assistant").iter().any(|it| !it["reasoning_content"].is_string());
        let schema = request.body["response_format"]["type"] == "json_schema";
        no_extras(request)
            .or(lacking
                .then_some("The `reasoning_content` in the thinking mode must be passed back."))
            .or(schema.then_some("This response_format type is unavailable now"))
    };
    let server = chat(
        [sum(1), Move::Say("Two."), sum(2)],
        check,
        |_, prompt, cached| json!({ "prompt_tokens": prompt, "completion_tokens": 10, "prompt_cache_hit_tokens": cached }),
    );
    let workspace = workspace(&server, "preset: deepseek, model_name: deepseek-flash", "");
    for task in ["Add.", "Again."] {
        workspace.run(["run", task, "--session", "s"]).succeeds();
    }
    assert_eq!(server.request(3).messages("assistant").len(), 3);
    assert!(workspace.shown()["cache"]["hit_rate"].as_f64().unwrap() > 0.8);
}

#[test]
fn geminis_thinking_counts_as_output() {
    let server = chat(
        [],
        no_extras,
        |_, prompt, _| json!({ "prompt_tokens": prompt, "completion_tokens": 1, "total_tokens": prompt + 94 }),
    );
    let run = finish(&workspace(&server, "preset: gemini, model_name: gemini-3.8-flash", ""));
    assert_eq!(run["steps"][0]["tokens"]["output"], 94);
}

#[test]
fn openrouter_is_asked_to_cache_claude_and_no_other_model() {
    let server = chat(
        (0..3).map(sum),
        |_| None,
        |request, prompt, cached| {
            let last = items(&request.body["messages"]).last().unwrap();
            let marked = last["content"][0]["cache_control"]["type"] == "ephemeral";
            let details = json!({ "cached_tokens": if marked { cached } else { 0 } });
            json!({ "prompt_tokens": prompt, "completion_tokens": 10, "prompt_tokens_details": details })
        },
    );
    let run = finish(&workspace(
        &server,
        "preset: openrouter, model_name: anthropic/claude-sonnet-5.6",
        "",
    ));
    assert!(run["cache"]["hit_rate"].as_f64().unwrap() > 0.6);

    let server = chat([sum(1)], no_extras, plain_usage);
    finish(&workspace(&server, "preset: openrouter, model_name: qwen/qwen4-max", ""));
}

#[test]
fn a_temperature_goes_only_where_it_is_set_or_the_model_is_the_users_own() {
    for (settings, sent) in [
        ("model_name: smollm3", json!(0.2)),
        ("preset: qwen, model_name: my-alias", Value::Null),
        ("model_name: claude-haiku-5-5", Value::Null),
        ("preset: gemini, model_name: gemini-3.8-flash, temperature: 1.0", json!(1.0)),
    ] {
        let server = chat([], |_| None, plain_usage);
        finish(&workspace(&server, settings, ""));
        assert_eq!(server.request(0).body["temperature"], sent, "{settings}");
    }
}

#[test]
fn a_reply_that_is_a_bare_call_of_an_offered_tool_is_that_call() {
    let bare = r#"{"name": "calculate", "arguments": {"expression": "6*7"}}"#;
    let server = chat([Move::Say(bare)], |_| None, plain_usage);
    assert_eq!(finish(&workspace(&server, "", ""))["calls"][0]["observation"], "42");

    for answer in [
        r#"{"name": "Ada", "arguments": {"for": 2}}"#,
        r#"You could send {"name": "calculate", "arguments": {"expression": "6*7"}}"#,
    ] {
        let server = chat([Move::Say(answer)], |_| None, plain_usage);
        assert_eq!(
            workspace(&server, "", "").task("Go.").succeeds().json()["final_answer"],
            answer
        );
    }
}
