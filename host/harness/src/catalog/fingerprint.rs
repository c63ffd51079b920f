//! What workers must agree on before one of them carries on a run that another has queued.

use std::collections::BTreeMap;

use paddock_store::hash_of;
use serde_json::{Value, json};

use super::Catalog;

/// The parts of the config that decide what a run may see and do.
const POLICY: [&str; 10] = [
    "/hide",
    "/public",
    "/mounts",
    "/unlisted_tools",
    "/plugins",
    "/tools",
    "/rules",
    "/validators",
    "/context/rag/sources",
    "/context/require_evidence",
];

impl Catalog {
    /// A hash of the tools on offer, their plugins and the policy. Comments, layout and the order
    /// of keys do not count.
    pub fn fingerprint(&self) -> String {
        let policy = match self.workspace.document.read_data::<Value>() {
            Ok(config) => json!(POLICY.map(|part| config.pointer(part))),
            // A config that has no JSON form must be equal to the letter.
            Err(_) => json!(self.workspace.config_digest()),
        };
        let tools: BTreeMap<_, _> =
            self.tools.iter().map(|tool| (tool.name(), &tool.plugin.digest)).collect();
        hash_of(json!([policy, tools]))
    }
}
