//! What a model is told of a tool.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A tool as it is described to a model.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolSpec {
    /// Matches `[A-Za-z0-9_-]{1,64}`.
    pub name: String,
    /// What it does and when to use it.
    pub description: String,
    /// A JSON Schema that every provider accepts.
    pub input_schema: Value,
}
