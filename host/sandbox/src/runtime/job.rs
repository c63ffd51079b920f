//! What goes into an instance, and what comes of it. Neither holds a grant or a secret.

use serde::{Deserialize, Serialize};

use super::bindings::exports::paddock::plugin::tools::{Tool, Want};
use super::bounded;
use crate::Limits;

/// What an instance finds as it starts.
#[derive(Serialize, Deserialize)]
pub(super) struct Setup {
    pub limits: Limits,
    pub seed: [u8; 32],
    pub env: Vec<(String, String)>,
    pub input: Input,
    /// Whether it gets a preopened folder.
    pub has_files: bool,
}

/// A program's arguments and standard input. Other kinds of plugin have neither.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Input {
    pub args: Vec<String>,
    #[serde(with = "serde_bytes")]
    pub stdin: Vec<u8>,
}

/// The one thing that an instance does.
#[derive(Serialize, Deserialize)]
pub(super) enum Task {
    /// Runs a tool. Its arguments are JSON.
    Call {
        tool: String,
        arguments: String,
    },
    Describe,
    /// Runs the extractor's `text` on a document.
    Extract(#[serde(with = "serde_bytes")] Vec<u8>),
}

/// A tool's output, or its own error.
pub(super) type Answer = Result<String, String>;

/// How an instance has ended.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Ended {
    pub result: Result<Returned, Crash>,
    /// Whether it was ever refused memory, which is then the likely cause of any failure.
    pub was_refused_memory: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Returned {
    Answer(Answer),
    /// A program's exit status.
    Status(i32),
    Description(Description),
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Crash {
    /// The guest trapped, exited or broke a rule of the sandbox.
    Trap(String),
    /// An argument does not fit the function's WIT type.
    Arguments(String),
}

/// What a plugin's `describe` says, unchecked.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Description {
    pub version: String,
    pub description: String,
    #[serde(deserialize_with = "bounded::list")]
    pub tools: Vec<Tool>,
    #[serde(deserialize_with = "bounded::list")]
    pub wants: Vec<Want>,
}
