//! Anthropic binds a thinking block to the system prompt, the tools and every block before it, and
//! refuses a request in which any of them has changed. A hash of those tells which blocks still hold.

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::model::json::{fields, items, string};

/// The hash of a request so far. Cache marks are no part of it.
#[derive(Clone)]
pub(super) struct Prefix(Sha256);

impl Prefix {
    /// `system` is a text or a list of text blocks.
    pub(super) fn new(system: &Value, tools: &Value) -> Self {
        let mut prefix = Self(Sha256::new());
        prefix.0.update(system.as_str().unwrap_or(string(&system[0]["text"])));
        items(tools).iter().for_each(|tool| prefix.add("tool", tool));
        prefix
    }

    pub(super) fn add(&mut self, role: &str, block: &Value) {
        self.0.update(format!("\0{role}"));
        for (key, value) in fields(block).filter(|(key, _)| *key != "cache_control") {
            self.0.update(format!("\0{key}\0{value}"));
        }
    }

    pub(super) fn hash(&self) -> String {
        hex::encode(&self.0.clone().finalize()[..16])
    }
}

/// What the thinking in the reply to `body` is bound to.
pub(in crate::model) fn binding(body: &Value) -> String {
    let mut prefix = Prefix::new(&body["system"], &body["tools"]);
    for message in items(&body["messages"]) {
        let role = string(&message["role"]);
        items(&message["content"]).iter().for_each(|block| prefix.add(role, block));
    }
    prefix.hash()
}
