//! Descriptors, capabilities and Landlock.

use std::os::fd::OwnedFd;
use std::process::Child;
use std::sync::LazyLock;
use std::{fs, io};

use landlock::{
    ABI, Access, AccessFs, AccessNet, CompatLevel, Compatible, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, RulesetError, Scope, path_beneath_rules,
};
use rustix::process::{
    Pid, PidfdFlags, Resource, Signal, getpid, pidfd_open, pidfd_send_signal,
    set_parent_process_death_signal,
};
use rustix::thread::{
    CapabilitySet, CapabilitySets, secure_computing_mode, set_capabilities, set_name,
    set_no_new_privs,
};

use super::seccomp;
use crate::rlimit::lower;

/// The newest Landlock whose rights are all taken away, as far as the kernel has them.
const NEWEST: ABI = ABI::V6;
/// Wasmtime reads here which of its own pages a guest has written.
const PAGE_MAP: &str = "/proc/self/pagemap";
/// Wasmtime keeps each module's first memory in an anonymous file.
const OPEN_FILES: u64 = 1024;

/// A child that is killed when this is dropped. No signal can reach another process of its number.
pub(in crate::runtime) struct Process(OwnedFd);

impl Process {
    pub(in crate::runtime) fn of(child: &Child) -> io::Result<Self> {
        Ok(Self(pidfd_open(Pid::from_child(child), PidfdFlags::empty())?))
    }

    pub(in crate::runtime) fn signal(&self, signal: Signal) {
        // It fails only once the process has ended.
        let _ = pidfd_send_signal(&self.0, signal);
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
    }
}

/// Says what this kernel lacks, or what a container forbids.
pub(in crate::runtime) fn check() -> Result<(), String> {
    static CHECKED: LazyLock<Result<(), String>> = LazyLock::new(|| {
        let has_seccomp = secure_computing_mode().is_ok() && seccomp::knows_architecture();
        let needs = [
            ("Landlock", ruleset().is_ok()),
            ("seccomp", has_seccomp),
            ("pidfd_open", pidfd_open(getpid(), PidfdFlags::empty()).is_ok()),
            ("close_range", close_from(u32::MAX).is_ok()),
        ];
        needs.iter().find(|(_, is_there)| !is_there).map_or(Ok(()), |(what, _)| {
            Err(format!(
                "a plugin's process cannot be confined without {what}, which takes Linux 5.13 or \
                 later with it turned on, and a container that allows it"
            ))
        })
    });
    CHECKED.clone()
}

/// Closes every descriptor that the host inherited and passed on. Call it before any is opened.
pub(in crate::runtime) fn close_inherited() -> io::Result<()> {
    close_from(3)
}

#[expect(unsafe_code, reason = "no crate has a safe form of this call")]
fn close_from(first: u32) -> io::Result<()> {
    // SAFETY: it takes no pointer, and the callers own no descriptor from `first` on.
    let result = unsafe { libc::syscall(libc::SYS_close_range, first, u32::MAX, 0) };
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// Makes this process end with the thread that started it, and the first to go if memory runs out.
pub(in crate::runtime) fn become_worker() -> io::Result<()> {
    set_parent_process_death_signal(Some(Signal::KILL))?;
    set_name(c"paddock-plugin")?;
    // Not every container has `/proc`, and this guards nothing.
    let _ = fs::write("/proc/self/oom_score_adj", "1000");
    lower(Resource::Core, 0)?;
    lower(Resource::Nofile, OPEN_FILES)
}

/// Gives up every capability, file and port, for this thread and those that it starts.
pub(in crate::runtime) fn drop_rights() -> io::Result<()> {
    set_no_new_privs(true)?;
    let none = CapabilitySet::empty();
    set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
    let restrict = || {
        ruleset()?.add_rules(path_beneath_rules([PAGE_MAP], AccessFs::ReadFile))?.restrict_self()
    };
    restrict().map(drop).map_err(io::Error::other)
}

/// Allows nothing. Without Landlock it is an error.
fn ruleset() -> Result<RulesetCreated, RulesetError> {
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_all(ABI::V1))?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(AccessFs::from_all(NEWEST))?
        .handle_access(AccessNet::from_all(NEWEST))?
        .scope(Scope::from_all(NEWEST))?
        .create()
}
