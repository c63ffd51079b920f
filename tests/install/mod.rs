//! `plugin add` and `plugin remove`.

mod download;
mod grants;
mod registry;
mod removal;
mod signatures;

use sha2::{Digest, Sha256};

use crate::support::{Workspace, guest};

fn sha256(bytes: &[u8]) -> String {
    format!("sha256:{}", hex::encode(Sha256::digest(bytes)))
}

#[track_caller]
fn assert_nothing_added(workspace: &Workspace) {
    assert!(!workspace.has("plugins") && !workspace.has("paddock.lock"));
}

#[test]
fn a_file_is_shown_copied_and_pinned() {
    let workspace = Workspace::new().config("").file("build/hello.wasm", guest("greeter"));
    workspace
        .run(["plugin", "add", "build/hello.wasm"])
        .succeeds()
        .stdout_has("greet(name: string)");
    assert_eq!(std::fs::read(workspace.path("plugins/hello.wasm")).unwrap(), guest("greeter"));
    workspace.write("plugins/hello.wasm", guest("greeter_v2"));
    assert_eq!(workspace.tools(), [""; 0]);
}

#[test]
fn a_digest_must_match() {
    let workspace = Workspace::new().file("a.wasm", guest("greeter"));
    let add = |digest: &str| workspace.run(["plugin", "add", "a.wasm", "--digest", digest]);
    add("abc").exits(2).stderr_has("64 hex digits");
    add(&sha256(b"other")).exits(1).stderr_has(&sha256(&guest("greeter")));
    assert_nothing_added(&workspace);
    add(&sha256(&guest("greeter"))["sha256:".len()..].to_uppercase()).succeeds();
}

#[test]
fn a_name_must_be_a_plain_and_free_one() {
    let workspace = Workspace::new().file("files.wasm", guest("greeter"));
    workspace.run(["plugin", "add", "files.wasm"]).exits(2).stderr_has("--name");
    for name in ["../up", "a/b", ".hidden", "", "notes", "a\nb"] {
        workspace.run(["plugin", "add", "files.wasm", "--name", name]).exits(2);
    }
    assert_nothing_added(&workspace);
    workspace.run(["plugin", "add", "files.wasm", "--name", "mine"]).succeeds();
    assert!(workspace.has("plugins/mine.wasm"));
}

#[test]
fn another_file_takes_over_a_name_only_when_told_to() {
    let workspace =
        Workspace::new().config("").guest("greeter").file("greeter.wasm", guest("greeter_v2"));
    workspace.run(["plugin", "add", "greeter.wasm"]).exits(1).stderr_has("--replace");
    assert_eq!(workspace.tools(), ["greet"]);
    workspace
        .run(["plugin", "add", "greeter.wasm", "--replace"])
        .succeeds()
        .stdout_has("+ tool farewell");
    assert_eq!(workspace.tools(), ["greet", "farewell"]);
}

#[test]
fn the_plugin_that_was_added_first_keeps_a_shared_name() {
    let workspace = Workspace::new()
        .config("")
        .file("z.wasm", guest("greeter"))
        .file("a.wasm", guest("greeter"));
    workspace.run(["plugin", "add", "z.wasm"]).succeeds();
    workspace.run(["plugin", "add", "a.wasm"]).succeeds().stderr_has("plugins.a.prefix");
    assert_eq!(workspace.run(["tools", "--json"]).json()[0]["plugin"], "z");
}
