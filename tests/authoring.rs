//! `plugin new` and `plugin build`.
//!
//! The ignored tests need the three toolchains: `cargo test -p paddock authoring -- --ignored`.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::thread::{self, JoinHandle};

use serde_json::{Value, json};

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

/// Answers one request with its request line.
fn echo_server() -> (String, JoinHandle<()>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    let server = thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        let lines = BufReader::new(&stream).lines().map(Result::unwrap);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        write!(stream, "HTTP/1.1 200 OK\r\n\r\n{}", head[0]).unwrap();
    });
    (origin, server)
}

/// Builds the template with one more tool, `ping`, which `edit` adds to its `entry`, and calls
/// each tool within and beyond its grants, under the default limits.
fn builds_and_answers(language: &str, entry: &str, edit: impl Fn(String) -> String) {
    let workspace = with_plugin(language).file("notes/a.md", "Grüße").file("salary.md", "9000");
    let entry = format!("plugins/my-notes/{entry}");
    workspace.write(&entry, edit(workspace.read(&entry)));
    // Toolchains find themselves through the caller's environment.
    let mut build = workspace.command(["plugin", "build"]);
    build.envs(std::env::vars_os().filter(|(name, _)| name != "XDG_CACHE_HOME"));
    Outcome::from(build.output().unwrap()).succeeds().stdout_has("my_notes_greet");

    let (origin, server) = echo_server();
    let grants = json!({ "read": ["notes/**"], "http": [format!("GET {origin}/open")] });
    workspace.set_config(&format!("public: [notes/**]\nplugins: {{ my-notes: {grants} }}"));
    let call = |tool, args: Value| workspace.run(["call", tool, &args.to_string(), "--json"]);
    let answer = |tool, args| call(tool, args).succeeds().json()["final_answer"].clone();

    assert_eq!(answer("my_notes_greet", json!({ "name": "Zoë" })), "Hello, Zoë!");
    assert_eq!(answer("my_notes_read", json!({ "path": "notes/a.md" })), "Grüße");
    let refused = call("my_notes_read", json!({ "path": "salary.md" })).exits(1);
    refused.stderr_has(r#"read: ["salary.md"]"#).never_says("crashed").never_says("\"9000\"");

    call("ping", json!({ "url": format!("{origin}/closed") })).exits(1).never_says("crashed");
    assert_eq!(answer("ping", json!({ "url": format!("{origin}/open") })), "GET /open HTTP/1.1");
    server.join().unwrap();
}

#[test]
#[ignore = "needs Rust's wasm32-wasip2 target"]
fn the_rust_template_builds_and_answers() {
    builds_and_answers("rust", "src/lib.rs", |source| {
        source.replace("tools: [", "tools: [ping, ")
            + "
            /// Fetches a URL.
            #[tool]
            fn ping(url: String) -> paddock_sdk::Result<String> {
                Ok(paddock_sdk::http::get(&url)?.text().into())
            }"
    });
}

#[test]
#[ignore = "needs componentize-py"]
fn the_python_template_builds_and_answers() {
    builds_and_answers("python", "app.py", |source| {
        source
            + r#"
from paddock_http import request

@tool()
def ping(url: str, method: str = "GET", tags: list[str] | None = None) -> str:
    """Fetches a URL."""
    return request(method, url).body.decode()
"#
    });
}

#[test]
#[ignore = "needs jco"]
fn the_js_template_builds_and_answers() {
    builds_and_answers("js", "plugin.ts", |source| {
        let ping = r#"tools: [tool({
            name: "ping",
            description: "Fetches a URL.",
            parameters: { url: { type: "string" }, method: { type: "string", optional: true } },
            run: async ({ url, method }) => (await fetch(url, { method })).text(),
        }), "#;
        source.replace("tools: [", ping)
    });
}
