//! What a release is made of. Its hash names the release.

use std::collections::BTreeMap;

use anyhow::Result;
use paddock_store::hash_of;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::FORMAT;
use super::instructions::Instructions;
use crate::catalog::{Catalog, Tool};
use crate::config::{ContextConfig, RagConfig};

#[derive(Serialize, Deserialize)]
pub(super) struct Manifest {
    format: u64,
    /// The SHA-256 of each instruction file.
    files: BTreeMap<String, String>,
    /// The config's `context` as it was written, less what is policy.
    context: Map<String, Value>,
    /// Each tool's description and schema.
    tools: BTreeMap<String, Value>,
}

impl Manifest {
    pub(super) fn new(catalog: &Catalog, instructions: &Instructions) -> Result<Self> {
        #[derive(Deserialize)]
        struct Written {
            context: Option<Map<String, Value>>,
        }
        let workspace = &catalog.workspace;
        let written = workspace.document.read_data::<Option<Written>>()?;
        let mut context = written.and_then(|it| it.context).unwrap_or_default();
        context.remove("require_evidence");
        context.insert("rag".to_owned(), json!({ "top_k": workspace.config.context.rag.top_k }));
        Ok(Self { format: FORMAT, files: instructions.digests(), context, tools: tools(catalog) })
    }

    pub(super) fn hash(&self) -> String {
        hash_of(json!(self))
    }

    pub(super) fn lists(&self, instructions: &Instructions) -> bool {
        self.files == instructions.digests()
    }

    /// Its settings. What is indexed, where that text is sent, and whether answers need evidence
    /// are policy, and so stay as they are `today`.
    pub(super) fn context(&self, today: &ContextConfig) -> Result<ContextConfig> {
        let own: ContextConfig = serde_json::from_value(self.context.clone().into())?;
        let rag = RagConfig { top_k: own.rag.top_k, ..today.rag.clone() };
        Ok(ContextConfig { rag, require_evidence: today.require_evidence, ..own })
    }

    /// A phrase for each tool that is not what it was.
    pub(super) fn tool_changes(&self, catalog: &Catalog) -> Vec<String> {
        let today = tools(catalog);
        let altered = self.tools.iter().filter_map(|(name, then)| match today.get(name) {
            Some(now) => (now != then).then(|| format!("`{name}` has changed")),
            None => Some(format!("`{name}` is gone")),
        });
        let added = today.keys().filter(|name| !self.tools.contains_key(*name));
        altered.chain(added.map(|name| format!("`{name}` is new"))).collect()
    }
}

fn tools(catalog: &Catalog) -> BTreeMap<String, Value> {
    let entry = |tool: &Tool| {
        let (description, schema) = (&tool.signature.spec().description, tool.signature.schema());
        (tool.name().to_owned(), json!({ "description": description, "schema": schema }))
    };
    catalog.tools.iter().map(entry).collect()
}
