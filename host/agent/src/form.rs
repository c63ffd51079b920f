//! A question that an MCP server puts to a person during a call.

use serde_json::{Map, Value};

use crate::tool::{Mismatch, Signature};

/// Its message and schema are the server's own words, so escape them for the place where they are shown.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Form {
    /// The server's name in the config.
    pub server: String,
    /// What it asks.
    pub message: String,
    /// The JSON Schema of the answer, which is a flat object.
    pub schema: Value,
}

/// A person's answer to a [`Form`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FormAnswer {
    /// The fields that were filled in. The others get their defaults.
    Filled(Map<String, Value>),
    /// No.
    Declined,
}

impl Form {
    /// The question of `server`.
    pub fn new(server: String, message: String, schema: Value) -> Self {
        Self { server, message, schema }
    }

    /// The name and schema of each field.
    pub fn fields(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.schema["properties"].as_object().into_iter().flatten()
    }

    /// `values` with the defaults, as the server is to get them, or else how they miss the schema.
    pub fn complete(&self, mut values: Map<String, Value>) -> Result<Value, String> {
        for (name, field) in self.fields() {
            if let Some(default) = field.get("default") {
                values.entry(name).or_insert_with(|| default.clone());
            }
        }
        let signature = Signature::new("form", "", self.schema.clone()).map_err(|it| it.problem)?;
        signature.check(&values.into()).map_err(|mismatches| {
            let line = |it: &Mismatch| format!("`{}` must be {}", it.field, it.expected);
            mismatches.iter().map(line).collect::<Vec<_>>().join("; ")
        })
    }
}
