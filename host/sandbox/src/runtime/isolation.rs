//! Where a plugin's code runs.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::confinement;

/// What stands between a plugin and the host, besides Wasmtime.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Isolation {
    /// It runs in a worker process that can reach nothing but the host, under Landlock and seccomp.
    Process,
    /// It runs in the host's own process.
    Inline,
}

impl Isolation {
    /// The strongest that this machine can give.
    pub fn strongest() -> Self {
        if Self::Process.check().is_ok() { Self::Process } else { Self::Inline }
    }

    /// Says why this machine cannot give it.
    pub fn check(self) -> Result<(), String> {
        match self {
            Self::Process => confinement::check(),
            Self::Inline => Ok(()),
        }
    }
}
