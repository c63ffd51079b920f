//! A system that cannot confine a process. Everything fails.
#![cfg_attr(windows, allow(dead_code, reason = "no worker starts here"))]

use std::io;
use std::process::Child;

#[cfg(unix)]
use rustix::process::Signal;

const PROBLEM: &str = "only Linux can confine a plugin's process";

pub(in crate::runtime) enum Role {
    Compiler,
    Worker,
}

pub(in crate::runtime) enum Process {}

impl Process {
    pub(in crate::runtime) fn of(_: &Child) -> io::Result<Self> {
        Err(io::Error::other(PROBLEM))
    }

    #[cfg(unix)]
    pub(in crate::runtime) fn signal(&self, _: Signal) {}
}

pub(in crate::runtime) fn check() -> Result<(), String> {
    Err(PROBLEM.to_owned())
}

pub(in crate::runtime) fn close_inherited() -> io::Result<()> {
    Err(io::Error::other(PROBLEM))
}

pub(in crate::runtime) fn become_worker() -> io::Result<()> {
    Err(io::Error::other(PROBLEM))
}

pub(in crate::runtime) fn drop_rights() -> io::Result<()> {
    Err(io::Error::other(PROBLEM))
}

pub(in crate::runtime) fn filter_calls(_: Role) -> io::Result<()> {
    Err(io::Error::other(PROBLEM))
}
