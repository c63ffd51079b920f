//! `paddock serve`, through real requests to the real binary.

mod access;
mod approvals;
mod client;
mod lifecycle;
mod limits;
mod page;
mod puppet;
mod runs;
mod server;
mod telemetry;
mod webhook;

use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

pub(crate) use self::client::Client;
pub(crate) use self::page::browse;
pub(crate) use self::puppet::{Puppet, held, play};
pub(crate) use self::server::Server;
use crate::runs::with_server;
use crate::support::Workspace;

/// A refund asks, and so does a write.
pub(crate) const SHOP: &str = "\
plugins: { calc: , files: { write: [notes] } }
tools: [{ name: refund_order, requires_human_approval: true }]
loop: { surge_factor: 0 }
";

/// A workspace with [`SHOP`] and `more` as its config, and its model.
fn shop(more: &str) -> (Workspace, Puppet) {
    let model = Puppet::start();
    let workspace = with_server(&model.server, &format!("{SHOP}{more}"));
    (workspace.orders().file("notes/a.md", "old\n"), model)
}

pub(crate) fn refund() -> Value {
    json!({ "tool": "refund_order", "args": { "order_id": "A1001", "amount": 20 } })
}

pub(crate) fn write(path: &str, content: &str) -> Value {
    json!({ "tool": "write_file", "args": { "path": path, "content": content } })
}

/// Tries until there is something. The deadline only keeps a failure from hanging.
#[track_caller]
pub(crate) fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(120);
    loop {
        match look() {
            Some(found) => return found,
            None => assert!(Instant::now() < deadline, "it never happened: {what}"),
        }
        sleep(Duration::from_millis(50));
    }
}

#[track_caller]
pub(crate) fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is no text")).to_owned()
}
