//! Where a run takes place, as its system prompt tells it.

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
