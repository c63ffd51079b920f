//! The system calls for which no crate has a safe form.
#![allow(unsafe_code, reason = "these are raw system calls")]

use std::ffi::CString;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::net::{AddressFamily, SocketType, socket};
use rustix::process::Pid;
use rustix::thread::{UnshareFlags, unshare_unsafe};

/// Says in an error what was being done.
pub(super) trait Step<T> {
    fn step(self, what: &str) -> io::Result<T>;
}

impl<T, E: std::fmt::Display> Step<T> for Result<T, E> {
    fn step(self, what: &str) -> io::Result<T> {
        self.map_err(|error| io::Error::other(format!("cannot {what}: {error}")))
    }
}

fn check(result: impl Into<i64>) -> io::Result<()> {
    if result.into() < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// Keeps from the program any descriptor that the host inherited and passed on.
pub(super) fn close_others_on_exec() -> io::Result<()> {
    // SAFETY: it takes no pointer, and closes nothing in this process.
    check(unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) })
}

/// Fails in a process that has a second thread.
pub(super) fn unshare() -> io::Result<()> {
    let all = UnshareFlags::NEWUSER
        | UnshareFlags::NEWNS
        | UnshareFlags::NEWPID
        | UnshareFlags::NEWNET
        | UnshareFlags::NEWIPC
        | UnshareFlags::NEWUTS
        | UnshareFlags::NEWCGROUP;
    // SAFETY: the table of descriptors stays shared, which is all that the caller has to ensure.
    Ok(unsafe { unshare_unsafe(all) }?)
}

/// Gives the parent its child's id, and the child `None`. Call it only after [`unshare`].
pub(super) fn fork() -> io::Result<Option<Pid>> {
    // SAFETY: `unshare` has shown that there is one thread, so the child finds no lock held.
    let id = unsafe { libc::fork() };
    check(id).map(|()| Pid::from_raw(id))
}

/// Brings the loopback interface up, so that a program can talk to itself and to its proxy.
pub(super) fn raise_loopback() -> io::Result<()> {
    let socket = socket(AddressFamily::INET, SocketType::DGRAM, None)?;
    // SAFETY: all zeros are a valid `ifreq`.
    let mut request: libc::ifreq = unsafe { std::mem::zeroed() };
    request.ifr_name[..2].copy_from_slice(&b"lo".map(|byte| byte as libc::c_char));
    request.ifr_ifru.ifru_flags = libc::IFF_UP as libc::c_short;
    // SAFETY: the request outlives the call, and is of the type that this command reads.
    check(unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request) })
}

/// Adds `attributes` to the mount at `path`, and if `is_recursive` to all below it.
pub(super) fn restrict_mount(path: &Path, attributes: u64, is_recursive: bool) -> io::Result<()> {
    let path = CString::new(path.as_os_str().as_bytes())?;
    let change =
        libc::mount_attr { attr_set: attributes, attr_clr: 0, propagation: 0, userns_fd: 0 };
    let (flags, size) = (if is_recursive { libc::AT_RECURSIVE } else { 0 }, size_of_val(&change));
    // SAFETY: both pointers outlive the call, and `size` is that of the second.
    check(unsafe {
        libc::syscall(libc::SYS_mount_setattr, libc::AT_FDCWD, path.as_ptr(), flags, &change, size)
    })
}
