//! How plugins are compiled and loaded.

use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use super::{MIB, Source};

/// A file gets the compile timeout once for each time that it holds this much, rounded up.
const BYTES_PER_TIMEOUT: usize = 32 * MIB;

/// How plugins are loaded.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// The folder for compiled code. It is made private, and refused if others can write to it.
    pub cache: PathBuf,
    /// How much compiled code it keeps, in MiB: 2048 unless changed. What was used longest ago goes.
    pub cache_mb: u32,
    /// A program that calls [`worker_main`](super::worker_main) if it [is a worker](super::is_worker),
    /// built with this version of this crate. [`Isolation::Process`](super::Isolation) needs one.
    pub worker: Option<PathBuf>,
    /// Where compilation runs.
    pub compiler: Compiler,
    /// How long a child may compile each 32 MiB of a file: five minutes unless changed.
    pub compile_timeout: Duration,
    /// How much memory a child may use, in MiB: 4096 unless changed. Enforced on Linux.
    pub compile_memory_mb: u32,
    /// How long a plugin may take to start and describe itself: five seconds unless changed.
    pub describe_timeout: Duration,
    /// The component that exports `paddock:documents/extract`, and so serves the plugins that
    /// import it. With none, which is the default, they are told that documents cannot be read.
    pub extractor: Option<&'static [u8]>,
    /// How long it may take over one document: two minutes unless changed.
    pub extract_timeout: Duration,
    /// How much memory it may use for one document, in MiB: 1024 unless changed.
    pub extract_memory_mb: u32,
}

impl Options {
    /// Options with the default limits.
    pub fn new(cache: impl Into<PathBuf>, compiler: Compiler) -> Self {
        Self {
            cache: cache.into(),
            cache_mb: 2048,
            worker: None,
            compiler,
            compile_timeout: Duration::from_secs(300),
            compile_memory_mb: 4096,
            describe_timeout: Duration::from_secs(5),
            extractor: None,
            extract_timeout: Duration::from_secs(120),
            extract_memory_mb: 1024,
        }
    }

    pub(super) fn compile_timeout_for(&self, source: &Source) -> Duration {
        self.compile_timeout.saturating_mul(source.bytes().len().div_ceil(BYTES_PER_TIMEOUT) as u32)
    }
}

// Written out, since the derived one would print megabytes of `extractor`.
impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Options")
            .field("cache", &self.cache)
            .field("compiler", &self.compiler)
            .finish_non_exhaustive()
    }
}

/// Where files are compiled.
#[derive(Clone, Debug)]
pub enum Compiler {
    /// In a child process with limits on time and memory, and none of our environment. Where the
    /// kernel can confine a worker, it is confined in the same way.
    Child {
        /// A program built with this version of this crate.
        program: PathBuf,
        /// The arguments that make it call [`compile_child_main`](super::compile_child_main).
        args: Vec<OsString>,
    },
    /// On a thread, with no limits and no way to cancel. Only for files that you trust.
    InProcess,
}
