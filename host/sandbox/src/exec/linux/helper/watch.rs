//! Keeps the limits that hold for a program and its children together.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::fstatvfs;
use rustix::process::{Pid, PidfdFlags, Signal, WaitOptions, kill_process, pidfd_open, waitpid};

use crate::exec::linux::folders::ENTRY_BYTES;
use crate::exec::linux::job::{Job, Limit};

const INTERVAL: Timespec = Timespec { tv_sec: 0, tv_nsec: 20_000_000 };
/// What a program must leave of the disk, so that the store can still record its end.
const RESERVE: u64 = 64 << 20;
/// The lines of a process's status that count as its memory. Files that it maps do not.
const MEMORY: [&str; 3] = ["RssAnon:", "VmPTE:", "VmSwap:"];
/// By how many KiB the machine's shared memory may grow before that counts as the program's. Its
/// own folders in memory hold as much.
const SHARED_ALLOWANCE: u64 = 512 << 10;

/// Returns once `init` and all below it have ended: by themselves, because the host has closed its
/// socket, or at a limit of the job, which writes to the filesystem of the given folder.
pub(super) fn until_gone(init: Pid, job: Option<(&Job, &File)>) -> io::Result<Option<Limit>> {
    let limit = job.map_or(Ok(None), |(job, disk)| watch(init, job, disk));
    if job.is_some() {
        kill_process(init, Signal::KILL)?;
    }
    // The first process of a namespace is the last to be reaped.
    waitpid(Some(init), WaitOptions::empty())?;
    limit
}

fn watch(init: Pid, job: &Job, disk: &File) -> io::Result<Option<Limit>> {
    let (ended, host) = (pidfd_open(init, PidfdFlags::empty())?, io::stdin());
    let (at_first, shared_at_first) = (free_space(disk)?, shared_memory()?);
    loop {
        let events = &mut [PollFd::new(&ended, PollFlags::IN), PollFd::new(&host, PollFlags::IN)];
        if poll(events, Some(&INTERVAL))? > 0 {
            return Ok(None);
        }
        let free = free_space(disk)?;
        if at_first
            .iter()
            .zip(free)
            .any(|(at_first, free)| at_first.saturating_sub(free) > job.disk)
        {
            return Ok(Some(Limit::Disk));
        } else if free.iter().any(|free| *free < RESERVE) {
            return Ok(Some(Limit::FreeSpace));
        } else if let Some(limit) = exceeded_by_processes(job, shared_at_first)? {
            return Ok(Some(limit));
        }
    }
}

/// In bytes, and in what the free inodes count as. Some filesystems have no end of those.
fn free_space(disk: &File) -> io::Result<[u64; 2]> {
    let space = fstatvfs(disk)?;
    let inodes = if space.f_files == 0 { u64::MAX } else { space.f_favail };
    Ok([space.f_bavail.saturating_mul(space.f_frsize), inodes.saturating_mul(ENTRY_BYTES)])
}

/// Shared memory can be kept without being mapped, so only the machine's total shows all of it.
fn shared_memory() -> io::Result<u64> {
    Ok(field(&fs::read("/proc/meminfo")?, "Shmem:").unwrap_or(0))
}

fn exceeded_by_processes(job: &Job, shared_at_first: u64) -> io::Result<Option<Limit>> {
    let mut processes = numbered(Path::new("/proc"))?;
    processes.retain(|process| !process.ends_with("1"));
    let (mut threads, mut kilobytes, mut shared) = (processes.len() as u64, 0, 0);
    for process in &processes {
        if threads > job.processes.into() {
            break;
        }
        // A process may end at any time, and its first thread before the others.
        let read = |task: &PathBuf| fs::read(task.join("status")).ok();
        let has_memory = |status: &Vec<u8>| field(status, MEMORY[0]).is_some();
        let status = read(process).filter(has_memory).or_else(|| {
            numbered(&process.join("task")).ok()?.iter().filter_map(read).find(has_memory)
        });
        let Some(status) = status else { continue };
        threads += field(&status, "Threads:").unwrap_or(1).saturating_sub(1);
        kilobytes += MEMORY.iter().filter_map(|name| field(&status, name)).sum::<u64>();
        shared += field(&status, "RssShmem:").unwrap_or(0);
    }
    kilobytes += shared.max(shared_memory()?.saturating_sub(shared_at_first + SHARED_ALLOWANCE));
    let memory = (kilobytes >> 10 > job.memory_mb.into()).then_some(Limit::Memory);
    Ok((threads > job.processes.into()).then_some(Limit::Processes).or(memory))
}

fn numbered(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder)?.flatten();
    let is_number =
        |it: &fs::DirEntry| it.file_name().as_encoded_bytes().iter().all(u8::is_ascii_digit);
    Ok(entries.filter(is_number).map(|entry| entry.path()).collect())
}

/// A process chooses its own name, which is part of its status and need not be UTF-8.
fn field(status: &[u8], name: &str) -> Option<u64> {
    let rest =
        status.split(|byte| *byte == b'\n').find_map(|it| it.strip_prefix(name.as_bytes()))?;
    str::from_utf8(rest).ok()?.split_whitespace().next()?.parse().ok()
}
