//! Where a run takes place, as its system prompt tells it.

use paddock_policy::GuestPath;
use serde::{Deserialize, Serialize};

/// The workspace and the grants when a run started. They inform the model and decide nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Surroundings {
    /// The workspace's name.
    pub workspace: String,
    /// One for each plugin that has a grant.
    pub plugins: Vec<Reach>,
    /// The folder that the user is in, unless that is the workspace itself or is hidden.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub folder: Option<GuestPath>,
    /// Each `AGENTS.md` from the workspace down to that folder.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub guidance: Vec<Guidance>,
}

/// An `AGENTS.md`, as it was when the run started.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Guidance {
    /// Where it is.
    pub path: GuestPath,
    /// What it says.
    pub text: String,
}

impl Guidance {
    /// The file at `path`, which says `text`.
    pub fn new(path: GuestPath, text: String) -> Self {
        Self { path, text }
    }
}

/// What the tools of one plugin are granted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Reach {
    /// Their names.
    pub tools: Vec<String>,
    /// Patterns of the paths that they may read.
    pub read: Vec<String>,
    /// Patterns of the paths that they may write.
    pub write: Vec<String>,
    /// The hosts that they may send requests to.
    pub hosts: Vec<String>,
}
