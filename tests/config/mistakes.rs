//! Configs that are refused, with exit 2, the line and the cure.

use crate::support::{Outcome, Workspace};

#[track_caller]
pub(super) fn refused(workspace: &Workspace, yaml: &str, line: usize, words: &str) -> Outcome {
    workspace.set_config(yaml);
    let outcome = workspace.run(["tools"]).exits(2);
    outcome.stderr_has(&format!("paddock.yaml, line {line}:")).stderr_has(words)
}

#[test]
fn a_misspelt_key_gets_its_line_and_the_nearest_name() {
    let workspace = Workspace::new();
    for (yaml, line, nearest) in [
        ("project: p\nplugnis:\n", 2, "plugins"),
        ("\u{feff}# 注释\r\n\r\nloop:\r\n  max_iteratons: 3\r\n", 4, "max_iterations"),
        ("plugins:\n  files:\n    read: [a]\n    hdie: [a/b]\n", 4, "hide"),
        ("plugins:\n  files:\n    limits: { memory: 1 }\n", 3, "memory_mb"),
        ("tools:\n  - name: a\n    require_human_approval: true\n", 3, "requires_human_approval"),
        ("rules:\n  - action: call\n    wehn: 'false'\n    then: allow\n", 3, "when"),
        ("model:\n  modelname: m\n", 2, "model_name"),
        ("memory:\n  type: inmemory\n", 2, "in-memory"),
    ] {
        refused(&workspace, yaml, line, &format!("did you mean `{nearest}`?"));
    }
    refused(&workspace, "context:\n  zzz: {}\n", 2, "unknown key `zzz`; expected one of");
}

#[test]
fn a_repeated_key_or_tool_is_refused() {
    let workspace = Workspace::new();
    refused(&workspace, "hide: [a]\nproject: p\nhide: [b]\n", 3, "duplicate key `hide`");
    refused(&workspace, "plugins:\n  calc:\n  calc:\n", 3, "duplicate key `calc`");
    refused(&workspace, "tools:\n  - name: a\n  - name: a\n", 3, "`a` is under `tools` twice");
    workspace.set_config("plugins: { calc: }\n---\nhide: [a]\n");
    workspace.run(["tools"]).exits(2).stderr_has("single YAML document");
}

#[test]
fn a_value_of_the_wrong_kind_or_size_is_refused() {
    let workspace = Workspace::new();
    for (yaml, words) in [
        ("hide: notes/**", "expected a list"),
        ("hide: [**/secret]", "put a pattern in quotes"),
        ("hide: [../x]", "mounts"),
        ("plugins: [calc]", "expected keys and values"),
        ("loop: { max_iterations: 0 }", "from 1 to"),
        ("loop: { max_iterations: -1 }", "whole number"),
        ("loop: { max_seconds: 30s }", "no unit"),
        ("loop: { max_cost: $5 }", "expected a number"),
        ("loop: { max_cost: .nan }", "above 0"),
        ("loop: { surge_factor: 0.5 }", "at least 1"),
        ("context: { max_context_tokens: 100, reserve_output_tokens: 100 }", "leaves nothing"),
        ("observability: { log_level: loud }", "DEBUG"),
        ("approvals: { expire_seconds: 18446744073709551615 }", "from 1 to"),
        ("approvals: { command: [] }", "names no program"),
        ("approvals: { command: 'ask | tee' }", "no shell"),
        ("tools: [{ name: a, timeout_seconds: 0 }]", "timeout_seconds"),
        ("tools: [{ name: a, timeout_seconds: .inf }]", "timeout_seconds"),
        ("tools: [{ name: a, polled: true, cache_seconds: 5 }]", "cannot be cached"),
        ("tools: [{ name: a, requires_human_approval: maybe }]", "true or false"),
        ("tools: [{ name: a, requires_human_approval: }]", "true or false"),
        ("tools: [{ name: a, enabled: }]", "true or false"),
        ("plugins: { calc: { prefix: a.b } }", "`prefix` must be"),
        ("plugins: { calc: { limits: { memory_mb: 0 } } }", "memory_mb"),
        ("plugins: { calc: { env: { 'A=B': c } } }", "variable"),
        ("plugins: { calc: { secrets: [{ env: T, origin: 'http://a.example' }] } }", "https://"),
        (
            "plugins: { calc: { secrets: [{ env: T, origin: 'https://a.example', format: x }] } }",
            "`format`",
        ),
        ("rules: [{ action: call, when: 'args.', then: deny }]", "when"),
        ("mounts: { data: missing }", "cannot open the folder"),
        ("mounts: { tmp: . }", "cannot name a mount"),
    ] {
        refused(&workspace, &format!("# a comment\n{yaml}\nproject: p\n"), 2, words);
    }
}

#[test]
fn an_unquoted_negation_is_not_dropped_as_a_tag() {
    let workspace = Workspace::new();
    let rule =
        |when: &str| format!("rules:\n  - action: call\n    then: allow\n    when: {when}\n");
    for when in ["! run.private", "!run.private", "!run.private && true", "!(run.private)"] {
        refused(&workspace, &rule(when), 4, "put the value in quotes");
    }
    for when in ["'!run.private'", "true && !run.private # yes!"] {
        workspace.set_config(&rule(when));
        workspace.run(["tools"]).succeeds();
    }
}

#[test]
fn a_character_that_only_looks_like_syntax_is_named() {
    let workspace = Workspace::new();
    refused(&workspace, "project:\u{a0}shop", 1, "U+00A0, which is not a plain space");
    refused(&workspace, "loop:\n  max_iterations：3", 2, "not a plain colon");
}

#[test]
fn a_token_pasted_in_place_of_its_variable_is_not_repeated() {
    let yaml =
        "plugins: { calc: { secrets: [{ env: sk-live-123, origin: 'https://a.example' }] } }";
    refused(&Workspace::new(), yaml, 1, "name of a variable").never_says("sk-live-123");
}

#[test]
fn size_nesting_and_aliases_are_limited() {
    let workspace = Workspace::new();
    let deep = format!("model: {{ extra_body: {{ a: {}{} }} }}", "[".repeat(100), "]".repeat(100));
    refused(&workspace, &deep, 1, "nested more than 32 deep");

    let level = |n: usize| format!("l{n}: &l{n} [{}], ", format!("*l{}, ", n - 1).repeat(9));
    let levels: String = (1..10).map(level).collect();
    refused(
        &workspace,
        &format!("model: {{ extra_body: {{ l0: &l0 x, {levels} }} }}"),
        1,
        "aliases",
    );

    workspace.write("paddock.yaml", "#".repeat(1 << 20));
    workspace.run(["tools"]).succeeds();
    workspace.write("paddock.yaml", "#".repeat((1 << 20) + 1));
    workspace.run(["tools"]).exits(2).stderr_has("larger than 1 MiB");
}

#[test]
fn a_config_that_cannot_be_read_never_falls_back_to_the_defaults() {
    let utf16 = Workspace::new().file("paddock.yaml", b"\xff\xfeh\0i\0d\0e\0:\0");
    utf16.run(["tools"]).exits(2).stderr_has("save it as UTF-8");
    Workspace::new().run(["tools", "--config", "absent.yaml"]).exits(2).stderr_has("absent.yaml");
    Workspace::new().file("paddock.yml", "").run(["tools"]).exits(2).stderr_has("rename it");

    let dangling = Workspace::new();
    std::os::unix::fs::symlink("gone.yaml", dangling.path("paddock.yaml")).unwrap();
    dangling.run(["tools"]).exits(2).stderr_has("cannot read the config");
}
