//! A server's tools, and its questions, wherever a plugin's tools work.

use rmcp::model::ElicitationAction;
use serde_json::json;

use super::{ALLOW_CALLS, Remote, calling, local_entry, with_local};
use crate::mcp::client::{Client, Generation};
use crate::runs::assert_has;
use crate::service::Server;
use crate::support::Workspace;

#[test]
fn a_question_reaches_the_terminal_with_the_servers_name() {
    let workspace = with_local("", "");
    let mut terminal = workspace.terminal(["call", "ask", "{}"]);
    terminal.exp_string("The MCP server `it` asks").unwrap();
    assert!(!terminal.exp_string("[n] no: ").unwrap().contains("\x1b[2J"));
    for (line, next) in [
        ("y", "city: "),
        ("", "(default 2): "),
        ("", "does not fit"),
        ("y", "city: "),
        ("Oslo", "(default 2): "),
    ] {
        terminal.send_line(line).unwrap();
        terminal.exp_string(next).unwrap();
    }
    terminal.send_line("").unwrap();
    assert_has(terminal.exp_eof().unwrap(), r#""content": {"city": "Oslo", "nights": 2}"#);
}

#[test]
fn a_question_that_nobody_answers_is_in_the_result() {
    let remote = Remote::start(json!({}));
    for workspace in [with_local("", ""), remote.workspace("", ALLOW_CALLS)] {
        let told = workspace.result_of("ask", json!({}));
        assert_has(&told, r#""action": "cancel""#);
        assert_has(&told, "the server `it` asked \"Where to?");
    }
}

#[tokio::test]
async fn paddock_mcp_guards_a_server_for_any_client() {
    let workspace = with_local("write: ['out/**']", "").file("out/b.md", "").file("other.md", "no");
    let client =
        Client::start(&workspace, Generation::Handshake, Some(ElicitationAction::Decline)).await;
    assert_has(client.call("read", json!({ "path": "other.md" })).await.error(), "No such file");
    assert!(!client.call("write", json!({ "path": "out/a.md", "text": "tea" })).await.is_ok());
    assert_has(client.call("ask", json!({})).await.output(), r#""action": "decline""#);
    assert_has(&client.shown()[0], "+tea");
    assert_has(&client.shown()[1], "The MCP server `it` asks");
    assert!(!workspace.has("out/a.md"));
}

#[test]
fn the_shell_calls_a_servers_tools() {
    let config =
        format!("plugins: {{ shell: {{ calls: [it_read] }}, {} }}", local_entry("", "prefix: it"));
    let workspace = Workspace::new().server().config(&config).file("notes/a.md", "tea");
    let command = r#"it_read '{"path": "notes/a.md"}' | tr a-z A-Z"#;
    assert_has(workspace.result_of("run_shell", json!({ "command": command })), "TEA");
}

#[test]
fn a_remote_call_is_approved_through_the_api() {
    let remote = Remote::start(json!({}));
    let workspace =
        calling(&[("count", json!({}))], &format!("plugins: {{ {} }}", remote.entry("")));
    let server = Server::start(&workspace);
    let (run, ask) = server.runner.start_asking("Count");
    assert_eq!(remote.seen("tools/call"), 0);
    server.approver.approve(&ask).is(200);
    server.runner.until(&run, "finished");
    assert_eq!(remote.seen("tools/call"), 1);
}

#[test]
fn an_eval_runs_a_local_server_on_its_copy_and_sends_no_remote_call() {
    let remote = Remote::start(json!({}));
    let far = remote.entry("prefix: far").replacen("it:", "far:", 1);
    let rules = "rules: [{ action: write, then: allow }, { action: call, then: allow, with_private: true }]";
    let config = format!("plugins: {{ {}, {far} }}\n{rules}", local_entry("", "write: ['out/**']"));
    let write = json!({ "tool": "write", "args": { "path": "out/a.md", "text": "tea" } });
    let replies = json!([write, { "tool": "far_count", "args": {} }, "Done."]);
    let expect = json!({ "files": { "out/a.md": { "contains": ["tea"] } } });
    let suite =
        json!({ "cases": [{ "name": "a", "task": "Go", "replies": replies, "expect": expect }] });
    let workspace =
        calling(&[], &config).server().file("out/b.md", "").file("suite.yaml", suite.to_string());
    workspace.run(["eval", "suite.yaml"]).succeeds();
    assert!(!workspace.has("out/a.md"));
    assert_eq!(remote.seen("tools/call"), 0);
}
