//! What a release holds, and what it never does.

use std::collections::BTreeSet;

use serde_json::json;

use super::{PROMPTED, parrot, with_editions};
use crate::model_server::{ModelServer, Response};
use crate::runs::{assert_has, with_script, with_server};
use crate::support::Workspace;

#[test]
fn the_hash_follows_instructions_settings_and_tools_but_not_policy() {
    let context = "context: { system_prompt: ../system.md, examples_dir: shots";
    let workspace = Workspace::new()
        .config(&format!("{context} }}"))
        .file("../system.md", "a")
        .file("shots/a.md", "a");
    let mut hashes = BTreeSet::from([workspace.freeze()]);
    for file in
        ["../system.md", "shots/a.md", "skills/a/notes.md", "workflows/notes.md", "prompts/a.md"]
    {
        workspace.write(file, "changed");
        assert!(hashes.insert(workspace.freeze()), "{file}");
    }
    workspace.set_config(&format!("{context}, max_context_tokens: 9000 }}"));
    assert!(hashes.insert(workspace.freeze()));
    workspace.set_config(&format!("{context} }}\nplugins: {{ calc: }}"));
    assert!(hashes.insert(workspace.freeze()));

    workspace.write("skills/.DS_Store", "x");
    workspace.set_config(&format!(
        "{context}, require_evidence: true, rag: {{ sources: [shots] }} }}\nhide: [a]\n\
         plugins: {{ calc: {{ read: [b] }} }}\nrules: [{{ action: call, then: ask }}]"
    ));
    assert!(!hashes.insert(workspace.freeze()));
    assert_eq!(workspace.release(&["list"]).as_array().unwrap().len(), hashes.len());
}

#[test]
fn a_run_on_the_working_files_records_the_hash_that_they_would_have() {
    let workspace = with_script(json!(["ok"]), PROMPTED).file("system.md", "a");
    workspace.task("Hi").succeeds();
    let events = workspace.run(["runs", "show", "last", "--events", "--json"]).succeeds().stdout;
    assert_has(events, &workspace.freeze());
}

#[test]
fn a_release_keeps_its_examples_and_settings_when_the_files_are_gone() {
    let server = ModelServer::with(|_| Response::answer("ok"));
    let config = "context: { examples_dir: shots, rag: { sources: [notes], top_k: 1 } }";
    let workspace = with_server(&server, config)
        .file("shots/a.md", "Greet an otter with HOWDY.")
        .file("notes/a.md", "An otter named Wanda.");
    workspace.release(&["promote", &workspace.freeze()]);
    std::fs::remove_dir_all(workspace.path("shots")).unwrap();
    workspace.set_config(
        &(server.config("retries: 0") + "context: { rag: { sources: [notes], top_k: 0 } }"),
    );
    workspace.task("otter").succeeds();
    assert_has(&server.request(0).body, "HOWDY");
    assert_has(&server.request(0).body, "Wanda");
}

#[test]
fn a_rollback_never_brings_back_a_looser_policy() {
    let server = ModelServer::with(|request| match request.texts("tool").len() {
        0 => Response::calls([
            ("refund_order", json!({ "order_id": "A1001", "amount": 5 })),
            ("read_file", json!({ "path": "staff/pay.md" })),
        ]),
        _ => Response::answer("The otter earns plenty."),
    });
    let loose = "plugins: { files: { read: ['**'] } }\ncontext: { rag: { sources: [staff] } }";
    let workspace =
        with_server(&server, loose).orders().file("staff/pay.md", "The otter earns CLAMS.");
    workspace.release(&["promote", &workspace.freeze()]);
    assert_eq!(workspace.task("otter").succeeds().statuses(), ["ok", "ok"]);
    assert_has(&server.request(0).body, "CLAMS");

    let strict = "plugins: { files: { read: [docs/**] } }\ncontext: { require_evidence: true, max_context_tokens: 9000 }\n\
                  rules: [{ action: call, tool: refund_order, then: deny }]";
    workspace.set_config(&(server.config("retries: 0") + strict));
    workspace.release(&["promote", &workspace.freeze()]);
    workspace.release(&["rollback"]);
    let earlier = server.requests().len();
    let outcome = workspace.task("otter");
    assert_ne!(outcome.json()["final_answer"], "The otter earns plenty.");
    assert_eq!(outcome.statuses(), ["denied", "denied"]);
    assert!(server.requests()[earlier..].iter().all(|it| !it.body.to_string().contains("CLAMS")));
}

#[test]
fn tools_that_differ_from_a_releases_are_named() {
    let server = parrot();
    let workspace = with_editions(&server, &[]).orders();
    workspace.run(["release", "promote", &workspace.freeze()]).succeeds().never_says("schemas");
    let tools = "tools: [{ name: refund_order, enabled: false }, { name: search_order, description: Finds }]";
    workspace.set_config(&format!(
        "{}{PROMPTED}{tools}\nplugins: {{ calc: }}",
        server.config("retries: 0")
    ));
    let drift = "`refund_order` is gone, `search_order` has changed, `calculate` is new";
    workspace.task("Hi").succeeds().stderr_has(drift);
    workspace.run(["release", "status"]).succeeds().stderr_has(drift);
}

#[test]
fn a_release_that_was_altered_is_refused_until_it_is_left_or_made_again() {
    let server = parrot();
    let workspace = with_editions(&server, &[]);
    let hash = workspace.freeze();
    workspace.release(&["promote", &hash]);
    let inside = |file: &str| format!(".paddock/releases/{hash}/{file}");
    let manifest = workspace.read(&inside("manifest.json")).replace("\"top_k\": 3", "\"top_k\": 4");
    for (file, text) in [
        ("files/system.md", "Edition forged."),
        ("files/skills/a.md", "x"),
        ("manifest.json", &manifest),
    ] {
        workspace.write(&inside(file), text);
        workspace.task("Hi").exits(1).stderr_has("is damaged");
        assert_eq!(workspace.freeze(), hash);
        assert_eq!(workspace.edition("a"), "draft");
    }
    workspace.write(&inside("manifest.json"), "");
    workspace.release(&["rollback"]);
    workspace.run(["release", "promote", &hash]).exits(1).stderr_has("is damaged");
    assert_eq!(workspace.edition("a"), "draft");
}

#[test]
fn a_newer_format_is_refused_untouched() {
    let server = parrot();
    let workspace = with_editions(&server, &[]);
    let (hash, newer) = (workspace.freeze(), r#"{ "format": 2 }"#);
    for file in
        [format!(".paddock/releases/{hash}/manifest.json"), ".paddock/releases/rollout.json".into()]
    {
        workspace.write(&file, newer);
        workspace.run(["release", "create"]).exits(1).stderr_has("upgrade Paddock");
        assert_eq!(workspace.read(&file), newer);
    }
}

#[test]
fn a_name_means_one_release_and_a_release_needs_its_prompt() {
    let server = parrot();
    let workspace = with_editions(&server, &["one"]);
    workspace.run(["release", "create", "one"]).exits(2).stderr_has("choose another name");
    workspace.release(&["create", "two"]);
    workspace
        .run(["release", "create", "three"])
        .exits(2)
        .stderr_has("nothing has changed since the release `two`");
    std::fs::remove_file(workspace.path("system.md")).unwrap();
    workspace.run(["release", "create"]).exits(2).stderr_has("cannot read the system prompt");
}
