//! The catalog as a client sees it.

use paddock_harness::catalog::Catalog;
use paddock_policy::Grants;
use rmcp::model::{Tool, ToolAnnotations};
use tokio::sync::watch;

use crate::live::{Live, State};

/// The changes to a workspace that a client can see.
pub(super) struct Changes {
    states: watch::Receiver<State>,
    known: Vec<Tool>,
}

impl Changes {
    pub(super) fn of(live: &Live) -> Self {
        let mut states = live.changes();
        let known = of(states.borrow_and_update().harness.catalog());
        Self { states, known }
    }

    /// Waits until the list differs.
    pub(super) async fn next(&mut self) -> Option<()> {
        loop {
            self.states.changed().await.ok()?;
            let tools = of(self.states.borrow_and_update().harness.catalog());
            if tools != self.known {
                self.known = tools;
                return Some(());
            }
        }
    }
}

pub(super) fn of(catalog: &Catalog) -> Vec<Tool> {
    let list = |tool: &paddock_harness::catalog::Tool| {
        let spec = tool.signature.spec();
        let schema = spec.input_schema.as_object().cloned().unwrap_or_default();
        let grants = catalog.policy.grants(&tool.plugin.name);
        Tool::new(spec.name.clone(), spec.description.clone(), schema)
            .annotate(annotations(tool.read_only, grants))
    };
    catalog.tools.iter().map(list).collect()
}

/// A client may skip its own prompt on a hint, so each is one that the gate enforces.
fn annotations(read_only: bool, grants: &Grants) -> ToolAnnotations {
    // The tools that it calls may do anything.
    let online = !grants.http.is_empty() || !grants.calls.is_empty() || grants.remote.is_some();
    let may_change = !read_only && (online || grants.state || !grants.write.is_empty());
    ToolAnnotations::new()
        .read_only(read_only)
        .destructive(may_change)
        .idempotent(!may_change)
        .open_world(online)
}
