//! What a run knows besides its own steps.

use paddock_policy::GuestPath;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::knowledge::Passage;
use crate::model::{CacheUsage, Usage};

/// What stands for the older rounds of a run or a conversation.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Summary {
    /// What has been done.
    pub done: Vec<String>,
    /// What has yet to be done.
    pub to_do: Vec<String>,
    /// What has been found out.
    pub conclusions: Vec<String>,
    /// What is still in doubt.
    pub uncertain: Vec<String>,
    /// How many rounds of its run it covers: first those of earlier turns, then the steps.
    pub rounds: usize,
}

/// What the index has on a run's task.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reference {
    /// The best passages, best first.
    pub passages: Vec<Passage>,
    /// How many files are indexed.
    pub files: usize,
    /// Folders that hold them, as far as the model may know their names.
    pub folders: Vec<String>,
    /// The files of earlier passages that have been edited or removed since the last search.
    pub edited: Vec<GuestPath>,
}

/// A request that the host made for its own ends, such as a summary.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SideRequest {
    /// The exact body.
    pub body: Value,
    /// The tokens that the request used.
    pub usage: Usage,
    /// How many of them the provider's cache held or took.
    #[serde(default, skip_serializing_if = "CacheUsage::is_empty")]
    pub cache: CacheUsage,
    /// Their price.
    pub cost: Option<f64>,
    /// Why its reply was of no use.
    pub error: Option<String>,
}

/// How a call of the run changed one file. What the model has read of it is then no conflict.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Edit {
    /// The file's fingerprint before and after, as calls record it.
    pub fingerprints: (String, String),
    /// Its version before and after, as passages carry it. Empty if there is no such file.
    pub versions: (String, String),
}
