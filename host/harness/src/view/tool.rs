//! A tool in a list.

use std::fmt;

use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use crate::catalog::{Catalog, Tool};
use crate::text::{inert_block, inert_line};

/// Its `Display` is inert.
#[derive(Serialize, ToSchema)]
#[schema(as = Tool)]
pub struct ToolLine<'a> {
    name: &'a str,
    plugin: &'a str,
    description: &'a str,
    #[schema(value_type = Object)]
    input_schema: &'a Value,
    read_only: bool,
    requires_human_approval: bool,
}

impl<'a> ToolLine<'a> {
    pub fn new(tool: &'a Tool, catalog: &Catalog) -> Self {
        Self {
            name: tool.name(),
            plugin: &tool.plugin.name,
            description: &tool.signature.spec().description,
            input_schema: tool.signature.schema(),
            read_only: tool.read_only,
            requires_human_approval: catalog.policy.approval_tools.contains(tool.name()),
        }
    }
}

impl fmt::Display for ToolLine<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut traits = vec![self.plugin];
        traits.extend(self.read_only.then_some("read-only"));
        traits.extend(self.requires_human_approval.then_some("asks first"));
        let heading =
            format!("{}  [{}]", synopsis(self.name, self.input_schema), traits.join(", "));
        write!(f, "{}\n{}", inert_line(&heading), inert_block(self.description, 4))
    }
}

/// A tool as a function, such as `read_file(path: string, limit?: integer)`. It is not inert.
pub(super) fn synopsis(name: &str, schema: &Value) -> String {
    let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
    let parameter = |(name, schema): (&String, &Value)| {
        let optional = if required.iter().any(|field| field == name) { "" } else { "?" };
        match schema["type"].as_str() {
            Some(kind) => format!("{name}{optional}: {kind}"),
            None => format!("{name}{optional}"),
        }
    };
    let parameters = schema["properties"].as_object().into_iter().flatten().map(parameter);
    format!("{name}({})", parameters.collect::<Vec<_>>().join(", "))
}
