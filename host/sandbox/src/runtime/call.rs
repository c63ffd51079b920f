//! One call, and how it ends.

use std::sync::Arc;
use std::time::Duration;

use paddock_policy::GuestPath;
use serde_json::Value;

use super::Clock;
use super::extract::Extract;
use crate::exec::Programs;
use crate::files::{ChangeSet, Held, Tree};
use crate::net::Secret;
use crate::{Guard, Limits};

/// A tool, its arguments, and everything that the guest may reach.
#[non_exhaustive]
pub struct Call {
    /// The plugin's own name for the tool.
    pub tool: String,
    /// A JSON object that matches the tool's schema.
    pub arguments: Value,
    /// Judges each access.
    pub guard: Arc<dyn Guard>,
    /// Keeps the deadline and tells the guest the time. One clock serves one call.
    pub clock: Clock,
    /// The source of all the guest's random bytes.
    pub seed: [u8; 32],
    /// The call's limits on memory and output.
    pub limits: Limits,
    /// The files that it sees, if any.
    pub tree: Option<Tree>,
    /// Whether `/tmp` is scratch space that ends with the call. If not, it is the tree's own `tmp`.
    /// WASI does not let the host tell `/tmp/a` from `tmp/a`, so a call has one or the other.
    pub scratch: bool,
    /// Puts the scratch space at `/.tmp` instead, for a guest that knows to look there.
    pub dotted_scratch: bool,
    /// Gives the changes that the run holds now, since a call that the guest makes may add to them.
    pub held: Option<Arc<dyn Fn() -> Held + Send + Sync>>,
    /// The native programs that it may start, if any.
    pub programs: Option<Programs>,
    /// Its whole environment, which is also all that `wasi:config` holds.
    pub env: Vec<(String, String)>,
    /// What the host adds to its requests.
    pub secrets: Vec<Secret>,
    /// What reads documents for it. The plugin fills this in.
    pub(super) documents: Option<Arc<dyn Extract>>,
}

impl Call {
    /// A call with a random seed, the default limits, and no files, environment or secrets.
    pub fn new(
        tool: impl Into<String>,
        arguments: Value,
        guard: Arc<dyn Guard>,
        clock: Clock,
    ) -> Self {
        Self {
            tool: tool.into(),
            arguments,
            guard,
            clock,
            seed: rand::random(),
            limits: Limits::default(),
            tree: None,
            scratch: true,
            dotted_scratch: false,
            held: None,
            programs: None,
            env: Vec::new(),
            secrets: Vec::new(),
            documents: None,
        }
    }
}

/// A call that has ended. Its instance is gone.
#[derive(Debug)]
#[non_exhaustive]
pub struct Finished {
    /// How it ended.
    pub result: Result<Success, Failure>,
    /// What the guest printed: stdout, then stderr, each without its middle when long.
    pub log: String,
}

/// What a call that succeeded leaves behind.
#[derive(Debug)]
pub struct Success {
    /// The tool's result, within `limits.output_kb`.
    pub output: String,
    /// Its staged writes. Nothing has reached the disk.
    pub changes: ChangeSet,
}

/// Why a call has no result. Its staged writes are gone.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Failure {
    /// The tool reported an error, given here within `limits.output_kb`.
    #[error("{0}")]
    Tool(String),
    /// The plugin has no tool of this name.
    #[error("the plugin has no tool `{0}`")]
    UnknownTool(String),
    /// An argument does not fit the function's WIT type. The message names the field.
    #[error("{0}")]
    Arguments(String),
    /// The guest crashed, exited or broke a rule of the sandbox.
    #[error("{0}")]
    Trap(String),
    /// The deadline passed.
    #[error("the tool ran past its limit of {0:?}; raise its `timeout_seconds` if it needs longer")]
    Timeout(Duration),
    /// The guest was refused memory, and did not survive that.
    #[error(
        "the tool needs more than its {limit_mb} MiB of memory; raise its plugin's \
         `limits.memory_mb` if that is expected"
    )]
    OutOfMemory {
        /// The limit that it met.
        limit_mb: u32,
    },
    /// The guard answered with a halt.
    #[error("the call was stopped before it finished")]
    Halted,
    /// Someone changed this path while the call ran, and the call changes it too.
    #[error("{0} has changed in the meantime, so nothing was written")]
    Conflict(GuestPath),
    /// The host could not start the call or collect its writes.
    #[error("{0}")]
    Host(String),
}

impl Failure {
    pub(super) fn host(error: impl ToString) -> Self {
        Self::Host(error.to_string())
    }
}
