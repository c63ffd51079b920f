//! What the host and its helper tell each other.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::Limits;

/// The helper's whole environment: the path of a [`Job`] as JSON.
pub(super) const JOB_VARIABLE: &str = "PADDOCK_EXEC_JOB";
/// The user and group that a program runs as. To the host it is whoever runs Paddock.
pub(super) const ID: u32 = 1000;
/// Where a program finds its proxy, on its own loopback interface.
pub(super) const PROXY_PORT: u16 = 3128;
/// The most that a program may print, in MiB.
pub(super) const MAX_OUTPUT_MB: usize = 8;

/// All that the helper needs to confine and start a program.
#[derive(Serialize, Deserialize)]
pub(super) struct Job {
    /// An empty host folder, on the filesystem that the program writes to.
    pub root: PathBuf,
    /// What goes into it, in order.
    pub mounts: Vec<(PathBuf, Mount)>,
    /// `None` starts nothing.
    pub program: Option<PathBuf>,
    pub arguments: Vec<String>,
    pub folder: PathBuf,
    pub env: Vec<(String, String)>,
    pub has_proxy: bool,
    pub memory_mb: u32,
    pub processes: u32,
    /// The bytes that it may add to the disk.
    pub disk: u64,
}

/// What a program finds at a path.
#[derive(Serialize, Deserialize)]
pub(super) enum Mount {
    /// This host file or folder, read-only.
    ReadOnly(PathBuf),
    /// This host folder, writable.
    Writable(PathBuf),
    /// This host device.
    Device(PathBuf),
    Link(PathBuf),
    Text(String),
    /// An empty folder in memory, of this many MiB.
    Memory(u32),
    /// Nothing to read, in place of whatever an earlier mount has put there.
    Cover,
    /// These host folders, the topmost first. It is writable if it has an upper and a work folder.
    Overlay {
        lower: [PathBuf; 2],
        upper: Option<[PathBuf; 2]>,
    },
}

/// How a job ended. The first that is reported counts.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Ending {
    NotStarted(String),
    Exited { status: u8, left_children: bool },
    Killed(Limit),
}

/// Why a program was killed.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) enum Limit {
    Time,
    Output,
    Memory,
    Processes,
    Disk,
    /// The disk is nearly full, whoever filled it.
    FreeSpace,
}

impl Limit {
    pub(super) fn explain(self, limits: &Limits) -> String {
        let Limits { exec_memory_mb, exec_processes, exec_disk_mb, .. } = limits;
        match self {
            Self::Time => {
                "it ran out of time; raise the tool's `timeout_seconds` if it needs longer".into()
            }
            Self::Output => format!("it printed more than {MAX_OUTPUT_MB} MiB; have it print less"),
            Self::Memory => format!(
                "it used more than {exec_memory_mb} MiB of memory; raise `limits.exec_memory_mb` if \
                 that is expected"
            ),
            Self::Processes => format!(
                "it had more than {exec_processes} processes and threads; raise \
                 `limits.exec_processes` if that is expected"
            ),
            Self::Disk => format!(
                "it took more than {exec_disk_mb} MiB of the disk; raise `limits.exec_disk_mb` if \
                 that is expected"
            ),
            Self::FreeSpace => "the disk of Paddock's cache is nearly full; free some space".into(),
        }
    }
}
