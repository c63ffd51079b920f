//! What goes into the run of a program, and what comes of it.
#![cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "no program runs here"))]

use std::path::PathBuf;

use paddock_policy::{ExecGrant, GuestPath};
use tokio::process::ChildStdout;

use crate::Limits;
use crate::net::RequestQueue;
use crate::os::PipeWriter;

/// The native programs of one call, and their surroundings. The guard decides on each start.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Programs {
    /// A program that calls [`helper_main`](super::helper_main) if it [is the helper](super::is_helper).
    pub helper: PathBuf,
    /// A private folder outside the workspace, in which what they build lasts between calls.
    pub cache: PathBuf,
    /// Names all that decides what they may read. A cache that was filled under another is emptied.
    pub cache_key: String,
    /// The entries that the guest is told of.
    pub grants: Vec<ExecGrant>,
    /// Absolute host folders that they may read, besides the system's.
    pub paths: Vec<PathBuf>,
    /// Where they are looked for by name. Folders that they cannot read are passed over.
    pub search_path: Vec<PathBuf>,
    /// Their `HOME`, which holds nothing but those of `paths` that lie in it.
    pub home: Option<PathBuf>,
    /// Whether anything in the workspace is granted. If not, they find an empty folder there.
    pub has_files: bool,
    /// Whether they get a proxy.
    pub has_network: bool,
    /// Whether `localhost` means the host's, through the proxy, and not their own.
    pub proxies_loopback: bool,
}

impl Programs {
    /// No programs, no further folders and no network.
    pub fn new(helper: PathBuf, cache: PathBuf) -> Self {
        Self {
            helper,
            cache,
            cache_key: String::new(),
            grants: Vec::new(),
            paths: Vec::new(),
            search_path: Vec::new(),
            home: None,
            has_files: true,
            has_network: false,
            proxies_loopback: false,
        }
    }
}

/// One start, which the guard has allowed.
#[derive(Default)]
pub(crate) struct Command {
    /// Empty to confine a process and start nothing in it.
    pub argv: Vec<String>,
    pub folder: GuestPath,
    /// The variables from the plugin's config.
    pub plugin_env: Vec<(String, String)>,
    /// Those that the guest adds.
    pub env: Vec<(String, String)>,
    pub stdin: Vec<u8>,
    pub limits: Limits,
    /// Where its proxy sends requests, if it has one.
    pub requests: Option<RequestQueue>,
    pub has_secrets: bool,
}

/// What a program that has run leaves for the guest.
pub(crate) struct Output {
    pub status: u8,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    pub notes: Vec<String>,
}

/// The stdin and stdout of a program that runs on.
pub(crate) struct Pipes {
    pub stdin: PipeWriter,
    pub stdout: ChildStdout,
}

/// Why there is no [`Output`].
pub(crate) enum Stop {
    /// It did not start, and the guest may go on.
    Refused(String),
    /// The guard has halted the call.
    Halted,
    /// Someone else changed a path that it wrote, which ends the call.
    Conflict(GuestPath),
    /// Its writes could not be collected, which ends the call.
    Failed(String),
}
