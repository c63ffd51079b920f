//! Messages that must tell a new user what to write instead.

use serde_json::{Value, json};

use super::mistakes::refused;
use crate::runs::with_script;
use crate::support::Workspace;

/// Each list and mapping below `node`, with a config that has the number 7 in its place.
fn containers<'a>(node: &'a Value, around: &dyn Fn(Value) -> Value) -> Vec<(&'a Value, Value)> {
    let named = node["properties"].as_object().into_iter().flatten();
    let mut children: Vec<_> = named.map(|(name, child)| (Some(name.as_str()), child)).collect();
    children.extend([(Some("name"), &node["additionalProperties"]), (None, &node["items"])]);
    children.retain(|(_, child)| matches!(child["type"][0].as_str(), Some("object" | "array")));
    let mut found = Vec::new();
    for (key, child) in children {
        let around = |value: Value| around(key.map_or(json!([value]), |key| json!({ key: value })));
        found.push((child, around(json!(7))));
        found.extend(containers(child, &around));
    }
    found
}

#[test]
fn every_list_and_mapping_of_the_config_has_an_example_that_fits_it() {
    let workspace = Workspace::new();
    let schema = workspace.run(["schema"]).json();
    let all = containers(&schema, &|config| config);
    assert!(all.len() > 40);
    for (node, config) in all {
        let message = refused(&workspace, &config.to_string(), 1, ", such as ").stderr;
        let (_, example) = message.split_once(", such as ").unwrap();
        assert!(!example.contains("key: value") && !example.contains("one, two"), "{message}");
        let example: Value = serde_saphyr::from_str(example).unwrap();
        let mut node = node.clone();
        node["definitions"] = schema["definitions"].clone();
        assert!(jsonschema::is_valid(&node, &example), "{message}");
    }
}

#[test]
fn a_wrong_shape_gets_the_right_one_and_no_value_is_repeated() {
    let workspace = Workspace::new();
    let secret = r#"{ env: SHOP_TOKEN, origin: "https://shop.example", format: "Bearer {}" }"#;
    for (secrets, words) in [
        ("TOKEN: sk-1", format!("a list for `plugins.fetch.secrets`, such as [{secret}]")),
        ("- sk-1", format!("each entry of `plugins.fetch.secrets`, such as {secret}")),
        ("- env: sk-1", format!("`origin` is missing; a whole one is {secret}")),
    ] {
        let yaml =
            format!("\u{feff}# 注释\r\nplugins:\r\n  fetch:\r\n    secrets:\r\n      {secrets}");
        refused(&workspace, &yaml, 5, &words).never_says("sk-1");
    }
    for (yaml, words) in [
        ("plugins: { fetch: { http: [{ method: GET }] } }", r#"such as "GET https://"#),
        ("model: { fallback: [{ prices: 3 }] }", "such as { input: 3, output: 15 }"),
        ("rules: [{ action: [read, write], then: ask }]", "one word for `rules.action`"),
        ("model: { provider: openai }", "write `preset: openai`"),
    ] {
        refused(&workspace, yaml, 1, words);
    }
    let deep = format!("hide: a\nproject:\n{}x", "- ".repeat(200_000));
    refused(&workspace, &deep, 1, "expected a list");
}

#[test]
fn quotes_around_a_number_or_boolean_are_named_in_every_kind_of_file() {
    const CURE: &str = "the quotes make it text; remove them";
    let workspace = Workspace::new();
    refused(
        &workspace,
        "loop:\n  max_iterations: \"8\"",
        2,
        "`loop.max_iterations`, but the quotes",
    );
    for yaml in [
        "loop: { max_cost: '0.5' }",
        "mcp: { assume_private: \"false\" }",
        "model: { fallback: { retries: '1' } }",
    ] {
        refused(&workspace, yaml, 1, CURE);
    }
    refused(&workspace, "loop: { max_iterations: eight }", 1, "whole number").never_says("quotes");

    let workspace = with_script(json!(["Done."]), "")
        .file("suite.yaml", "side_effects: 'true'")
        .file("workflows/w.yaml", "stages: [{ max_steps: '3' }]");
    workspace.run(["eval", "suite.yaml"]).exits(2).stderr_has(CURE);
    workspace.run(["run", "Go.", "--workflow", "w"]).exits(2).stderr_has(CURE);
    workspace.run(["policy", "explain", "{ size: '8' }"]).exits(2).stderr_has(CURE);
    let skill = "---\nname: s\ndescription: S.\ndisable-model-invocation: \"true\"\n---\nGo.";
    workspace.file("skills/s/SKILL.md", skill).run(["skills", "list"]).stderr_has(CURE);
}

#[test]
fn a_key_or_line_out_of_place_is_told_where_to_go() {
    let workspace = Workspace::new();
    for (yaml, line, words) in [
        ("max_iterations: 8", 1, "it belongs under `loop`"),
        ("plugin: {}", 1, "did you mean `plugins`?"),
        ("model:\nmodel_name: m", 2, "it belongs under `model`"),
        ("plugins:\n  files:\n    rules: []", 3, "it belongs at the top"),
        ("plugins:\n  files:\n  read: [a]", 3, "indent it further"),
        ("plugins:\n\tfiles:", 2, "indented with a tab"),
        ("loop:\n  max_iterations:8", 2, "a space after its colon"),
        ("```yaml\nhide: []\n```", 1, "Markdown fence"),
        ("hide: [*]", 1, "put a pattern in quotes"),
        ("tools:\n  - name: a\n   enabled: false", 3, "line it up"),
        ("project: \"a\" b", 1, "the other kind of quotes"),
        (r#"project: "C:\data""#, 1, "use single quotes"),
    ] {
        refused(&workspace, yaml, line, words);
    }
}

#[test]
fn a_slip_on_the_command_line_gets_its_cure() {
    let workspace = Workspace::new();
    for (line, cure) in [
        (&["run", "hello", "world"][..], "the whole task in quotes"),
        (&["run", "hello", "--modle", "m"], "'--model'"),
        (&["hello world"], "paddock run"),
        (&["call", "read_file", "--path", "a"], "one JSON object"),
        (&["approve", "a-1"], "'paddock approvals approve'"),
        (&["plugin", "add", "fetch"], "list it under `plugins`"),
    ] {
        workspace.run(line).exits(2).stderr_has(cure);
    }
}

#[test]
fn an_ask_and_the_marks_of_its_run_read_as_sentences() {
    let replies = json!([
        { "tool": "list_files", "args": {} },
        { "tool": "move_file", "args": { "from": "notes/a.md", "to": "notes/b.md" } },
    ]);
    let workspace = with_script(replies, "plugins: { files: { write: [notes] } }");
    let workspace = workspace.file("notes/a.md", "tea");
    workspace.task("Tidy up.").exits(3);
    (workspace.run(["approvals", "list"]))
        .stdout_has("move_file (plugin files) wants to move notes/a.md to notes/b.md")
        .stdout_has("A yes for this run or always also allows writes in notes/");
    workspace
        .run(["runs", "show", "last"])
        .stdout_has("This run counts as private, because it has");
}
