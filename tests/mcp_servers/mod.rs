//! MCP servers as tools. Most tests use the server in `scripts/`, which does as it is told.

mod adding;
mod front_ends;
mod local;
mod official;
mod pins;
mod remote;
mod sign_in;

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::runs::with_script;
use crate::support::{Workspace, repository};

const PYTHON: &str = "/usr/bin/python3";

/// The path of `name` among the scripts.
fn script(name: &str) -> String {
    let path = repository("tests/mcp_servers/scripts").join(name).canonicalize().unwrap();
    path.display().to_string()
}

/// The entry of the local server `it`, with more keys for `mcp`, and `grants`. It is read from the
/// workspace, since `exec_paths` would make each run private.
fn local_entry(mcp: &str, grants: &str) -> String {
    let read = "read: ['server/**', server.json, 'notes/**']";
    format!("it: {{ mcp: {{ command: [{PYTHON}, server/local.py], {mcp} }}, {read}, {grants} }}")
}

/// A workspace whose model makes `calls` and then answers.
fn calling(calls: &[(&str, Value)], config: &str) -> Workspace {
    let calls = calls.iter().map(|(tool, args)| json!({ "tool": tool, "args": args }));
    with_script(calls.chain([json!("Done.")]).collect(), config)
}

/// A workspace with the local server and these `grants`.
fn with_local(grants: &str, config: &str) -> Workspace {
    Workspace::new()
        .server()
        .config(&format!("plugins: {{ {} }}\n{config}", local_entry("", grants)))
}

impl Workspace {
    /// With the local server's scripts.
    fn server(self) -> Self {
        ["local.py", "tools.py"].iter().fold(self, |workspace, name| {
            workspace.file(&format!("server/{name}"), fs::read(script(name)).unwrap())
        })
    }

    /// What a model would be told of one call.
    #[track_caller]
    fn result_of(&self, tool: &str, args: Value) -> String {
        let outcome = self.call_tool(tool, args);
        assert!(matches!(outcome.code, Some(0 | 1)), "{outcome}");
        self.observations().remove(0)
    }

    /// Whether any of Paddock's own files, but for the tokens, holds `text`.
    fn has_recorded(&self, text: &str) -> bool {
        let mut grep = Command::new("grep");
        grep.args(["-rqF", "--exclude-dir=tokens", "--", text]).arg(self.path(""));
        grep.status().unwrap().code() != Some(1)
    }
}

/// The remote server, which stops when this is dropped.
struct Remote {
    origin: String,
    folder: TempDir,
    process: Child,
}

impl Remote {
    fn start(settings: Value) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut command = Command::new(PYTHON);
        command.args(["-B", &script("remote.py")]).current_dir(&folder);
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let origin =
            BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let remote = Self { origin, folder, process };
        remote.set(settings);
        remote
    }

    fn set(&self, settings: Value) {
        fs::write(self.folder.path().join("server.json"), settings.to_string()).unwrap();
    }

    fn url(&self) -> String {
        format!("{}/mcp", self.origin)
    }

    /// Its entry, as `it`.
    fn entry(&self, more: &str) -> String {
        format!("it: {{ mcp: {{ url: '{}' }}, {more} }}", self.url())
    }

    fn workspace(&self, more: &str, config: &str) -> Workspace {
        Workspace::new().config(&format!("plugins: {{ {} }}\n{config}", self.entry(more)))
    }

    /// How many messages of `method` it has had.
    fn seen(&self, method: &str) -> usize {
        let seen = fs::read_to_string(self.folder.path().join("seen.jsonl")).unwrap_or_default();
        seen.matches(&format!(r#""method": "{method}""#)).count()
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// Lets the remote server's calls leave unasked.
const ALLOW_CALLS: &str = "rules: [{ action: call, plugin: it, then: allow, with_private: true }]";
