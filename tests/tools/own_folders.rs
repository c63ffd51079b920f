//! A repository's own `plugins/`, `prompts/` and `workflows/`, beside what Paddock loads from them.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::support::Workspace;

fn repository() -> Workspace {
    let config = "
        context: { system_prompt: prompts/system.md }
        plugins: { files: { write: ['**'] } }
        rules: [{ action: write, then: allow }]";
    Workspace::new()
        .config(config)
        .file("prompts/system.md", "Be brief.")
        .file("plugins/auth/index.js", "old")
        .file("plugins/orders/app.py", "old")
}

fn writes(workspace: &Workspace, path: &str) -> bool {
    workspace.call_tool("write_file", json!({ "path": path, "content": "new" }));
    workspace.has(path) && workspace.read(path) == "new"
}

#[test]
fn only_what_paddock_would_load_is_protected() {
    let workspace = repository();
    let own = "plugins/auth/index.js plugins/README.md plugins/new/lib/a.wasm \
               prompts/greeting.md workflows/etl.py workflows/old/a.yaml";
    for path in own.split(' ') {
        assert!(writes(&workspace, path), "{path}");
    }
    let loaded = "plugins/new.wasm plugins/orders/app.py plugins/orders/.venv/bin/componentize-py \
                  plugins/auth/app.py plugins/other/src/lib.rs prompts/system.md workflows/a.yml \
                  plugins/.wasm plugins/.cargo/config.toml";
    for path in loaded.split(' ') {
        assert!(!writes(&workspace, path), "{path}");
    }
}

#[test]
fn prompts_are_protected_while_a_skill_does_not_parse() {
    let workspace = repository().file("skills/s.yaml", "name: [");
    assert!(!writes(&workspace, "prompts/s.md"));
}

#[test]
fn no_move_or_link_gets_code_in() {
    let workspace = repository().file("made/app.py", "x").file("fine/a.js", "x").file("lib/a", "x");
    let moved = |from: &str| {
        workspace.call_tool("move_file", json!({ "from": from, "to": format!("plugins/{from}") }))
    };
    moved("made").exits(1);
    moved("fine").succeeds();
    symlink("../lib", workspace.path("plugins/linked")).unwrap();
    symlink("../../fine", workspace.path("plugins/auth/src")).unwrap();
    symlink("../../lib/flow", workspace.path("plugins/orders/helper.py")).unwrap();
    symlink("plugins", workspace.path("alias")).unwrap();
    for path in ["lib/app.py", "fine/lib.rs", "lib/flow", "alias/new.wasm"] {
        assert!(!writes(&workspace, path), "{path}");
    }
    assert!(writes(&workspace, "lib/other.py"));
}
