//! The model that runs inside the binary.

#![cfg(feature = "local-models")]

mod toy;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use serde_json::json;

use crate::model_server::{ModelServer, Response};
use crate::site::Site;
use crate::support::Workspace;

const CONVERTED: &str = "../cache/paddock/models/HuggingFaceTB/SmolLM3-3B.v1.gguf";

/// With a cache of its own, and `hub` in place of the real one.
fn near(hub: &Site, config: &str) -> Workspace {
    let workspace =
        Workspace::new().file("paddock.yaml", format!("plugins: {{ calc: }}\n{config}"));
    let cache = workspace.path("../cache");
    workspace.env("XDG_CACHE_HOME", cache).env("HF_ENDPOINT", hub.url("/"))
}

/// Has the toy model under every name. While `broken`, it sends half of the weights and no more.
fn hub(broken: Arc<AtomicBool>) -> Site {
    let files = toy::checkpoint();
    Site::with(move |visit, _| {
        let Some((name, file)) =
            files.iter().find(|(name, _)| visit.line.ends_with(&format!("/{name}")))
        else {
            return Some((404, String::new()));
        };
        let Some(range) = visit.header("range") else { return Some((200, file.clone())) };
        let start: usize =
            range.trim_start_matches("bytes=").trim_end_matches('-').parse().unwrap();
        let end = if broken.load(SeqCst) && name.ends_with("tensors") {
            file.len() / 2
        } else {
            file.len()
        };
        (start < end).then(|| (206, file[start..end].to_owned()))
    })
}

/// With the toy model in a folder, and a hub that has nothing.
fn with_folder(model: &str, more: &str) -> (Site, Workspace) {
    let hub = Site::with(|_, _| Some((404, String::new())));
    let workspace =
        near(&hub, &format!("model: {{ preset: local, model_name: toy, {model} }}\n{more}"));
    toy::checkpoint().iter().for_each(|(name, file)| workspace.write(&format!("toy/{name}"), file));
    (hub, workspace)
}

#[test]
fn nothing_downloads_unasked_and_the_error_offers_the_embedded_model() {
    let hub = hub(Arc::default());
    near(&hub, "")
        .run(["run", "Go."])
        .exits(2)
        .stderr_has("--model local")
        .stderr_has("OPENAI_API_KEY");
    near(&hub, "model: { preset: local }").run(["tools"]).succeeds();
    assert!(hub.lines().is_empty());
}

#[test]
fn the_first_use_survives_an_interruption_and_later_ones_need_no_network() {
    let broken = Arc::new(AtomicBool::new(true));
    let hub = hub(Arc::clone(&broken));
    let workspace = near(&hub, "");
    let run = || workspace.run(["run", "Go.", "--model", "local"]);
    run().exits(1).stderr_has("Downloading HuggingFaceTB/SmolLM3-3B (1.86 MB)").stderr_has("again");

    broken.store(false, SeqCst);
    let first = run().succeeds().stderr_has("100%").stderr_has("Quantising");
    assert_eq!(first.stdout, "Done.\n");
    let half = format!("bytes={}-", toy::checkpoint()[3].1.len() / 2);
    assert_eq!(hub.visits().last().unwrap().header("range"), Some(&*half));

    let visits = hub.visits().len();
    run().succeeds().never_says("Downloading").never_says("Quantising");
    assert_eq!((hub.visits().len(), workspace.observations()), (visits, vec!["42".to_owned()]));

    std::fs::copy(workspace.path(CONVERTED), workspace.path("toy.gguf")).unwrap();
    workspace.set_config("model: { preset: local, model_name: toy.gguf }\nplugins: { calc: }");
    assert_eq!(workspace.run(["run", "Go."]).succeeds().stdout, "Done.\n");
}

#[test]
fn a_step_reads_only_its_new_tokens_and_the_run_replays() {
    let (hub, workspace) = with_folder("", "");
    assert_eq!(workspace.task("Go.").succeeds().statuses(), ["ok"]);
    let steps = &workspace.shown()["steps"];
    let first = steps[0]["tokens"]["input"].as_u64().unwrap();
    assert_eq!(
        (&steps[0]["cache"]["read"], &steps[1]["cache"]["read"]),
        (&json!(0), &json!(first - 1))
    );
    workspace.run(["runs", "replay", "last"]).succeeds().stdout_has("2 requests");
    workspace
        .run(["doctor"])
        .succeeds()
        .stdout_has("toy inside paddock")
        .stdout_has("called calculate");
    assert!(hub.lines().is_empty());
}

#[test]
fn with_a_base_url_local_is_that_servers_model() {
    let (server, hub) = (ModelServer::start([Response::answer("Hello.")]), hub(Arc::default()));
    let workspace = near(&hub, "model: { preset: local }");
    workspace
        .run(["run", "Hi.", "--model", "local", "--base-url", &server.url()])
        .stdout_has("Hello.");
    assert!(server.request(0).body["model"] == "local" && hub.lines().is_empty());
}

#[test]
fn a_reply_streams_and_ctrl_c_stops_it() {
    let (_hub, workspace) = with_folder("max_tokens: 900000, context_window: 1000000", "");
    let mut terminal = workspace.terminal(["run", "Ramble."]);
    terminal.exp_string("la-la-la-").unwrap();
    terminal.send_control('c').unwrap();
    terminal.exp_string("paddock resume").unwrap();
    terminal.exp_eof().unwrap();
    assert_eq!(workspace.shown()["status"], "cancelled");
}

#[test]
fn the_cap_and_the_time_limit_end_a_reply_that_would_not() {
    let (_hub, workspace) = with_folder("max_tokens: 3", "");
    assert_eq!(workspace.task("Ramble.").json()["final_answer"], "la-la-la-");

    let (_hub, workspace) =
        with_folder("max_tokens: 900000, context_window: 1000000", "loop: { max_seconds: 1 }");
    workspace.task("Ramble.").stdout_has("time limit");
}

#[test]
fn a_model_that_cannot_run_is_refused_with_the_cause() {
    let [(_, config), .., (_, weights)] = toy::checkpoint();
    for (file, content, cause) in [
        ("config.json", config.replace("llama", "mamba"), "its architecture is `mamba`"),
        (
            "config.json",
            config.replace(r#""num_hidden_layers":1"#, r#""num_hidden_layers":2"#),
            "blk.1",
        ),
        (
            "config.json",
            config.replace(r#""num_attention_heads":4"#, r#""num_attention_heads":0"#),
            "cannot be used",
        ),
        ("model.safetensors", weights[..9000].to_owned(), "its size"),
        ("tokenizer.json", "{}".to_owned(), "tokenizer.json"),
        ("chat_template.jinja", "{% for".to_owned(), "template"),
    ] {
        let (_hub, workspace) = with_folder("", "");
        let outcome = workspace.file(&format!("toy/{file}"), content).run(["run", "Go."]);
        outcome.exits(1).stderr_has(cause).never_says("panicked");
    }
    let (hub, _) = with_folder("", "");
    let named = |name: &str| near(&hub, &format!("model: {{ preset: local, model_name: {name} }}"));
    named("a.gguf").file("a.gguf", "<html>").run(["run", "Go."]).exits(1).stderr_has("GGUF");
    named("missing.gguf").run(["run", "Go."]).exits(2).stderr_has("no file or folder");
    named("nobody/nothing").run(["run", "Go."]).exits(1).stderr_has("check the name");
}

#[test]
fn no_plugin_changes_the_weights_that_the_config_names() {
    let (_hub, workspace) = with_folder("", "");
    workspace.set_config(
        "model: { preset: local, model_name: toy }\nplugins: { files: { write: ['**'] } }\n\
         rules: [{ action: write, then: allow }]",
    );
    let write =
        |path: &str| workspace.call_tool("write_file", json!({ "path": path, "content": "x" }));
    write("a.txt").succeeds();
    write("toy/chat_template.jinja").exits(1);
    assert_eq!(workspace.read("toy/chat_template.jinja"), toy::checkpoint()[1].1);
}

#[test]
#[ignore = "downloads a model"]
fn a_real_model_answers_from_the_hub() {
    let workspace = Workspace::new().online().config(
        "model: { preset: local, model_name: HuggingFaceTB/SmolLM2-135M-Instruct, temperature: 0, max_tokens: 60 }",
    );
    let answer = workspace.run(["run", "What is the capital of France?"]).stdout;
    assert!(answer.contains("Paris"), "{answer}");
}
