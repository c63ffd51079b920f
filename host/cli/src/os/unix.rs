//! Linux and macOS.

use std::fs::{File, FileType, OpenOptions};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::Path;
use std::process::Child;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::retry_on_intr;
use rustix::process::{self, Pid, kill_process};
use rustix::termios::{QueueSelector, tcflush};
use tokio::signal::unix::{Signal, SignalKind, signal};

/// Listens for Ctrl-C and for a request to end. From then on neither ends the process by itself.
pub(crate) fn interrupt_and_terminate() -> io::Result<(Signal, Signal)> {
    Ok((signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?))
}

/// Asks `child` to end.
pub(crate) fn terminate(child: &mut Child) -> io::Result<()> {
    Ok(kill_process(Pid::from_child(child), process::Signal::TERM)?)
}

/// Opens a file to append to. If it is new, only this user can read it.
pub(crate) fn append_to_private_file(path: &Path) -> io::Result<File> {
    OpenOptions::new().create(true).append(true).mode(0o600).open(path)
}

/// Stdin without the buffer of `Stdin`, whose content [`wait_for_input`] would not see.
pub(crate) fn unbuffered_stdin() -> io::Result<File> {
    Ok(io::stdin().as_fd().try_clone_to_owned()?.into())
}

/// Whether it is a pipe, or a socket in place of one.
pub(crate) fn is_pipe(kind: FileType) -> bool {
    kind.is_fifo() || kind.is_socket()
}

/// Whether `pipe` has input, or has ended, within `timeout`.
pub(crate) fn wait_for_input(pipe: &File, timeout: Duration) -> io::Result<bool> {
    let timeout = Timespec::try_from(timeout).map_err(io::Error::other)?;
    Ok(retry_on_intr(|| poll(&mut [PollFd::new(pipe, PollFlags::IN)], Some(&timeout)))? > 0)
}

/// Whether stdin can be read without waiting.
pub(crate) fn stdin_is_ready() -> io::Result<bool> {
    Ok(poll(&mut [PollFd::new(&io::stdin(), PollFlags::IN)], Some(&Timespec::default()))? > 0)
}

/// The bytes that can be read from stdin without waiting, if there are any.
pub(crate) fn waiting_keys(buffer: &mut [u8]) -> Option<&[u8]> {
    stdin_is_ready().ok().filter(|is_ready| *is_ready)?;
    let length = rustix::io::read(io::stdin(), &mut *buffer).ok().filter(|length| *length > 0)?;
    buffer.get(..length)
}

/// Drops what was typed at the terminal and has not been read.
pub(crate) fn discard_typed() -> io::Result<()> {
    Ok(tcflush(io::stdin(), QueueSelector::IFlush)?)
}
