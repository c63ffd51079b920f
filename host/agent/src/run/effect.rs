//! The stored forms of a call's start and of its effects.

use std::fmt;

use paddock_policy::Change;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

/// What exactly runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Beginning {
    /// The plugin's name.
    pub plugin: String,
    /// The plugin's SHA-256.
    pub digest: String,
    /// Feeds the guest's random bytes. A restart keeps it, and with it the record of what was
    /// sent; a retry takes a new one and starts clean.
    pub seed: String,
    /// Whether the tool is held to reading.
    pub read_only: bool,
}

/// A request that left.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sending {
    /// How many requests the call had made before it.
    pub ordinal: u32,
    /// The HTTP method.
    pub method: String,
    /// The whole URL.
    pub url: Url,
    /// A hash of all of it, by which a restart is known to repeat it.
    pub digest: String,
    /// Whether the server may act on it.
    pub effect: bool,
}

impl fmt::Display for Sending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.method, self.url)
    }
}

/// What became of a request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Received {
    /// The server answered.
    Reply {
        /// The status code.
        status: u16,
        /// The blob that holds the whole reply.
        blob: String,
    },
    /// It failed.
    Failure {
        /// The sandbox's own account.
        error: Value,
        /// Whether the request may have arrived.
        left: bool,
    },
}

/// The result of a call whose changes have yet to land.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Staged {
    /// What the model is told if they do.
    pub output: String,
    /// The paths that they touch.
    pub changes: Vec<Change>,
    /// The blob that holds the contents, before and after.
    pub blob: String,
}

/// A person's word on an unknown effect.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Settlement {
    /// Whether it took place.
    pub happened: bool,
    /// Who said so.
    pub by: String,
    /// What they added.
    pub note: Option<String>,
}
