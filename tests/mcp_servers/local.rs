//! A local server is confined to its grants, and fails alone.

use serde_json::json;

use super::{calling, local_entry, script, with_local};
use crate::runs::assert_has;
use crate::site::Site;
use crate::support::Workspace;

#[test]
fn it_reads_what_is_granted_and_nothing_else() {
    let rule = "rules: [{ action: read, when: \"path == 'notes/b.md'\", then: deny }]";
    let workspace = with_local("", rule).file("notes/a.md", "tea").file("notes/b.md", "no");
    let workspace =
        workspace.file("notes/.env", "no").file("other.md", "no").file("../beside", "no");
    assert_has(workspace.result_of("read", json!({ "path": workspace.path("notes/a.md") })), "tea");
    for path in
        ["notes/b.md", "notes/.env", "other.md", "../beside", "paddock.yaml", "paddock.lock"]
    {
        assert_has(workspace.result_of("read", json!({ "path": path })), "No such file");
    }
}

#[test]
fn a_write_waits_as_a_diff_and_can_be_undone() {
    let workspace = with_local("write: ['out/**']", "").file("out/a.md", "old\n");
    workspace.call_tool("write", json!({ "path": "out/a.md", "text": "new\n" })).exits(3);
    assert_has(workspace.ask(), "-old\\n+new");
    assert_eq!(workspace.read("out/a.md"), "old\n");
    workspace.answer(&["approve"]);
    workspace.resume().succeeds();
    assert_eq!(workspace.read("out/a.md"), "new\n");
    workspace.run(["runs", "undo", "last"]).succeeds();
    assert_eq!(workspace.read("out/a.md"), "old\n");
}

#[test]
fn a_write_outside_the_grant_never_lands() {
    let workspace =
        with_local("", "rules: [{ action: write, then: allow }]").file("notes/a.md", "old");
    assert_has(
        workspace.result_of("write", json!({ "path": "notes/a.md", "text": "new" })),
        "notes/a.md",
    );
    assert_eq!(workspace.read("notes/a.md"), "old");
}

#[test]
fn a_later_call_sees_the_changes_that_are_held_for_review() {
    let calls = [
        ("write", json!({ "path": "out/a.md", "text": "tea" })),
        ("read", json!({ "path": "out/a.md" })),
    ];
    let config = format!(
        "approvals: {{ review: end }}\nplugins: {{ {} }}",
        local_entry("", "write: ['out/**']")
    );
    let workspace = calling(&calls, &config).server().file("out/b.md", "");
    workspace.task("Go").exits(3);
    assert_has(&workspace.observations()[1], "tea");
    assert!(!workspace.has("out/a.md"));
}

#[test]
fn requests_pass_the_gate_and_get_the_real_key_there() {
    let (site, other) = (Site::start(), Site::start());
    let secrets =
        format!("secrets: [{{ env: KEY, origin: '{}', format: 'Bearer {{}}' }}]", site.url(""));
    let grants = format!("http: [{}], {secrets}", site.grant());
    let workspace = with_local(&grants, "public: ['**']")
        .env("KEY", "the-real-key")
        .env("OTHER", "not-granted");
    let env = workspace.result_of("env", json!({}));
    assert!(env.contains("paddock-secret-placeholder") && !env.contains("not-granted"), "{env}");

    assert_has(workspace.result_of("get", json!({ "url": site.url("/a") })), "ok");
    assert_eq!(site.visits()[0].header("authorization"), Some("Bearer the-real-key"));
    assert_has(workspace.result_of("get", json!({ "url": other.url("/a") })), "403");
    workspace.call_tool("post", json!({ "url": site.url("/b") })).exits(3);
    assert_eq!(site.lines(), ["GET /a"]);
    workspace.answer(&["approve"]);
    workspace.resume().succeeds();
    assert_eq!(
        (site.lines(), other.lines()),
        (vec!["GET /a".to_owned(), "POST /b".to_owned()], vec![])
    );
    assert!(!workspace.has_recorded("the-real-key"));
}

#[test]
fn what_it_could_read_makes_its_requests_ask() {
    let site = Site::start();
    let http = format!("http: [{}]", site.grant());
    let host_folder = format!("{http}, exec_paths: ['{}']", script(""));
    for workspace in [with_local(&http, ""), with_local(&host_folder, "public: ['**']")] {
        workspace.call_tool("get", json!({ "url": site.url("/a") })).exits(3);
        assert_has(workspace.ask(), "could read");
    }
    assert!(site.visits().is_empty());
}

#[test]
fn each_call_has_a_fresh_process_unless_it_is_kept_for_the_run() {
    let calls = [1, 2, 3].map(|n| ("count", json!({ "n": n })));
    for (mcp, counts) in [("", [1, 1, 1]), ("keep: true", [1, 2, 3])] {
        let workspace =
            calling(&calls, &format!("plugins: {{ {} }}", local_entry(mcp, ""))).server();
        for _ in 0..2 {
            workspace.task("Count").succeeds();
            workspace
                .observations()
                .iter()
                .zip(counts)
                .for_each(|(told, n)| assert_has(told, &format!("call {n}")));
        }
    }
}

#[test]
fn a_kept_server_that_had_to_start_again_says_so() {
    let calls = [("count", json!({})), ("die", json!({})), ("count", json!({}))];
    let workspace =
        calling(&calls, &format!("plugins: {{ {} }}", local_entry("keep: true", ""))).server();
    workspace.task("Count").succeeds();
    let told = workspace.observations();
    assert!(!told[0].contains("forgotten") && told[2].contains("forgotten"), "{told:?}");
}

#[test]
fn a_server_that_fails_fails_its_own_call_with_the_end_of_its_stderr() {
    let faults = [
        ("die", "exited with status 3"),
        ("junk", "no MCP message: Server started!"),
        ("flood", "limits.body_mb"),
        ("hang", "timeout_seconds"),
    ];
    let mut calls: Vec<_> = faults.iter().map(|(tool, _)| (*tool, json!({}))).collect();
    calls.push(("count", json!({})));
    let config = format!(
        "tools: [{{ name: hang, timeout_seconds: 5 }}]\nplugins: {{ {} }}",
        local_entry("", "")
    );
    let workspace = calling(&calls, &config).server();
    assert_eq!(
        workspace.task("Go").succeeds().statuses(),
        ["error", "error", "error", "error", "ok"]
    );
    for ((tool, cause), told) in faults.iter().zip(workspace.observations()) {
        assert_has(&told, cause);
        assert_has(&told, &format!("now in {tool}"));
    }
}

#[test]
fn a_server_that_cannot_start_is_skipped_with_its_stderr() {
    let workspace = Workspace::new().server().file("server.json", r#"{ "broken": true }"#);
    workspace.set_config(&format!("plugins: {{ calc: , {} }}", local_entry("", "")));
    let called = workspace.call_tool("calculate", json!({ "expression": "6*7" })).succeeds();
    called.stderr_has("the MCP server `it` is skipped").stderr_has("the server is broken");
}

#[test]
fn an_image_is_named_progress_is_shown_and_the_model_is_not_lent() {
    let workspace = with_local("", "");
    assert_has(
        workspace.result_of("image", json!({})),
        "[an image that cannot be shown: image/png, 3 bytes]\n{\"width\":1}",
    );
    workspace.run(["call", "progress", "{}"]).succeeds().stderr_has("progress: 1 of 2, halfway");
    assert_has(workspace.result_of("sample", json!({})), "-32601");
}

#[test]
fn settings_that_could_have_no_effect_are_refused() {
    for (entry, cure) in [
        ("it: { mcp: {} }", "either a `command` or a `url`"),
        ("it: { mcp: { command: [a], url: 'https://a.example' } }", "either"),
        ("it: { mcp: { command: [a] }, exec: [sh] }", "`exec` is not for MCP servers"),
        ("it: { mcp: { command: [a], oauth: { scopes: [a] } } }", "is for a `url`"),
        ("it: { mcp: { url: 'http://a.example' } }", "https://"),
        ("it: { mcp: { url: 'https://me:x@a.example' } }", "no password"),
        ("it: { mcp: { url: 'https://a.example' }, read: ['**'] }", "not for a remote server"),
        ("it: { mcp: { url: 'https://a.example' }, trusted: true }", "not for a remote server"),
        (
            "it: { mcp: { url: 'https://a.example' }, secrets: [{ env: A, origin: 'https://b.example' }] }",
            "origin of its `url`",
        ),
        ("files: { mcp: { command: [a] } }", "reserved"),
    ] {
        Workspace::new()
            .config(&format!("plugins: {{ {entry} }}"))
            .run(["tools"])
            .exits(2)
            .stderr_has(cure);
    }
}

#[test]
fn a_kept_server_can_delete_its_own_file_and_a_failed_calls_writes_never_land() {
    let write = |path: &str, text: Option<&str>, fail: bool| {
        ("write", json!({ "path": path, "text": text, "fail": fail }))
    };
    let calls = [
        write("out/a.md", Some("tea"), false),
        write("out/a.md", None, false),
        write("out/half.md", Some("te"), true),
        ("count", json!({})),
    ];
    let entry = local_entry("keep: true", "write: ['out/**']");
    let config = format!("rules: [{{ action: write, then: allow }}]\nplugins: {{ {entry} }}");
    let workspace = calling(&calls, &config).server().file("out/b.md", "");
    assert_eq!(workspace.task("Go").succeeds().statuses(), ["ok", "ok", "error", "ok"]);
    assert!(!workspace.observations()[..3].concat().contains("forgotten"));
    assert!(!workspace.has("out/a.md") && !workspace.has("out/half.md"));
}

#[test]
fn a_flood_of_requests_ends_the_call() {
    let workspace = with_local("", "");
    assert_has(workspace.result_of("flood", json!({ "pings": 1000 })), "did flood");
    assert_has(workspace.result_of("flood", json!({ "pings": 1001 })), "the server failed");
}
