//! How the size of a model's window is learnt.

use super::*;

fn answering() -> ModelServer {
    ModelServer::start([
        Response::call("calculate", json!({ "expression": "1+1" })),
        Response::answer("Done."),
    ])
}

fn card(path: &str, body: Value) -> ModelServer {
    answering().card(path, Response::json(200, &body))
}

#[track_caller]
fn budget(server: &ModelServer, settings: &str) -> Value {
    finish(&workspace(server, settings, ""))["steps"][1]["budget"].clone()
}

#[test]
fn each_kind_of_server_is_asked_once_in_its_own_way() {
    let listed =
        |key: &str| json!({ "data": [{ "id": "other", key: 999 }, { "id": "m", key: 10_000 }] });
    let props = json!({ "default_generation_settings": { "n_ctx": 10_000 } });
    let loaded = json!({ "models": [{ "name": "m:latest", "context_length": 10_000 }] });
    for (preset, path, body) in [
        ("", "/v1/models", listed("max_model_len")),
        ("", "/props", props.clone()),
        ("", "/api/ps", loaded.clone()),
        ("preset: llama-cpp", "/props", props),
        ("preset: ollama", "/api/ps", loaded),
        ("preset: ollama", "/api/show", json!({ "parameters": "stop x\nnum_ctx   10000" })),
        ("preset: openrouter", "/v1/models", listed("context_length")),
    ] {
        let server = card(path, body);
        assert_eq!(budget(&server, &format!("model_name: m, {preset}")), 7000, "{preset} {path}");
        assert_eq!(server.probes().iter().filter(|it| it.path.starts_with(path)).count(), 1);
    }
}

#[test]
fn the_config_wins_and_then_nobody_is_asked() {
    let server = card("/props", json!({ "default_generation_settings": { "n_ctx": 10_000 } }));
    assert_eq!(budget(&server, "context_window: 20000"), 14_000);
    assert!(server.probes().is_empty());
}

#[test]
fn an_odd_answer_means_unknown() {
    let sizes = [json!(0), json!(-1), json!("big"), json!(1e30)];
    let odd = sizes.map(|size| {
        Response::json(200, &json!({ "default_generation_settings": { "n_ctx": size } }))
    });
    for answer in odd.into_iter().chain([Response::raw(200, "<html>"), Response::error(500, "no")])
    {
        assert_eq!(budget(&answering().card("/props", answer), ""), 32_768 * 7 / 10);
    }
}

#[test]
fn a_hosted_model_has_its_published_window() {
    assert_eq!(budget(&answering(), "preset: openai, model_name: gpt-4.1"), 1_000_000 * 7 / 10);
}

#[test]
fn openrouters_prices_apply_unless_the_config_has_its_own() {
    let pricing = json!({ "prompt": "0.000002", "completion": "0.00001" });
    let list = json!({ "data": [{ "id": "a/m", "context_length": 10_000, "pricing": pricing }] });
    for (own, [input, output]) in
        [("", [2.0, 10.0]), ("prices: { input: 1, output: 3 }", [1.0, 3.0])]
    {
        let server = card("/v1/models", list.clone());
        let run =
            finish(&workspace(&server, &format!("preset: openrouter, model_name: a/m, {own}"), ""));
        assert_cost(&run, (tokens(&run)[0] * input + tokens(&run)[3] * output) / 1e6);
    }
}
