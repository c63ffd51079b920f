//! `plugin add --key`, with signatures by the real cosign.

use std::process::Command;

use super::assert_nothing_added;
use super::registry::Registry;
use crate::support::{Outcome, Workspace, guest};

/// Keeps cosign 3 from every public service.
const OFFLINE: &str = "--signing-config services.json --trusted-root root.json";
/// Makes it write what cosign 2 does.
const LEGACY: &str = "--use-signing-config=false --new-bundle-format=false --tlog-upload=false";

#[track_caller]
fn cosign(workspace: &Workspace, words: &str) {
    let mut command = Command::new("cosign");
    command.args(words.split(' ')).current_dir(workspace.path("")).env("HOME", workspace.path(""));
    command.env("COSIGN_PASSWORD", "").env("TUF_MIRROR", "file:///nowhere");
    Outcome::from(command.output().expect("install cosign 3")).succeeds();
}

/// With the keys of `ann` and `eve`.
fn with_keys(config: &str) -> Workspace {
    let workspace = Workspace::new().config(config);
    cosign(&workspace, "signing-config create --out services.json");
    cosign(&workspace, "trusted-root create --out root.json");
    for name in ["ann", "eve"] {
        cosign(&workspace, &format!("generate-key-pair --output-key-prefix {name}"));
    }
    workspace.file("hello.wasm", guest("greeter"))
}

fn sign(workspace: &Workspace, key: &str) {
    let words = format!(
        "sign-blob -y --key {key}.key {OFFLINE} --bundle hello.wasm.sigstore.json hello.wasm"
    );
    cosign(workspace, &words);
}

fn add(workspace: &Workspace, words: &str) -> Outcome {
    workspace.run(["plugin", "add"].into_iter().chain(words.split(' ')))
}

#[test]
#[ignore = "needs cosign"]
fn a_file_needs_the_signature_of_the_key_in_any_of_cosigns_forms() {
    let workspace = with_keys("");
    add(&workspace, "hello.wasm --key ann.pub").exits(1).stderr_has("--signature");
    add(&workspace, "hello.wasm --key ann.key").exits(2).stderr_has("cosign.pub");
    sign(&workspace, "eve");
    add(&workspace, "hello.wasm --key ann.pub").exits(1).stderr_has("is not by the key");
    add(&workspace, "hello.wasm --signature hello.wasm.sigstore.json").exits(2).stderr_has("--key");
    assert_nothing_added(&workspace);

    cosign(
        &workspace,
        &format!(
            "sign-blob -y --key ann.key {LEGACY} --bundle old --output-signature bare hello.wasm"
        ),
    );
    workspace.write(
        "windows.pub",
        format!("\u{feff}{}", workspace.read("ann.pub").replace('\n', "\r\n")),
    );
    for name in ["old", "bare"] {
        let words = format!("hello.wasm --key windows.pub --signature {name} --name {name}");
        add(&workspace, &words).succeeds().stdout_has("signed by the key sha256:");
    }
    workspace.write("hello.wasm", guest("greeter_v2"));
    add(&workspace, "hello.wasm --key ann.pub --signature bare")
        .exits(1)
        .stderr_has("another file");
}

#[test]
#[ignore = "needs cosign"]
fn an_update_by_anyone_else_is_refused_however_it_comes() {
    let workspace = with_keys("");
    sign(&workspace, "ann");
    add(&workspace, "hello.wasm --key ann.pub").succeeds();
    let lock = workspace.read("paddock.lock");
    assert!(
        lock.contains(workspace.read("ann.pub").lines().nth(1).unwrap())
            && lock.contains(r#""version": 2"#)
    );

    workspace.write("hello.wasm", guest("greeter_v2"));
    sign(&workspace, "eve");
    add(&workspace, "hello.wasm --replace").exits(1).stderr_has("is not by the key");
    add(&workspace, "hello.wasm --replace --key eve.pub")
        .exits(1)
        .stderr_has("is pinned to the key");
    assert_eq!(workspace.tools(), ["greet"]);
    workspace.write("plugins/hello.wasm", guest("greeter_v2"));
    workspace
        .run(["plugin", "accept", "hello", "--yes"])
        .exits(1)
        .stderr_has("is pinned to the key");
    assert_eq!((workspace.tools().len(), workspace.read("paddock.lock")), (0, lock));

    sign(&workspace, "ann");
    add(&workspace, "hello.wasm --replace").succeeds().stdout_has("+ tool farewell");
    assert_eq!(workspace.tools(), ["greet", "farewell"]);
}

#[test]
#[ignore = "needs cosign"]
fn a_config_can_require_signatures() {
    let workspace = with_keys("").guest_as("greeter", "hello");
    assert_eq!(workspace.tools(), ["greet"]);
    workspace.set_config("require_signatures: true\nplugins: { calc: }");
    workspace.run(["tools"]).succeeds().stderr_has("--key FILE");
    workspace.run(["plugin", "accept", "hello", "--yes"]).exits(1).stderr_has("--key FILE");
    add(&workspace, "hello.wasm --name other").exits(1).stderr_has("--key FILE");
    assert_eq!(workspace.tools(), ["calculate"]);
    sign(&workspace, "ann");
    add(&workspace, "hello.wasm --key ann.pub").succeeds();
    assert_eq!(workspace.tools(), ["calculate", "greet"]);

    // Another file in its place is not even looked into.
    let workspace = workspace.file("plugins/hello.wasm", guest("greeter_v2"));
    workspace
        .run(["tools"])
        .succeeds()
        .stderr_has("changed since it was signed")
        .never_says("compiling");
    add(&workspace, "plugins/hello.wasm --name other").exits(1).stderr_has("--key FILE");
}

#[tokio::test]
#[ignore = "needs cosign and docker-registry"]
async fn an_artifact_needs_a_signature_on_its_own_manifest_or_index() {
    for flags in [OFFLINE, LEGACY] {
        let (registry, workspace) = (Registry::start(), with_keys(""));
        let sign = |key: &str, image: &str| {
            cosign(&workspace, &format!("sign -y --key {key}.key {flags} {image}"))
        };
        let image = registry.push("hello", &[("application/wasm", &guest("greeter"))]).await;
        let pull = || add(&workspace, &format!("{image} --key ann.pub --replace"));
        pull().exits(1).stderr_has("no signature");
        sign("eve", &image);
        pull().exits(1).stderr_has("none of its signatures");
        assert_nothing_added(&workspace);
        sign("ann", &image);
        pull().succeeds();

        let old = registry.digest(&image).await;
        registry.push("hello", &[("application/wasm", &guest("greeter_v2"))]).await;
        let ending = if flags == LEGACY { ".sig" } else { "" };
        let [from, to] = [old, registry.digest(&image).await]
            .map(|it| format!("{}{ending}", it.replace(':', "-")));
        registry.retag(&image, &from, &to).await;
        pull().exits(1).stderr_has("none of its signatures");

        let index = registry.push_index(&image, &["wasip2/wasm"]).await;
        sign("ann", &index);
        add(&workspace, &format!("{index} --replace")).succeeds().stdout_has("+ tool farewell");
    }
}
