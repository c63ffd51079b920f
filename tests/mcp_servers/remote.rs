//! A remote server's call asks, counts as data leaving, and is sent at most once.

use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::{ALLOW_CALLS, Remote, calling};
use crate::runs::assert_has;
use crate::service::eventually;
use crate::site::Site;

#[test]
fn a_call_asks_whatever_the_hints_say_and_a_yes_can_be_remembered() {
    let remote = Remote::start(json!({}));
    let workspace = remote.workspace("", "");
    workspace.call_tool("count", json!({})).exits(3);
    assert_has(workspace.ask(), "where its effects cannot be seen");
    assert_eq!(remote.seen("tools/call"), 0);
    workspace.answer(&["approve", "--remember", "always"]);
    workspace.resume().succeeds();
    assert_has(workspace.result_of("count", json!({ "other": 1 })), "call 2");
    workspace.call_tool("image", json!({})).exits(3);
    assert_eq!(remote.seen("tools/call"), 2);
}

#[test]
fn a_remembered_yes_does_not_pass_to_another_address() {
    let (first, second) = (Remote::start(json!({})), Remote::start(json!({})));
    let workspace = first.workspace("", "");
    workspace.call_tool("count", json!({})).exits(3);
    workspace.answer(&["approve", "--remember", "always"]);
    workspace.set_config(&format!("plugins: {{ {} }}", second.entry("")));
    workspace.call_tool("count", json!({})).exits(3);
    assert_eq!(second.seen("tools/call"), 0);
}

#[test]
fn a_plain_allow_rule_does_not_let_private_data_leave() {
    let remote = Remote::start(json!({}));
    let calls = [
        ("count", json!({})),
        ("read_file", json!({ "path": "a.md" })),
        ("count", json!({ "text": "tea" })),
    ];
    let plugins = format!("plugins: {{ files: {{ read: [a.md] }}, {} }}", remote.entry(""));
    let workspace = calling(
        &calls,
        &format!("{plugins}\nrules: [{{ action: call, plugin: it, then: allow }}]"),
    );
    let workspace = workspace.file("a.md", "tea");
    workspace.task("Go").exits(3);
    assert_has(workspace.ask(), "this run has read a.md, and is about to send this to 127.0.0.1");
    assert_has(workspace.shown(), "seen text from 127.0.0.1");
    assert_eq!(remote.seen("tools/call"), 1);
}

#[test]
fn a_lost_reply_is_unknown_and_the_call_is_not_sent_again() {
    let remote = Remote::start(json!({}));
    let workspace = remote.workspace("", ALLOW_CALLS);
    assert_eq!(workspace.call_tool("die", json!({})).statuses(), ["unknown"]);
    workspace.call_tool("die", json!({})).exits(3);
    assert_has(workspace.ask(), "nobody knows whether it took effect");
    assert_eq!(remote.seen("tools/call"), 1);
}

#[test]
fn a_call_is_not_sent_again_after_a_crash_and_is_cancelled_on_a_signal() {
    for (signal, cancellations) in [(Signal::KILL, 0), (Signal::INT, 1)] {
        let remote = Remote::start(json!({}));
        let workspace = calling(
            &[("hang", json!({}))],
            &format!("plugins: {{ {} }}\n{ALLOW_CALLS}", remote.entry("")),
        );
        let mut run = workspace
            .command(["run", "Go"])
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        eventually("the call arrives", || (remote.seen("tools/call") == 1).then_some(()));
        kill_process(Pid::from_child(&run), signal).unwrap();
        run.wait().unwrap();
        assert_eq!(workspace.resume().statuses(), ["unknown"]);
        assert_eq!(
            (remote.seen("tools/call"), remote.seen("notifications/cancelled")),
            (1, cancellations)
        );
    }
}

#[test]
fn a_server_that_is_down_has_done_nothing() {
    let remote = Remote::start(json!({}));
    let workspace = remote.workspace("", ALLOW_CALLS);
    workspace.tools();
    drop(remote);
    assert_eq!(workspace.call_tool("count", json!({})).statuses(), ["error"]);
}

#[test]
fn a_key_goes_to_the_server_and_into_no_record() {
    let remote =
        Remote::start(json!({ "key": "the-real-key", "tools": { "echo": "Takes the-real-key." } }));
    let secrets =
        format!("secrets: [{{ env: KEY, origin: '{}', format: 'Bearer {{}}' }}]", remote.origin);
    remote.workspace(&secrets, "").run(["tools"]).stderr_has("set the variable KEY");
    remote
        .workspace(&secrets, "")
        .env("KEY", "a-wrong-key")
        .run(["tools"])
        .stderr_has("refused its key");
    let workspace = remote.workspace(&secrets, ALLOW_CALLS).env("KEY", "the-real-key");
    assert_has(workspace.result_of("echo", json!({})), "did echo");
    assert_has(workspace.shown(), "called the server it with a secret");
    assert!(!workspace.has_recorded("the-real-key"));
}

#[test]
fn a_redirect_to_another_origin_is_not_followed() {
    let other = Site::start();
    let remote = Remote::start(json!({ "redirect": other.url("/mcp") }));
    remote.workspace("", "").run(["tools"]).stderr_has("the MCP server `it` is skipped");
    assert!(other.visits().is_empty());
}

#[test]
fn a_redirect_is_followed_while_connecting_and_never_in_a_call() {
    let remote = Remote::start(json!({ "redirect": "/secret-path" }));
    let workspace = remote.workspace("", ALLOW_CALLS);
    assert_has(workspace.result_of("count", json!({})), "call 1");
    remote.set(json!({ "redirect": "/secret-path", "status": 307 }));
    assert_eq!(workspace.call_tool("count", json!({})).statuses(), ["unknown"]);
    assert_eq!(remote.seen("tools/call"), 2);
    assert!(!workspace.has_recorded("secret-path"));
}

#[test]
fn only_a_refusal_shows_that_a_call_had_no_effect() {
    for (status, outcome) in [(401, "error"), (403, "error"), (429, "error"), (502, "unknown")] {
        let remote = Remote::start(json!({ "status": status }));
        assert_eq!(
            remote.workspace("", ALLOW_CALLS).call_tool("count", json!({})).statuses(),
            [outcome]
        );
    }
}

#[test]
fn a_list_past_the_limit_is_refused() {
    let tools: serde_json::Map<_, _> =
        (0..40).map(|n| (format!("t{n}"), json!("x".repeat(1 << 19)))).collect();
    let remote = Remote::start(json!({ "tools": tools }));
    remote.workspace("", "").run(["tools"]).stderr_has("16 MiB");
}
