//! Models as a config and an environment make them. Nothing here opens a connection.

use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};

use super::*;

const KEYS: &str = "OPENAI_API_KEY=sk-openai ANTHROPIC_API_KEY=sk-ant DEEPSEEK_API_KEY=sk-deep GEMINI_API_KEY=sk-gem";

fn chain_in(root: &Path, yaml: &str, env: &str) -> Result<Vec<Model>, SetupError> {
    let lookup =
        |name: &str| env.split(' ').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
    let config = serde_saphyr::from_str(&format!("{{ {yaml} }}")).unwrap();
    Model::chain(&config, root, &|name| lookup(name).map(str::to_owned))
}

fn chain(yaml: &str, env: &str) -> Result<Vec<Model>, SetupError> {
    chain_in(Path::new("."), yaml, env)
}

fn body(yaml: &str, turns: Vec<Turn<'_>>) -> Value {
    chain(yaml, KEYS).unwrap()[0].encode(&Prompt { system: "Help.", tools: &[], turns })
}

fn script(text: &str) -> Result<Model, SetupError> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("s.yaml"), text).unwrap();
    chain_in(folder.path(), "script: s.yaml", "").map(|mut chain| chain.remove(0))
}

fn step(reply: &Reply) -> Turn<'_> {
    let result = |n| ToolResult { id: format!("own_{n}"), text: "ok".into(), failed: false };
    Turn::Step { reply, results: (0..reply.calls.len()).map(result).collect() }
}

#[test]
fn what_is_left_out_comes_from_the_preset_and_the_environment() {
    for (yaml, env, expected) in [
        ("", "OPENAI_API_KEY=k OPENAI_MODEL=m", "m https://api.openai.com OPENAI_API_KEY"),
        (
            "",
            "ANTHROPIC_API_KEY=k ANTHROPIC_MODEL=m",
            "m https://api.anthropic.com ANTHROPIC_API_KEY",
        ),
        (
            "",
            "OPENAI_BASE_URL=https://api.deepseek.com OPENAI_API_KEY=k OPENAI_MODEL=m",
            "m https://api.deepseek.com OPENAI_API_KEY",
        ),
        ("model_name: claude-x", KEYS, "claude-x https://api.anthropic.com ANTHROPIC_API_KEY"),
        (
            "model_name: m, base_url: 'https://api.deepseek.com'",
            KEYS,
            "m https://api.deepseek.com DEEPSEEK_API_KEY",
        ),
        ("model_name: m, preset: ollama", KEYS, "m http://127.0.0.1:11434 none"),
        (
            "base_url: 'http://192.168.1.9:8080/v1', api_key_env: UNSET",
            "",
            "default http://192.168.1.9:8080 none",
        ),
        (
            "model_name: m, base_url: 'https://a.example', api_key_env: ''",
            KEYS,
            "m https://a.example none",
        ),
    ] {
        let model = &chain(yaml, env).unwrap()[0];
        let (origin, key) = (model.origin().unwrap(), model.key_variable().unwrap_or("none"));
        assert_eq!(format!("{} {origin} {key}", model.name()), expected);
    }
}

#[test]
fn a_fallback_gets_only_a_key_that_is_meant_for_it() {
    let yaml =
        "model_name: a, base_url: 'https://a.example', api_key_env: DEEPSEEK_API_KEY, fallback: [
        { model_name: b },
        { base_url: 'http://127.0.0.1:1/v1', fallback: { preset: anthropic, model_name: c } }]";
    let models = chain(yaml, KEYS).unwrap();
    let keys: Vec<_> = models.iter().map(Model::key_variable).collect();
    assert_eq!(
        keys,
        [Some("DEEPSEEK_API_KEY"), Some("DEEPSEEK_API_KEY"), None, Some("ANTHROPIC_API_KEY")]
    );
    assert!(!format!("{models:?}").contains("sk-"));
}

#[test]
fn a_bad_setting_is_named_and_no_secret_is_quoted() {
    for (yaml, env, cause) in [
        ("", "", "no model is set up"),
        ("model_name: m", "OPENAI_API_KEY=", "OPENAI_API_KEY is not set"),
        ("preset: qwen", KEYS, "DASHSCOPE_API_KEY is not set"),
        ("preset: openai, api_key_env: MY_KEY", KEYS, "MY_KEY is not set"),
        ("preset: openai", KEYS, "OPENAI_MODEL"),
        ("preset: openai, api_key_env: sk-pasted", KEYS, "not a key"),
        ("preset: openai", "OPENAI_API_KEY=sk-é", "a character"),
        ("base_url: 'localhost:8080'", "", "must be a URL"),
        ("base_url: 'https://me:sk-1@a.example'", "", "password"),
        (
            "model_name: m, fallback: { base_url: 'https://b.example' }",
            KEYS,
            "fallback 1: `model.api_key_env`",
        ),
        ("provider: script", "", "model.script"),
        ("provider: anthropic, script: s.yaml", "", "provider: script"),
        ("script: missing.yaml", "", "missing.yaml"),
        ("temperature: 3", "", "temperature"),
        ("idle_timeout_seconds: -1", "", "idle_timeout_seconds"),
        ("max_tokens: 0", "", "max_tokens"),
        ("prices: { input: -1, output: 1 }", "", "prices"),
        ("extra_body: { tools: [] }", "", "`tools`"),
    ] {
        let message = chain(yaml, env).unwrap_err().to_string();
        assert!(message.contains(cause) && !message.contains("sk-"), "{yaml}: {message}");
    }
}

#[test]
fn a_misspelt_key_in_a_fallback_is_an_error_with_its_line() {
    for yaml in ["fallback:\n  model_nam: a\n", "fallback:\n  - model_nam: a\n"] {
        let message = serde_saphyr::from_str::<ModelConfig>(yaml).unwrap_err().to_string();
        assert!(message.contains("model_nam") && message.contains("line 2"), "{message}");
    }
}

#[test]
fn each_model_gets_the_fields_that_it_accepts() {
    for (yaml, field, expected) in [
        ("model_name: gpt-4o", "temperature", None),
        ("model_name: m, preset: ollama", "temperature", Some(json!(0.2))),
        ("model_name: gpt-5.1", "temperature", None),
        ("model_name: gpt-5.1, temperature: 1", "temperature", Some(json!(1.0))),
        ("model_name: anthropic/claude-opus-4.7", "temperature", None),
        ("model_name: m, extra_body: { temperature: null }", "temperature", None),
        ("model_name: claude-x, extra_body: { thinking: { type: adaptive } }", "temperature", None),
        (
            "model_name: claude-x, extra_body: { thinking: { budget_tokens: 5000 } }",
            "max_tokens",
            Some(json!(21_384)),
        ),
        ("model_name: m, max_tokens: 9", "max_output_tokens", Some(json!(9))),
        (
            "model_name: m, max_tokens: 9, provider: openai-compatible",
            "max_completion_tokens",
            Some(json!(9)),
        ),
        ("model_name: m, max_tokens: 9, preset: ollama", "max_tokens", Some(json!(9))),
        ("model_name: m, quirks: { stream: false }", "stream_options", None),
        ("model_name: gpt-4.1, provider: openai-responses", "include", None),
        ("model_name: m", "tools", None),
    ] {
        assert_eq!(body(yaml, Vec::new()).get(field), expected.as_ref(), "{yaml}");
    }
}

#[test]
fn responses_is_used_on_openais_own_origin_unless_the_config_is_written_for_chat() {
    for (yaml, field) in [
        ("preset: openai", "input"),
        ("base_url: 'https://api.openai.com/v1'", "input"),
        ("preset: openai, base_url: 'https://gateway.example/v1'", "messages"),
        ("preset: openai, provider: openai-compatible", "messages"),
        ("preset: openai, extra_body: { reasoning_effort: none }", "messages"),
    ] {
        assert!(body(&format!("model_name: m, {yaml}"), Vec::new()).get(field).is_some(), "{yaml}");
    }
}

#[test]
fn each_of_qwens_hosts_gets_qwens_key_and_a_look_alike_does_not() {
    for (host, variable) in [
        ("dashscope-intl.aliyuncs.com", "DASHSCOPE_API_KEY"),
        ("dashscope-us.aliyuncs.com", "DASHSCOPE_API_KEY"),
        ("team.eu.maas.aliyuncs.com", "DASHSCOPE_API_KEY"),
        ("dashscope-intl.aliyuncs.com.example", "OPENAI_API_KEY"),
    ] {
        let yaml = format!("model_name: m, base_url: 'https://{host}/compatible-mode/v1'");
        let models = chain(&yaml, "DASHSCOPE_API_KEY=a OPENAI_API_KEY=b").unwrap();
        assert_eq!(models[0].key_variable(), Some(variable), "{host}");
    }
}

#[test]
fn a_fallback_whose_name_leads_to_another_vendor_gets_no_secret_of_the_first() {
    let yaml = "model_name: claude-x, api_key_env: OWN, headers: { x-key: { env: OWN } }";
    for (fallback, variable) in [("claude-y", "OWN"), ("gpt-6-luna", "OPENAI_API_KEY")] {
        let yaml = format!("{yaml}, fallback: {{ model_name: {fallback} }}");
        let model = &chain(&yaml, &format!("{KEYS} OWN=hush")).unwrap()[1];
        assert_eq!(model.key_variable(), Some(variable));
        assert_eq!(format!("{model:?}").contains("x-key"), variable == "OWN");
    }
}

#[cfg(feature = "local-models")]
#[test]
fn the_flag_for_the_embedded_model_leaves_hosted_settings_behind_but_not_a_named_server() {
    let local = |env: &str| {
        let config: ModelConfig =
            serde_saphyr::from_str("{ context_window: 99000, fallback: { model_name: m } }")
                .unwrap();
        let lookup = |name: &str| (name == env).then(|| "http://127.0.0.1:9/v1".to_owned());
        let models =
            Model::chain(&config.with_flags(Some("local"), None, &lookup), Path::new("."), &lookup)
                .unwrap();
        (models[0].is_embedded(), models[0].context_window(), models.len())
    };
    assert_eq!(local("OPENAI_MODEL"), (true, None, 1));
    assert_eq!(local("OPENAI_BASE_URL"), (false, Some(99_000), 2));
    assert_eq!(local("ANTHROPIC_BASE_URL"), (false, Some(99_000), 2));
}

#[test]
fn calls_of_another_model_get_the_fields_that_the_server_demands() {
    let echo = Some(Echo {
        source: "elsewhere".into(),
        data: json!({ "message": { "reasoning_content": "x" } }),
    });
    let reply = Reply { calls: vec![ToolCall::new("a.b", json!([]))], echo, ..Reply::default() };
    let sent = |preset| {
        body(&format!("preset: {preset}, model_name: m"), vec![step(&reply)])["messages"][1].take()
    };
    assert_eq!(sent("deepseek")["reasoning_content"], "");
    assert!(
        sent("gemini")["tool_calls"][0]["extra_content"]["google"]["thought_signature"].is_string()
    );
    let call = json!({ "id": "own_0", "type": "function", "function": { "name": "a_b", "arguments": "{}" } });
    assert_eq!(
        sent("ollama"),
        json!({ "role": "assistant", "content": null, "tool_calls": [call] })
    );
}

#[test]
fn ids_are_unique_even_when_the_server_uses_ours() {
    let call = |id: &str| ToolCall { wire_id: Some(id.into()), ..ToolCall::new("f", json!({})) };
    let reply = Reply {
        calls: ["own_1", "own_1", "f:0", &"x".repeat(41)].map(call).into(),
        ..Reply::default()
    };
    let body = body("preset: llama.cpp", vec![step(&reply)]);
    let ids: Vec<_> = (2..6).map(|at| &body["messages"][at]["tool_call_id"]).collect();
    assert_eq!(ids, ["own_1", "call_1", "own_2", "own_3"]);
}

#[test]
fn the_sides_take_turns_and_no_turn_is_empty() {
    let (silent, calling) = (
        Reply::default(),
        Reply { calls: vec![ToolCall::new("f", json!({}))], ..Reply::default() },
    );
    let turns = vec![
        Turn::User("a".into()),
        step(&silent),
        Turn::User("b".into()),
        step(&calling),
        Turn::User("c".into()),
    ];
    let result = json!({ "type": "tool_result", "tool_use_id": "own_0", "content": "ok", "is_error": false });
    let expected = json!([
        { "role": "user", "content": [{ "type": "text", "text": "a\n\nb" }] },
        { "role": "assistant", "content": [{ "type": "tool_use", "id": "own_0", "name": "f", "input": {} }] },
        { "role": "user", "content": [result, { "type": "text", "text": "c" }] },
    ]);
    assert_eq!(body("model_name: claude-x", turns)["messages"], expected);
}

#[test]
fn retries_back_off_heed_the_server_and_end() {
    let model = &chain("preset: llama.cpp", "").unwrap()[0];
    let error = |next, seconds| ModelError {
        retry_after: Some(Duration::from_secs(seconds)),
        ..ModelError::new(next, String::new())
    };
    let delays: Vec<_> =
        (1..).map_while(|failures| model.retry_delay(&error(Next::Retry, 0), failures)).collect();
    assert!(
        delays.len() == 3 && delays.is_sorted() && delays.iter().sum::<Duration>().as_secs() < 3
    );
    assert_eq!(model.retry_delay(&error(Next::Retry, 20), 1), Some(Duration::from_secs(20)));
    assert_eq!(model.retry_delay(&error(Next::Retry, 3600), 1), None);
    assert_eq!(model.retry_delay(&error(Next::Shrink, 0), 1), None);
}

#[test]
fn cost_follows_the_prices() {
    let cost = |yaml| chain(yaml, "").unwrap()[0].cost(Usage { input: 2_000_000, output: 500_000 });
    assert_eq!(cost("preset: llama.cpp, prices: { input: 3, output: 10 }"), Some(11.0));
    assert_eq!(cost("preset: llama.cpp"), None);
}

#[tokio::test]
async fn a_script_plays_each_form_and_then_runs_out() {
    let text = "\u{feff}- 你好\r\n\r\n- answer: 42\r\n- { tool: f, args: { n: 1, y: no } }\r\n- { text: Both., calls: [{ tool: f }, { tool: g }] }\r\n- '7'\r\n";
    let model = script(text).unwrap();
    let play = async |ordinal| model.send(&Value::Null, ordinal, &[], &|_| {}).await;
    assert_eq!(play(0).await.unwrap().text, "你好");
    assert_eq!(play(1).await.unwrap().text, "42");
    assert_eq!(play(2).await.unwrap().calls, [ToolCall::new("f", json!({ "n": 1, "y": "no" }))]);
    assert_eq!(play(3).await.unwrap().calls, ["f", "g"].map(|name| ToolCall::new(name, json!({}))));
    assert_eq!(play(4).await.unwrap().text, "7");
    assert!(play(5).await.unwrap_err().to_string().contains("reply 6 is needed, and it holds 5"));
    assert!(script("[\n\t\"a\",\n\t{\"tool\": \"f\"}\n]").is_ok());
}

#[test]
fn a_bad_script_entry_is_reported_with_its_line() {
    for entry in ["{ tol: f }", "{ answer: a, tool: f }", "{ args: {} }", "[a]", "{ calls: [{}] }"]
    {
        let message = script(&format!("- fine\n- {entry}\n")).unwrap_err().to_string();
        assert!(message.contains("s.yaml") && message.contains("line 2"), "{message}");
    }
}
