//! Tools that share a name, and `prefix`.

use std::fs;

use crate::support::{Stub, Workspace, guest};

/// Each tool as `plugin/name`, with `?` after one that asks first.
fn offered(workspace: &Workspace) -> Vec<String> {
    let tools = workspace.run(["tools", "--json"]).succeeds().json();
    let label = |tool: &serde_json::Value| {
        let asks = if tool["requires_human_approval"] == true { "?" } else { "" };
        format!("{}/{}{asks}", tool["plugin"].as_str().unwrap(), tool["name"].as_str().unwrap())
    };
    tools.as_array().unwrap().iter().map(label).collect()
}

/// `old` has `greet` first; then comes `new`, which sorts before it and has `farewell` too.
fn rivals() -> Workspace {
    let workspace = Workspace::new().config("").guest_as("greeter", "old");
    workspace.tools();
    workspace.guest_as("greeter_v2", "new")
}

#[test]
fn a_standard_tool_keeps_its_name_even_from_a_pinned_plugin() {
    let stub = Stub::answering("1").tool("calculate", "").tool("other", "").wasm();
    let workspace = Workspace::new().config("").file("plugins/abacus.wasm", stub);
    assert_eq!(offered(&workspace), ["abacus/calculate", "abacus/other"]);
    workspace.set_config("plugins: { calc: }");
    assert_eq!(offered(&workspace), ["calc/calculate", "abacus/other"]);
}

#[test]
fn the_pinned_plugin_keeps_a_name_on_every_later_start() {
    let workspace = rivals();
    workspace.run(["tools"]).stderr_has("`greet`; set `plugins.new.prefix`");
    assert_eq!(offered(&workspace), ["new/farewell", "old/greet"]);
}

#[test]
fn of_two_that_arrive_together_neither_gets_the_name() {
    let workspace = Workspace::new().config("").guest_as("greeter", "a").guest_as("greeter", "b");
    assert_eq!(offered(&workspace), [""; 0]);
    workspace.set_config("plugins: { a: { prefix: a } }");
    assert_eq!(offered(&workspace), ["a/a_greet", "b/greet"]);
}

#[test]
fn a_name_stays_held_while_its_file_is_changed_broken_or_missing() {
    let workspace = rivals();
    for bytes in [guest("probe"), b"junk".to_vec()] {
        workspace.write("plugins/old.wasm", bytes);
        assert_eq!(offered(&workspace), ["new/farewell"]);
    }
    fs::remove_file(workspace.path("plugins/old.wasm")).unwrap();
    assert_eq!(offered(&workspace), ["new/farewell"]);
    workspace.run(["plugin", "remove", "old"]).succeeds();
    assert_eq!(offered(&workspace), ["new/greet", "new/farewell"]);
}

#[test]
fn an_accepted_update_cannot_take_a_held_name() {
    let workspace = Workspace::new().config("").guest_as("probe", "a").guest_as("greeter", "b");
    workspace.tools();
    workspace.write("plugins/a.wasm", guest("greeter_v2"));
    workspace.run(["plugin", "accept", "a"]).succeeds().stderr_has("withheld from `a`");
    assert_eq!(offered(&workspace), ["a/farewell", "b/greet"]);
}

#[test]
fn a_prefix_is_joined_with_one_separator() {
    let workspace = rivals();
    for (prefix, joined) in [("n", "n_"), ("n_", "n_"), ("n-", "n-")] {
        workspace.set_config(&format!("plugins: {{ new: {{ prefix: {prefix} }} }}"));
        assert_eq!(
            workspace.tools(),
            [&format!("{joined}greet"), &format!("{joined}farewell"), "greet"]
        );
    }
}

#[test]
fn a_prefix_does_not_lift_an_approval_or_a_ban() {
    let workspace = rivals();
    let with = |tools: &str| {
        workspace.set_config(&format!("plugins: {{ old: {{ prefix: o }} }}\ntools: [{tools}]"));
        offered(&workspace)
    };
    let asks = "{ name: greet, requires_human_approval: true }";
    assert_eq!(
        with(&format!("{asks}, {{ name: o_greet }}")),
        ["new/greet?", "new/farewell", "old/o_greet?"]
    );
    assert_eq!(with("{ name: greet, enabled: false }"), ["new/farewell"]);
    let lifted = format!("{asks}, {{ name: o_greet, requires_human_approval: false }}");
    assert_eq!(with(&lifted), ["new/greet?", "new/farewell", "old/o_greet"]);
}

#[test]
fn other_settings_follow_a_tool_behind_a_prefix_only_if_the_name_is_its_alone() {
    let workspace = rivals().config(
        "
        unlisted_tools: off
        plugins: { new: { prefix: n } }
        tools: [{ name: greet }, { name: farewell, description: Mine. }]
        ",
    );
    assert_eq!(offered(&workspace), ["new/n_farewell", "old/greet"]);
    assert_eq!(workspace.run(["tools", "--json"]).json()[0]["description"], "Mine.");
}

#[test]
fn a_prefix_does_not_take_a_tool_out_from_under_a_rule() {
    let workspace = rivals().file("plugins/broken.wasm", "junk");
    let with = |selector: &str| {
        let rule = format!("{{ action: call, {selector}, then: deny }}");
        workspace.set_config(&format!("plugins: {{ new: {{ prefix: n }} }}\nrules: [{rule}]"));
        workspace.run(["tools"])
    };
    with("tool: farewell").exits(2).stderr_has("is called `n_farewell`");
    with("tool: greet").exits(2).stderr_has("add `plugin: old`");
    with("plugin: new, tool: greet").exits(2).stderr_has("is called `n_greet`");
    with("plugin: old, tool: greet").succeeds();
    with("tool: n_greet").succeeds();
}

#[test]
fn two_names_that_mend_alike_are_both_withheld() {
    let stub = Stub::answering("1").tool("a.b", "").tool("a_b", "").tool("c", "").wasm();
    let workspace = Workspace::new().config("").file("plugins/one.wasm", stub);
    assert_eq!(workspace.run(["tools", "--json"]).stderr_has("`a_b`").names(), ["c"]);
}
