//! The bare protocol, over a socket pair as Node's clients make it.

use std::io::{BufRead, BufReader, Lines, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use super::PATIENCE;
use crate::runs::ops;
use crate::support::Workspace;

/// A server that has been through the handshake.
pub(super) struct Wire {
    pub server: Child,
    input: UnixStream,
    output: Lines<BufReader<UnixStream>>,
}

impl Wire {
    pub(super) fn open(workspace: &Workspace) -> Self {
        let ((input, stdin), (output, stdout)) =
            (UnixStream::pair().unwrap(), UnixStream::pair().unwrap());
        output.set_read_timeout(Some(PATIENCE)).unwrap();
        let mut command = workspace.command(["mcp"]);
        command.stdin(OwnedFd::from(stdin)).stdout(OwnedFd::from(stdout)).stderr(Stdio::null());
        let server = command.spawn().unwrap();
        let mut wire = Self { server, input, output: BufReader::new(output).lines() };
        let hello = json!({
            "protocolVersion": "2025-06-18",
            "capabilities": { "elicitation": {} },
            "clientInfo": { "name": "test", "version": "1" },
        });
        wire.send(json!({ "id": 0, "method": "initialize", "params": hello }));
        assert_eq!(wire.next().unwrap()["result"]["capabilities"]["tools"]["listChanged"], true);
        wire.send(json!({ "method": "notifications/initialized" }));
        wire
    }

    pub(super) fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        writeln!(self.input, "{message}").unwrap();
    }

    pub(super) fn call(&mut self, id: u32, tool: &str, args: Value) {
        let params = json!({ "name": tool, "arguments": args });
        self.send(json!({ "id": id, "method": "tools/call", "params": params }));
    }

    /// The next line of stdout, which must be a message of the protocol.
    pub(super) fn next(&mut self) -> Option<Value> {
        let line = self.output.next()?.unwrap();
        let message: Value = serde_json::from_str(&line).expect(&line);
        assert_eq!(message["jsonrpc"], "2.0");
        Some(message)
    }

    pub(super) fn hang_up(&self) {
        self.input.shutdown(Shutdown::Write).unwrap();
    }
}

impl Drop for Wire {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}

#[test]
fn nothing_but_the_protocol_reaches_stdout() {
    let workspace = Workspace::new().guest("probe").file("plugins/broken.wasm", "not wasm");
    let workspace = workspace.config("observability: { log_level: DEBUG }");
    let mut wire = Wire::open(&workspace);
    let noise = json!([{ "op": "print", "text": "noise\n" }, { "op": "read", "path": "a.md" }]);
    wire.call(1, "run", ops(noise));
    assert_eq!(wire.next().unwrap()["result"]["isError"], false);
    wire.hang_up();
    assert_eq!(wire.next(), None);
    assert!(wire.server.wait().unwrap().success());
}

#[test]
fn lines_that_are_no_messages_do_not_end_the_session() {
    let workspace = Workspace::new().guest("probe").config("");
    let mut wire = Wire::open(&workspace);
    wire.input.write_all(b"\r\nnot json\n\xff\xfe\n{}\n").unwrap();
    writeln!(wire.input, "{}", "[".repeat(100_000)).unwrap();
    wire.call(1, "echo", json!({ "text": "x".repeat(16 << 20) }));
    wire.call(2, "echo", json!({ "text": "still here" }));
    let answered = std::iter::from_fn(|| wire.next()).find(|it| it["error"].is_null()).unwrap();
    assert_eq!(answered["result"]["content"][0]["text"], "still here");
}

#[test]
fn a_server_whose_config_is_broken_does_not_start() {
    let ended = Workspace::new().config("plugin: {}").run(["mcp"]).exits(2).stderr_has("plugins");
    assert_eq!(ended.stdout, "");
    assert_eq!(Workspace::new().config("").run(["mcp"]).succeeds().stdout, "");
}

#[test]
fn quoted_arguments_make_the_same_call_as_plain_ones() {
    let config = "tools: [{ name: refund_order, requires_human_approval: true }]";
    let workspace = Workspace::new().orders().config(config);
    let mut wire = Wire::open(&workspace);
    let mut refund = |id, args| {
        wire.call(id, "refund_order", args);
        let mut message = wire.next().unwrap();
        if message["method"] == "elicitation/create" {
            wire.send(json!({ "id": message["id"], "result": { "action": "cancel" } }));
            message = wire.next().unwrap();
        }
        message["result"].take()
    };
    let quoted = json!({ "order_id": "A1001", "amount": "20" });
    let plain = json!({ "order_id": "A1001", "amount": 20 });
    assert_eq!(refund(1, quoted.to_string().into()), refund(2, quoted));
    assert_eq!(workspace.ask()["args"], plain);
    workspace.answer(&["approve"]);
    assert_eq!(refund(3, plain)["isError"], false);
}
