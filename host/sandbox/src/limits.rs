//! How much one call may use.

use schemars::JsonSchema;
use serde::Deserialize;

/// The quotas of one call. Its time is kept by its clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Limits {
    /// All of its memories together, in MiB.
    pub memory_mb: u32,
    /// Its result, in KiB. The rest is cut.
    pub output_kb: u32,
    /// Bytes written to the stage, `/tmp` and `/.state` included, in MiB.
    pub write_mb: u32,
    /// Files and folders created, changed, moved or deleted.
    pub files: u32,
    /// Files and folders open at once.
    pub open_files: u32,
    /// Requests made.
    pub requests: u32,
    /// The body of one request or reply, in MiB.
    pub body_mb: u32,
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
            files: 10_000,
            open_files: 128,
            requests: 32,
            body_mb: 8,
        }
    }
}
