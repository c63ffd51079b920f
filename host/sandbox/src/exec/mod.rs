//! Native programs, confined to what their plugin may reach.
//!
//! A program runs in Linux namespaces of its own, under Landlock and seccomp. It finds the system's
//! folders, and the workspace as an overlay of three layers: the real folder, then a layer that
//! adds what is staged and hides what is not granted, then a private cache that takes its writes.
//! Once it has ended, those writes are staged like the guest's own, but for what git ignores, which
//! stays in the cache. Its only network is a proxy in front of the guest's own queue of requests.

#[cfg(target_os = "linux")]
mod linux;
mod programs;
#[cfg(not(target_os = "linux"))]
mod unsupported;

use std::process::ExitCode;

#[cfg(target_os = "linux")]
use self::linux as system;
pub use self::programs::Programs;
pub(crate) use self::programs::{Command, Output, Pipes, Stop};
pub(crate) use self::system::{Server, run};
#[cfg(not(target_os = "linux"))]
use self::unsupported as system;
use crate::files::Tree;

/// Sets a program's confinement up and takes it down again, and looks for each of `programs`.
/// The error says what stands in the way, and how to remove it.
pub async fn check(programs: &Programs, tree: &Tree) -> Result<(), String> {
    system::check(programs, tree).await
}

/// Whether a sandbox started this process as its [`Programs::helper`].
pub fn is_helper() -> bool {
    system::is_helper()
}

/// The `main` of that helper. Call it before any thread is started, and nothing else afterwards.
pub fn helper_main() -> ExitCode {
    system::helper_main()
}
