//! Why a file is not a plugin.

use std::fmt::Display;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use super::{Failure, KIB, MAX_SOURCE_BYTES, MIB, text};

/// Why a plugin did not load. The message does not name the file; the caller knows it.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// The file could not be read.
    #[error("it cannot be read: {0}")]
    Unreadable(io::Error),
    /// The file is past [`Source::MAX_BYTES`](super::Source::MAX_BYTES).
    #[error("it is larger than {} MiB, the limit for a plugin", MAX_SOURCE_BYTES / MIB)]
    TooLarge,
    /// The file is not WebAssembly, or not of a kind that can be a tool.
    #[error("{0}")]
    Invalid(String),
    /// The component needs these interfaces or functions, which the sandbox does not have.
    #[error(
        "it imports `{}`, which Paddock does not provide; a plugin may import only WASI 0.2, \
         wasi:config/store (0.2.0-draft or 0.2.0-rc.1), paddock:plugin/knowledge and \
         paddock:documents/extract",
        .0.join("`, `")
    )]
    UnknownImports(Vec<String>),
    /// The compiler was stopped after this long.
    #[error("it did not compile within {0:?}; build it smaller, with optimisations on")]
    CompileTimeout(Duration),
    /// The compiler ended without an answer.
    #[error(
        "the compiler died ({status}), most likely at its limit of {memory_mb} MiB of memory; \
         build the plugin smaller, with optimisations on"
    )]
    CompilerDied {
        /// Its exit status or signal.
        status: String,
        /// The memory that it was allowed.
        memory_mb: u32,
    },
    /// The plugin's `describe` did not return.
    #[error("its `describe` failed: {0}")]
    Describe(String),
    /// What the plugin says of itself is malformed or too large.
    #[error("{0}")]
    Manifest(String),
    /// An MCP server did not list its tools.
    #[error("{0}")]
    Server(String),
    /// The cache folder is unusable, so no plugin can load.
    #[error("the code cache {} cannot be used: {problem}", folder.display())]
    Cache {
        /// The folder.
        folder: PathBuf,
        /// What is wrong with it.
        problem: io::Error,
    },
    /// This machine is at fault, not the file.
    #[error("the sandbox cannot run here: {0}")]
    Host(String),
}

impl LoadError {
    pub(super) fn host(error: impl Display) -> Self {
        Self::Host(format!("{error:#}"))
    }

    /// `cause` may quote the file at any length.
    pub(super) fn invalid(summary: &str, cause: impl Display) -> Self {
        Self::Invalid(format!("{summary}: {}", text::shorten(&format!("{cause:#}"), KIB)))
    }

    /// No setting lifts the limits of `describe`, so the cures that a call is offered are left out.
    pub(super) fn describe(failure: Failure) -> Self {
        Self::Describe(match failure {
            Failure::Timeout(limit) => format!("it did not return within {limit:?}"),
            Failure::OutOfMemory { limit_mb } => format!("it needs over {limit_mb} MiB of memory"),
            other => other.to_string(),
        })
    }
}
