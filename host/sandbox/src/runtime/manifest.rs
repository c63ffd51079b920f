//! What a plugin offers and asks for.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{KIB, LoadError, text};

/// All that is known of a plugin without calling a tool. Its text is the plugin's own: untrusted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Manifest {
    /// Where the tools come from.
    pub kind: Kind,
    /// The plugin's version, or empty.
    pub version: String,
    /// What it is for, or empty.
    pub description: String,
    /// Its tools, with distinct names.
    pub tools: Vec<ToolInfo>,
    /// The access that it says it needs. This grants nothing.
    pub wants: Vec<Want>,
    /// The interfaces that it imports, with their versions.
    pub imports: Vec<String>,
    /// Exported functions that cannot be tools.
    pub skipped: Vec<Skipped>,
}

/// How a file offers its tools.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Kind {
    /// It exports `paddock:plugin/tools`.
    Tools,
    /// Each function that it exports is a tool.
    Functions,
    /// It is a program, which is one tool.
    Command,
    /// It is an MCP server, and no file.
    Mcp,
}

/// One tool.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolInfo {
    /// The plugin's own name for it.
    pub name: String,
    /// What the model is told.
    pub description: String,
    /// The JSON Schema of its arguments: always a JSON object.
    pub input_schema: Value,
    /// Whether it promises to change nothing.
    pub read_only: bool,
}

/// Access that a plugin asks the operator for. Displays as `read notes/**`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Want {
    /// To read paths that match this pattern.
    Read(String),
    /// To write paths that match this pattern.
    Write(String),
    /// To send requests that match this grant.
    Http(String),
    /// A credential for this origin.
    Secret(String),
    /// A setting with this name.
    Env(String),
    /// A private folder.
    State,
    /// To search the index.
    Knowledge,
}

/// An exported function that is not offered.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Skipped {
    /// Its WIT name, after `interface#` where it is in one.
    pub name: String,
    /// Why it cannot be a tool.
    pub reason: String,
}

impl ToolInfo {
    /// A tool that the host describes itself.
    pub fn new(name: String, description: String, input_schema: Value, read_only: bool) -> Self {
        Self { name, description, input_schema, read_only }
    }

    fn check(&self) -> Result<(), LoadError> {
        let label = label(&self.name);
        if self.name.is_empty() {
            return Err(LoadError::Manifest("one of its tools has no name".to_owned()));
        }
        fits(&format!("the name of {label}"), &self.name, Manifest::MAX_NAME)?;
        fits(&format!("the description of {label}"), &self.description, Manifest::MAX_DESCRIPTION)
    }
}

impl Manifest {
    /// The most tools, wants, imports or skipped functions that a plugin may have.
    pub const MAX_ITEMS: usize = 256;
    /// The longest tool name or version, in bytes.
    pub const MAX_NAME: usize = 128;
    /// The longest want or import, in bytes.
    pub const MAX_WANT: usize = KIB;
    /// The longest description, in bytes.
    pub const MAX_DESCRIPTION: usize = 8 * KIB;
    /// The longest schema, in bytes of JSON.
    pub const MAX_SCHEMA: usize = 64 * KIB;
    /// How deep a schema's arrays and objects may nest.
    pub const MAX_SCHEMA_DEPTH: usize = 80;

    /// A manifest with these tools and nothing else, if they are within the limits.
    pub fn with_tools(tools: Vec<ToolInfo>) -> Result<Self, LoadError> {
        let manifest = Self { tools, ..Self::empty(Kind::Tools) };
        manifest.check().map(|()| manifest)
    }

    /// That of an MCP server with these tools. Any that passes a limit or repeats a name is skipped.
    pub fn of_server(tools: impl IntoIterator<Item = ToolInfo>) -> Self {
        let (mut manifest, mut names) = (Self::empty(Kind::Mcp), BTreeSet::new());
        for tool in tools {
            let checked = tool
                .check()
                .and_then(|()| parse_schema(&tool.name, &tool.input_schema.to_string()));
            let reason = match checked {
                Ok(_) if names.insert(tool.name.clone()) => {
                    manifest.tools.push(tool);
                    continue;
                }
                Ok(_) => "an earlier tool has its name".to_owned(),
                Err(error) => error.to_string(),
            };
            manifest
                .skipped
                .push(Skipped { name: text::shorten(&tool.name, Self::MAX_NAME), reason });
        }
        manifest.tools.sort_by(|a, b| a.name.cmp(&b.name));
        manifest
    }

    /// Whether the file is a program, whose one tool is [`COMMAND_TOOL`](super::COMMAND_TOOL).
    pub fn is_command(&self) -> bool {
        self.kind == Kind::Command
    }

    /// The tool with this name.
    pub fn tool(&self, name: &str) -> Option<&ToolInfo> {
        self.tools.iter().find(|tool| tool.name == name)
    }

    pub(super) fn empty(kind: Kind) -> Self {
        Self {
            kind,
            version: String::new(),
            description: String::new(),
            tools: Vec::new(),
            wants: Vec::new(),
            imports: Vec::new(),
            skipped: Vec::new(),
        }
    }

    /// Holds the manifest to the stated limits.
    pub(super) fn check(&self) -> Result<(), LoadError> {
        at_most("the number of its tools", self.tools.len(), Self::MAX_ITEMS)?;
        at_most("the number of its wants", self.wants.len(), Self::MAX_ITEMS)?;
        at_most("the number of its imports", self.imports.len(), Self::MAX_ITEMS)?;
        fits("its version", &self.version, Self::MAX_NAME)?;
        fits("its description", &self.description, Self::MAX_DESCRIPTION)?;
        for want in &self.wants {
            fits("one of its wants", &want.to_string(), Self::MAX_WANT)?;
        }
        for import in &self.imports {
            fits("one of its imports", import, Self::MAX_WANT)?;
        }
        let mut names = BTreeSet::new();
        for tool in &self.tools {
            tool.check()?;
            if !names.insert(&tool.name) {
                return Err(LoadError::Manifest(format!("it lists {} twice", label(&tool.name))));
            }
        }
        Ok(())
    }

    /// [`Self::check`], and all else that holds for the manifest of a file.
    pub(super) fn check_compiled(&self) -> Result<(), LoadError> {
        if self.kind == Kind::Mcp {
            return Err(LoadError::Manifest("it claims to be an MCP server".to_owned()));
        }
        at_most("the number of its other functions", self.skipped.len(), Self::MAX_ITEMS)?;
        for Skipped { name, reason } in &self.skipped {
            fits(
                "a note on one of its functions",
                &format!("{name}{reason}"),
                Self::MAX_DESCRIPTION,
            )?;
        }
        for tool in &self.tools {
            parse_schema(&tool.name, &tool.input_schema.to_string())?;
        }
        self.check()
    }
}

/// Parses the schema that a plugin gave for `tool`, within the stated limits.
pub(super) fn parse_schema(tool: &str, json: &str) -> Result<Value, LoadError> {
    let what = format!("the schema of {}", label(tool));
    fits(&what, json, Manifest::MAX_SCHEMA)?;
    let schema: Value = serde_json::from_str(json)
        .map_err(|error| LoadError::Manifest(format!("{what} is not valid JSON: {error}")))?;
    if !schema.is_object() {
        return Err(LoadError::Manifest(format!("{what} is not a JSON object")));
    }
    at_most(&format!("the nesting of {what}"), depth(&schema), Manifest::MAX_SCHEMA_DEPTH)?;
    Ok(schema)
}

/// The parser's own nesting limit bounds this recursion.
fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

fn label(tool: &str) -> String {
    format!("the tool `{}`", text::shorten(tool, Manifest::MAX_NAME))
}

fn fits(what: &str, text: &str, limit: usize) -> Result<(), LoadError> {
    at_most(&format!("the length in bytes of {what}"), text.len(), limit)
}

pub(super) fn at_most(what: &str, size: usize, limit: usize) -> Result<(), LoadError> {
    if size > limit {
        return Err(LoadError::Manifest(format!("{what} is {size}, and the limit is {limit}")));
    }
    Ok(())
}

impl fmt::Display for Want {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Read(pattern) => write!(f, "read {pattern}"),
            Self::Write(pattern) => write!(f, "write {pattern}"),
            Self::Http(grant) => write!(f, "http {grant}"),
            Self::Secret(origin) => write!(f, "secret {origin}"),
            Self::Env(name) => write!(f, "env {name}"),
            Self::State => f.write_str("state"),
            Self::Knowledge => f.write_str("knowledge"),
        }
    }
}
