//! Each name under `plugins`, `tools` and `rules` must match something.

use super::mistakes::refused;
use crate::support::{Workspace, guest};

#[test]
fn a_name_that_matches_nothing_gets_its_line_and_the_nearest_name() {
    let workspace = Workspace::new().guest("greeter");
    for (yaml, line, words) in [
        ("plugins:\n  calc:\n  greter:\n", 3, "did you mean `greeter`?"),
        ("plugins:\n  file:\n", 2, "did you mean `files`?"),
        (
            "tools:\n  - name: greet\n  - enabled: false\n    name: gret\n",
            4,
            "did you mean `greet`?",
        ),
        ("rules:\n  - action: call\n    tool: Greet\n    then: deny\n", 3, "did you mean `greet`?"),
        (
            "rules:\n  - { action: call, plugin: greter, then: deny }\n",
            2,
            "did you mean `greeter`?",
        ),
        ("rules:\n  - { action: http, plugin: fetch, then: deny }\n", 2, "`fetch` is off"),
    ] {
        refused(&workspace, yaml, line, words);
    }
}

#[test]
fn a_rule_whose_plugin_lacks_its_tool_is_refused() {
    let yaml =
        "plugins: { calc: }\nrules: [{ action: call, plugin: calc, tool: greet, then: deny }]";
    refused(
        &Workspace::new().guest("greeter"),
        yaml,
        2,
        "`greet` is a tool of `greeter`, not of `calc`",
    );
}

#[test]
fn a_rule_may_read_only_arguments_that_one_of_its_tools_has() {
    let workspace = Workspace::new().guest("greeter");
    let rule = |scope: &str, when: &str| {
        format!(
            "plugins: {{ calc: }}\nrules:\n  - {{ action: call, {scope} when: '{when}', then: deny }}"
        )
    };
    for scope in ["tool: greet,", "plugin: greeter,"] {
        refused(&workspace, &rule(scope, "has(args.naem)"), 3, "did you mean `name`?");
    }
    workspace.set_config(&rule("", "has(args.naem)"));
    workspace.run(["tools"]).succeeds().stderr_has("warning: paddock.yaml, line 3");
    workspace.set_config(&rule("", "has(args.name) || has(args.expression)"));
    workspace.run(["tools"]).succeeds().never_says("warning");
}

#[test]
fn names_that_may_be_a_broken_plugins_only_warn() {
    let workspace = Workspace::new().guest("greeter").file("plugins/orders.wasm", "junk").config(
        "
        plugins: { orders: { read: [a] } }
        tools: [{ name: refund_order, requires_human_approval: true }]
        rules: [{ action: call, plugin: orders, tool: refund_order, then: deny }]
        ",
    );
    let outcome = workspace.run(["tools", "--json"]).succeeds();
    assert_eq!(outcome.stderr_has("line 2: cannot check `refund_order`").names(), ["greet"]);
}

#[test]
fn a_broken_plugin_does_not_excuse_a_name_that_cannot_be_its_own() {
    let workspace = Workspace::new().guest("greeter").file("plugins/orders.wasm", "junk");
    refused(&workspace, "plugins: { greter: }", 1, "no plugin `greter`");
    refused(
        &workspace,
        "rules: [{ action: call, plugin: greeter, tool: x, then: deny }]",
        1,
        "no tool",
    );
    refused(&workspace, "plugins: { orders: { prefix: o } }\ntools: [{ name: x }]", 2, "no tool");
}

#[test]
fn a_typo_beside_a_broken_plugin_does_not_leave_its_tool_unguarded() {
    let workspace = Workspace::new().guest("greeter_v2").file("plugins/orders.wasm", "junk");
    for name in ["gret", "old_prefix_greet"] {
        workspace
            .set_config(&format!("tools: [{{ name: {name}, requires_human_approval: true }}]"));
        let outcome = workspace.run(["tools", "--json"]).succeeds();
        assert_eq!(outcome.stderr_has("`greet` is withheld").names(), ["farewell"]);
    }
}

#[test]
fn a_withheld_plugin_excuses_only_its_old_and_new_tools() {
    let workspace = Workspace::new().guest("greeter");
    workspace.tools();
    workspace.write("plugins/greeter.wasm", guest("greeter_v2"));
    workspace.set_config("tools: [{ name: greet }, { name: farewell }]");
    assert_eq!(workspace.tools(), [""; 0]);
    refused(&workspace, "tools: [{ name: other }]", 1, "no tool `other`");
}
