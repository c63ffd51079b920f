//! How plugins are compiled and loaded.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

/// How plugins are loaded.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The folder for compiled code. It is made private, and refused if others can write to it.
    pub cache: PathBuf,
    /// Where compilation runs.
    pub compiler: Compiler,
    /// How long a child may compile one file: five minutes unless changed.
    pub compile_timeout: Duration,
    /// How much memory a child may use, in MiB: 4096 unless changed. Enforced on Linux.
    pub compile_memory_mb: u32,
    /// How long a plugin may take to start and describe itself: five seconds unless changed.
    pub describe_timeout: Duration,
}

impl Options {
    /// Options with the default limits.
    pub fn new(cache: impl Into<PathBuf>, compiler: Compiler) -> Self {
        Self {
            cache: cache.into(),
            compiler,
            compile_timeout: Duration::from_secs(300),
            compile_memory_mb: 4096,
            describe_timeout: Duration::from_secs(5),
        }
    }
}

/// Where files are compiled.
#[derive(Clone, Debug)]
pub enum Compiler {
    /// In a child process with limits on time and memory, and none of our environment.
    Child {
        /// A program built with this version of this crate.
        program: PathBuf,
        /// The arguments that make it call [`compile_child_main`](super::compile_child_main).
        args: Vec<OsString>,
    },
    /// On a thread, with no limits and no way to cancel. Only for files that you trust.
    InProcess,
}
