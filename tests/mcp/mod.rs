//! `paddock mcp`, through the official Rust SDK's client and over the bare wire.

mod approvals;
mod cancellation;
pub(crate) mod client;
mod elicitation;
mod reload;
mod tools;
mod wire;

use std::sync::{Mutex, mpsc};
use std::time::Duration;

use serde_json::{Value, json};

use crate::site::Site;
use crate::support::Workspace;

/// Long enough for a busy machine. Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(120);

/// A workspace whose `files` may write to `notes/`, which asks.
fn with_notes() -> Workspace {
    Workspace::new().config("plugins: { files: { write: ['notes/**'] } }").file("notes/a.md", "tea")
}

/// The arguments of `write_file` for `notes/a.md`.
fn note(content: &str) -> Value {
    json!({ "path": "notes/a.md", "content": content })
}

/// A workspace whose probe may reach `site`, with `config` besides.
fn with_site(site: &Site, config: &str) -> Workspace {
    let grant = format!("plugins: {{ probe: {{ http: [{}] }} }}\n", site.grant());
    Workspace::new().config(&(grant + config)).guest("probe")
}

/// Lets every request leave unasked.
const ALLOW_HTTP: &str =
    "rules: [{ action: http, plugin: probe, then: allow, with_private: true }]";

/// A site that answers only once the sender is dropped.
fn slow_site() -> (Site, mpsc::Sender<()>) {
    let (release, released) = mpsc::channel();
    let released = Mutex::new(released);
    let site = Site::with(move |_, _| {
        let _ = released.lock().unwrap().recv();
        Some((200, "done".into()))
    });
    (site, release)
}

async fn until(holds: impl Fn() -> bool) {
    let wait = async {
        while !holds() {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(PATIENCE, wait).await.expect("it never came about");
}
