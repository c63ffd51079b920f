//! The config's JSON Schema.

use std::fs;

use serde_json::Value;

use crate::support::{Workspace, names_in, repository};

fn committed() -> Value {
    serde_json::from_slice(&fs::read(repository("docs/paddock.schema.json")).unwrap()).unwrap()
}

/// What an editor would underline in `config`.
pub(crate) fn complaints(config: &str) -> Vec<String> {
    let options = serde_saphyr::options! { strict_booleans: true };
    let config: Value = serde_saphyr::from_str_with_options(config, options).unwrap();
    let validator = jsonschema::validator_for(&committed()).unwrap();
    let errors = validator.iter_errors(&config);
    errors.map(|error| format!("{}: {error}", error.instance_path())).collect()
}

#[test]
fn the_committed_copy_is_current() {
    let printed = Workspace::new().config("plugnis:").run(["schema"]).succeeds().json();
    assert!(printed == committed(), "run `cargo run -- schema > docs/paddock.schema.json`");
}

#[test]
fn init_points_editors_at_a_copy() {
    let workspace = Workspace::new();
    workspace.run(["init"]).succeeds();
    let config = workspace.read("paddock.yaml");
    let modeline = config.lines().next().unwrap();
    let file = modeline.strip_prefix("# yaml-language-server: $schema=").unwrap();
    assert_eq!(workspace.read(file), workspace.run(["schema"]).stdout);
    assert_eq!(complaints(&config), [""; 0]);
    assert_eq!(complaints(&config.replace("\n  # ", "\n  ")), [""; 0]);
}

#[test]
fn every_example_config_is_valid() {
    fn configs(path: String) -> Vec<String> {
        if repository(&path).is_dir() {
            return names_in(&path).iter().flat_map(|it| configs(format!("{path}/{it}"))).collect();
        }
        Vec::from_iter(path.ends_with("paddock.yaml").then_some(path))
    }
    let examples = configs("examples".to_owned());
    assert!(examples.len() >= 5, "{examples:?}");
    for path in examples {
        assert_eq!(complaints(&fs::read_to_string(repository(&path)).unwrap()), [""; 0], "{path}");
    }
}

#[test]
fn what_the_schema_refuses_paddock_refuses_and_its_twin_passes_both() {
    let twins = [
        ("{}: { calc: }", "plugins", "plugnis"),
        ("plugins: { files: { {}: [a] } }", "read", "raed"),
        ("plugins: { files: { read: {} } }", "[a]", "a"),
        ("plugins: { calc: { limits: { {}: 64 } } }", "memory_mb", "memory"),
        ("model: { quirks: { {}: false } }", "stream", "streams"),
        ("model: { fallback: { {}: a } }", "model_name", "name"),
        ("model: { fallback: [{ preset: {} }] }", "llama.cpp", "lama"),
        ("context: { rag: { {}: 1 } }", "top_k", "topk"),
        ("rules: [{ action: call, then: {} }]", "deny", "refuse"),
        ("rules: [{ action: call, then: deny, when: {} }]", "run.private", "null"),
        ("rules: [{ action: call, then: deny, examples: [{ {}: deny }] }]", "expect", "expects"),
        ("{ plugins: { calc: }, tools: [{ name: calculate, enabled: {} }] }", "false", "null"),
        ("approvals: { command: {} }", "[sh, ask.sh]", "{ sh: ask.sh }"),
        ("unlisted_tools: {}", "off", "never"),
    ];
    for (config, right, wrong) in twins {
        let (right, wrong) = (config.replace("{}", right), config.replace("{}", wrong));
        assert_eq!(complaints(&right), [""; 0], "{right}");
        Workspace::new().config(&right).run(["tools"]).succeeds();
        assert!(!complaints(&wrong).is_empty(), "{wrong}");
        Workspace::new().config(&wrong).run(["tools"]).exits(2);
    }
}
