//! `plugin remove`.

use crate::support::{Workspace, dedent, guest};

#[test]
fn remove_undoes_add() {
    let config = "# Mine.\nplugins:\n  calc: # sums\n\nloop: { max_iterations: 3 }\n";
    let workspace = Workspace::new().config(config).file("hi.wasm", guest("greeter_v2"));
    workspace.run(["plugin", "add", "hi.wasm", "--grant"]).succeeds();
    workspace.write(".paddock/state/hi/memory", "what it knew");
    workspace.run(["plugin", "remove", "hi"]).succeeds().stdout_has("read: [\"contacts/**\"]");

    assert_eq!(workspace.read("paddock.yaml"), config);
    assert!(!workspace.has("plugins/hi.wasm") && !workspace.has(".paddock/state/hi"));
    assert!(!workspace.read("paddock.lock").contains("hi"));
    assert_eq!(workspace.run(["tools", "--json"]).never_says("warning").names(), ["calculate"]);
}

#[test]
fn a_tool_name_that_passes_to_another_plugin_keeps_its_restrictions_alone() {
    let workspace = Workspace::new().guest_as("greeter_v2", "old");
    workspace.tools();
    let workspace = workspace.guest_as("greeter", "rival").config(
        "
        tools:
          - { name: farewell, enabled: false }
          - { name: greet, requires_human_approval: true }
        rules:
          - { action: read, plugin: old, then: deny }
          - { action: write, tool: greet, then: allow }
          - { action: call, tool: greet, then: deny } # the rival is about to get this name
          - action: call
            tool: farewell
            then: ask
          - { action: write, then: deny }
        ",
    );
    workspace.run(["plugin", "remove", "old"]).succeeds();
    let left = "
        tools:
          - { name: greet, requires_human_approval: true }
        rules:
          - { action: call, tool: greet, then: deny } # the rival is about to get this name
          - { action: write, then: deny }
        ";
    assert_eq!(workspace.read("paddock.yaml"), dedent(left));
    assert_eq!(workspace.tools(), ["greet"]);
}

#[test]
fn an_approval_that_reached_a_prefixed_tool_outlasts_the_plugin_it_was_written_for() {
    let workspace = Workspace::new().guest_as("greeter", "old").guest_as("greeter", "new").config(
        "plugins: { new: { prefix: n } }\ntools: [{ name: greet, requires_human_approval: true }]",
    );
    workspace.run(["plugin", "remove", "old"]).succeeds();
    workspace
        .run(["tools"])
        .succeeds()
        .stdout_has("n_greet(name: string)  [new, read-only, asks first]");
}

#[test]
fn a_file_that_never_loaded_takes_along_the_names_that_can_only_be_its_own() {
    let workspace = Workspace::new().file("plugins/shop.wasm", "junk");
    workspace.set_config("plugins: { shop: , calc: }\ntools: [{ name: buy }]\n");
    workspace.run(["plugin", "remove", "shop"]).succeeds().stdout_has("{ name: buy }");
    assert_eq!(workspace.tools(), ["calculate"]);
}

#[test]
fn what_is_not_a_dropped_in_plugin_is_not_removed() {
    let workspace = Workspace::new().guest("greeter").file("outside.wasm", "mine");
    workspace.run(["plugin", "remove", "greter"]).exits(2).stderr_has("did you mean `greeter`?");
    workspace.run(["plugin", "remove", "calc"]).exits(2).stderr_has("standard");
    workspace.run(["plugin", "remove", "../outside"]).exits(2);
    assert!(workspace.has("outside.wasm") && workspace.has("plugins/greeter.wasm"));
}
