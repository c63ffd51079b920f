//! What a compiler or a worker gives up before it meets a plugin, and the host's hold on a worker.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
mod seccomp;
#[cfg(not(target_os = "linux"))]
mod unsupported;

#[cfg(target_os = "linux")]
pub(super) use self::linux::{Process, become_worker, check, close_inherited, drop_rights};
#[cfg(target_os = "linux")]
pub(super) use self::seccomp::{Role, filter_calls};
#[cfg(not(target_os = "linux"))]
pub(super) use self::unsupported::*;
