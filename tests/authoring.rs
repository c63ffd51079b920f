//! `plugin new` and `plugin build`.
//!
//! The ignored tests need the four toolchains: `cargo test -p paddock authoring -- --ignored`.

use serde_json::{Value, json};

use crate::site::Site;
use crate::support::{Outcome, Workspace};

fn with_plugin(language: &str) -> Workspace {
    let workspace = Workspace::new();
    workspace.run(["plugin", "new", "my-notes", "--lang", language]).succeeds();
    workspace
}

#[test]
fn sources_that_are_not_yet_built_disturb_nothing() {
    let workspace = Workspace::new();
    let created = workspace.run(["plugin", "new", "Shop-2", "--lang", "python", "--json"]);
    let entry = created.succeeds().json()["entry"].as_str().unwrap().to_owned();
    assert!(workspace.read(&entry).contains("def shop_2_greet("));
    assert_eq!(workspace.tools(), Workspace::new().tools());
}

#[test]
fn new_overwrites_nothing() {
    let workspace = Workspace::new().guest("greeter").file("plugins/mine/app.py", "mine");
    for name in ["greeter", "mine"] {
        workspace.run(["plugin", "new", name, "--lang", "python"]).exits(2).stderr_has("exists");
    }
    assert_eq!(workspace.read("plugins/mine/app.py"), "mine");
    assert!(!workspace.has("plugins/greeter") && !workspace.has("plugins/mine/wit"));
}

#[test]
fn a_name_that_cannot_be_a_tools_is_refused() {
    let workspace = Workspace::new();
    for name in ["files", "../out", "2fa", "two words", "a\"b", "天气", "", &"x".repeat(49)] {
        workspace.run(["plugin", "new", name]).exits(2);
    }
    assert!(!workspace.has("plugins") && !workspace.has("out"));
}

#[test]
fn build_says_what_there_is_to_build() {
    Workspace::new().run(["plugin", "build"]).exits(2).stderr_has("paddock plugin new");
    let typo = with_plugin("js").run(["plugin", "build", "my-note"]);
    typo.exits(2).stderr_has("did you mean `my-notes`?");
}

#[test]
fn a_missing_toolchain_gets_the_command_that_installs_it() {
    for (language, command) in [
        ("rust", "rustup target add wasm32-wasip2"),
        ("python", "pip install componentize-py==0.25.1"),
        ("js", "npm install --global @bytecodealliance/jco@1.42.0"),
        ("go", "install Go 1.21"),
    ] {
        let workspace = with_plugin(language).env("PATH", "/nonexistent");
        workspace.run(["plugin", "build"]).exits(1).stderr_has(command);
    }
}

#[cfg(unix)]
#[test]
fn a_build_is_accepted_and_a_failed_one_keeps_the_last() {
    use std::os::unix::fs::PermissionsExt;

    let workspace = with_plugin("python");
    // Stands in for the toolchain, whose last argument is the file to write.
    let build = |script: String| {
        let program = "plugins/my-notes/.venv/bin/componentize-py";
        workspace.write(program, format!("#!/bin/sh\nfor out; do :; done\n{script}\n"));
        std::fs::set_permissions(workspace.path(program), PermissionsExt::from_mode(0o755))
            .unwrap();
        workspace.run(["plugin", "build", "--json"])
    };
    let copy =
        |name| format!("echo noise; cp '{}' \"$out\"", crate::support::guest_path(name).display());

    let first = build(copy("greeter")).succeeds().json();
    let second = build(copy("greeter_v2")).succeeds().json();
    assert_ne!(first[0]["digest"], second[0]["digest"]);
    build("echo no such module >&2; exit 1".into()).exits(1).stderr_has("no such module");
    build("echo junk >\"$out\"".into()).exits(1);

    assert!(workspace.read("paddock.lock").contains(second[0]["digest"].as_str().unwrap()));
    let offered = workspace.tools();
    let built = second[0]["tools"].as_array().unwrap();
    assert!(built.iter().all(|tool| offered.iter().any(|name| tool == name)), "{offered:?}");
}

/// Builds each plugin with its real toolchain.
pub(crate) fn build(workspace: &Workspace) -> Outcome {
    // Toolchains find themselves through the caller's environment.
    let mut build = workspace.command(["plugin", "build"]);
    build.envs(std::env::vars_os().filter(|(name, _)| name != "XDG_CACHE_HOME"));
    Outcome::from(build.output().unwrap()).succeeds()
}

/// Builds the template and calls each tool within and beyond its grants, under the default limits.
///
/// `edit` adds a tool, `ping`, which posts the setting `NOTE` by way of a scratch file.
fn builds_and_answers(language: &str, entry: &str, edit: impl Fn(String) -> String) -> Workspace {
    let workspace = with_plugin(language).file("notes/a.md", "Grüße").file("salary.md", "9000");
    let entry = format!("plugins/my-notes/{entry}");
    workspace.write(&entry, edit(workspace.read(&entry)));
    build(&workspace).stdout_has("my_notes_greet");

    let site = Site::start();
    let grants = json!({ "read": ["notes/**"], "http": [format!("POST {}", site.url("/open"))], "env": { "NOTE": "Tschüs" } });
    let rules = "rules: [{ action: http, then: allow }]";
    workspace.set_config(&format!("{rules}\nplugins: {{ my-notes: {grants} }}"));
    let call = |tool, args: Value| workspace.run(["call", tool, &args.to_string(), "--json"]);
    let answer = |tool, args| call(tool, args).succeeds().json()["final_answer"].clone();

    assert_eq!(answer("my_notes_greet", json!({ "name": "Zoë" })), "Hello, Zoë!");
    assert_eq!(answer("my_notes_read", json!({ "path": "notes/a.md" })), "Grüße");
    let refused = workspace.run(["call", "my_notes_read", r#"{"path": "salary.md"}"#]).exits(1);
    refused.stderr_has(r#"read: ["salary.md"]"#).never_says("crashed").never_says("9000");
    let missing = workspace.run(["call", "my_notes_read", r#"{"path": "notes/b.md"}"#]).exits(1);
    missing.never_says("refused").never_says("crashed");

    call("ping", json!({ "url": site.url("/closed") })).exits(1).never_says("crashed");
    assert_eq!(answer("ping", json!({ "url": site.url("/open") })), "ok");
    assert_eq!(site.lines(), ["POST /open"]);
    assert_eq!(site.visits()[0].body, "Tschüs");
    workspace
}

#[test]
#[ignore = "needs Rust's wasm32-wasip2 target"]
fn the_rust_template_builds_and_answers() {
    builds_and_answers("rust", "src/lib.rs", |source| {
        source.replace("tools: [", "tools: [ping, ")
            + r#"
            /// Posts a note.
            #[tool]
            fn ping(url: String) -> paddock_sdk::Result<String> {
                std::fs::write("/tmp/note", std::env::var("NOTE")?)?;
                let request = paddock_sdk::http::Request::new("POST", &url)?;
                Ok(request.body(std::fs::read("/tmp/note")?).send()?.text().into())
            }"#
    });
}

#[test]
#[ignore = "needs componentize-py"]
fn the_python_template_builds_and_answers() {
    let workspace = builds_and_answers("python", "app.py", |source| {
        source
            + r#"
import os
from paddock_http import request

@tool()
def ping(url: str, method: str = "POST", tags: list[str] | None = None) -> str:
    """Posts a note."""
    Path("/tmp/note").write_text(os.environ["NOTE"], encoding="utf-8")
    return request(method, url, body=Path("/tmp/note").read_bytes()).body.decode()

import zoneinfo

@tool()
def evaluate(code: str) -> str:
    """Evaluates an expression."""
    return str(eval(code))
"#
    });
    for (code, cure) in [
        ("__import__('csv')", "import it at the top of the file"),
        ("__import__('json.tool')", "import it at the top of the file"),
        ("'é'.encode('cp1252')", "`encodings.cp1252`"),
        ("zoneinfo.ZoneInfo('Europe/Paris')", "not built into the plugin"),
    ] {
        let late = workspace.run(["call", "evaluate", &json!({ "code": code }).to_string()]);
        late.exits(1).stderr_has(cure).never_says("grant").never_says("refused");
    }
}

#[test]
#[ignore = "needs jco"]
fn the_js_template_builds_and_answers() {
    builds_and_answers("js", "plugin.ts", |source| {
        let ping = r#"tools: [tool({
            name: "ping",
            description: "Posts a note.",
            parameters: { url: { type: "string" }, method: { type: "string", optional: true } },
            run: async ({ url, method = "POST" }) => {
                files().writeFileSync("/tmp/note", env("NOTE") ?? "");
                const body = files().readFileSync("/tmp/note", "utf8");
                return (await fetch(url, { method, body })).text();
            },
        }), "#;
        source.replace("tools: [", ping).replace("import { ", "import { env, ")
    });
}

#[test]
#[ignore = "needs Go"]
fn the_go_template_builds_and_answers() {
    let workspace = Workspace::new().file("notes/a.md", "Grüße").file("salary.md", "9000");
    let created = workspace.run(["plugin", "new", "my-notes", "--lang", "go"]).succeeds();
    build(&workspace).stdout_has("my-notes.wasm: my-notes");
    let (_, suggested) = created.stderr.split_once("in paddock.yaml:\n").unwrap();
    workspace.set_config(suggested);
    workspace.run(["tools", "--json"]).succeeds().stdout_has("`greet NAME`");

    let call =
        |args: &[&str]| workspace.run(["call", "my-notes", &json!({ "args": args }).to_string()]);
    assert_eq!(call(&["greet", "Zoë"]).succeeds().json()["stdout"], "Hello, Zoë!");
    assert_eq!(call(&["read", "notes/a.md"]).succeeds().json()["stdout"], "Grüße");
    call(&["read", "salary.md"]).exits(1).stderr_has(r#"read: ["salary.md"]"#).never_says("9000");
    call(&["read", "notes/b.md"]).exits(1).never_says("refused").never_says("crashed");
    call(&[]).exits(1).stderr_has("greet NAME");
}
