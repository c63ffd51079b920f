//! The `mcpServers` file of Claude, Cursor and VS Code.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use crate::disk;
use crate::error::usage;
use crate::text::without_bom;

/// Claude Code keeps its history in the same file.
const MAX_BYTES: u64 = 16 << 20;
/// The most lists and objects in a file with comments. Its parser recurses with no limit of its own.
const MAX_BRACKETS: usize = 500;

/// One server as its file, or the command line, gives it. Its values may be keys.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Listed {
    /// What it is called there.
    #[serde(skip)]
    pub name: String,
    pub(super) command: Option<String>,
    pub(super) args: Vec<String>,
    pub(super) env: BTreeMap<String, Value>,
    #[serde(alias = "serverUrl", alias = "httpUrl")]
    pub(super) url: Option<String>,
    pub(super) headers: BTreeMap<String, String>,
    #[serde(rename = "type")]
    pub(super) transport: Option<String>,
    pub(super) disabled: bool,
    /// Settings that have no counterpart, or that Paddock decides for itself.
    #[serde(flatten)]
    pub(super) others: BTreeMap<String, Value>,
    #[serde(skip)]
    pub(super) is_malformed: bool,
}

impl Listed {
    /// The remote server at `url`.
    pub fn at(name: &str, url: &str) -> Self {
        Self { name: name.to_owned(), url: Some(url.to_owned()), ..Self::default() }
    }

    /// The local server that `argv` starts.
    pub fn started_by(name: &str, argv: &[String]) -> Self {
        let (command, args) = (argv.first().cloned(), argv.iter().skip(1).cloned().collect());
        Self { name: name.to_owned(), command, args, ..Self::default() }
    }
}

/// The servers in the file at `path`, which may have comments and trailing commas.
pub fn read_servers(path: &Path) -> Result<Vec<Listed>> {
    let refuse = |why: String| usage(format!("cannot import {}: {why}", path.display()));
    let text = disk::read_text(path, MAX_BYTES).map_err(|cause| refuse(cause.to_string()))?;
    let file = parse(without_bom(&text)).map_err(refuse)?;
    let sections = ["/mcpServers", "/servers", "/mcp/servers"];
    let servers =
        sections.iter().filter_map(|section| file.pointer(section)?.as_object()).flatten();
    let read = |(name, entry): (&String, &Value)| {
        // The parser's message could quote a key.
        let malformed = |_| Listed { is_malformed: true, ..Listed::default() };
        Listed { name: name.clone(), ..Listed::deserialize(entry).unwrap_or_else(malformed) }
    };
    let servers: Vec<_> = servers.map(read).collect();
    if servers.is_empty() {
        return Err(refuse("it lists nothing under `mcpServers` or `servers`".to_owned()));
    }
    Ok(servers)
}

fn parse(text: &str) -> Result<Value, String> {
    serde_json::from_str(text).or_else(|_| {
        if text.matches(['[', '{']).count() > MAX_BRACKETS {
            return Err("it is not plain JSON, and too large to read otherwise; copy its servers to a file of their own".to_owned());
        }
        json5::from_str(text).map_err(|error| {
            let line = error.position().map(|at| format!(" at line {}", at.line + 1));
            format!("it is not valid JSON{}", line.unwrap_or_default())
        })
    })
}
