//! How much one call may use.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The quotas of one call. Its time is kept by its clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Limits {
    /// All of its memories together, in MiB.
    pub memory_mb: u32,
    /// Its result, in KiB. The rest is cut.
    pub output_kb: u32,
    /// Bytes written to the stage, `/tmp` and `/.state` included, in MiB.
    pub write_mb: u32,
    /// All that the plugin keeps in `/.state`, over all its calls, in MiB.
    pub state_mb: u32,
    /// Files and folders created, changed, moved or deleted.
    pub files: u32,
    /// Files and folders open at once.
    pub open_files: u32,
    /// Requests made.
    pub requests: u32,
    /// The body of one request or reply, in MiB.
    pub body_mb: u32,
    /// Calls of other tools, with the calls that those make.
    pub calls: u32,
    /// The memory of a native program and its children together, in MiB.
    pub exec_memory_mb: u32,
    /// Their processes and threads.
    pub exec_processes: u32,
    /// What they write to disk, with what is in their cache already, in MiB.
    pub exec_disk_mb: u32,
}

impl Limits {
    pub(crate) fn output_bytes(&self) -> usize {
        (self.output_kb as usize).saturating_mul(1024)
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            memory_mb: 128,
            output_kb: 1024,
            write_mb: 32,
            state_mb: 256,
            files: 10_000,
            open_files: 128,
            requests: 32,
            body_mb: 8,
            calls: 1_000,
            exec_memory_mb: 4096,
            exec_processes: 512,
            exec_disk_mb: 8192,
        }
    }
}
