//! Which of a server's tools differed from the lock when it last listed them.
//!
//! No guard rests on this note, since each call checks its own tool. It lets later commands
//! withhold a tool, and tell the user, without starting the server.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use paddock_sandbox::runtime::Manifest;
use serde::{Deserialize, Serialize};

use crate::config::PluginConfig;
use crate::disk::{self, Stamp};
use crate::workspace::Workspace;

/// The version is in the name, so that a newer format is left alone.
const FOLDER: &str = "mcp-changes-1";
const MAX_BYTES: u64 = 1 << 20;

/// The note about one server.
pub(crate) struct Changes {
    path: PathBuf,
    digest: String,
}

#[derive(Serialize, Deserialize)]
struct Note {
    /// That of the pin which they differ from.
    digest: String,
    tools: BTreeSet<String>,
}

impl Changes {
    /// Those of the server `name` since it was pinned with `digest`.
    pub(crate) fn of(workspace: &Workspace, name: &str, digest: &str) -> Self {
        Self { path: workspace.state_path().join(FOLDER).join(name), digest: digest.to_owned() }
    }

    /// Changes whenever the note of any server does.
    pub(crate) fn stamp(workspace: &Workspace) -> Option<Stamp> {
        Stamp::of(&workspace.state_path().join(FOLDER))
    }

    /// The tools that `entry` picks and that are changed, new or gone in `listed`.
    pub(crate) fn between(
        pinned: &Manifest,
        listed: &Manifest,
        entry: &PluginConfig,
    ) -> BTreeSet<String> {
        if pinned.tools == listed.tools {
            return BTreeSet::new();
        }
        let names = pinned.tools.iter().chain(&listed.tools).map(|tool| &tool.name);
        names.filter(|it| entry.picks(it) && pinned.tool(it) != listed.tool(it)).cloned().collect()
    }

    pub(crate) fn read(&self) -> BTreeSet<String> {
        let text = disk::read_text(&self.path, MAX_BYTES).unwrap_or_default();
        let note = serde_json::from_str::<Note>(&text).ok();
        note.filter(|note| note.digest == self.digest).map(|note| note.tools).unwrap_or_default()
    }

    /// Notes `tools`, and says whether that is news.
    pub(crate) fn write(&self, tools: &BTreeSet<String>) -> bool {
        if self.read() == *tools {
            return false;
        }
        let note = Note { digest: self.digest.clone(), tools: tools.clone() };
        if let (Some(folder), Ok(json)) = (self.path.parent(), serde_json::to_vec(&note)) {
            let _ = fs::create_dir_all(folder).and_then(|()| disk::replace(&self.path, &json));
        }
        true
    }
}
