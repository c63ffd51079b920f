//! Windows, where no file is made private and stdin cannot be polled.

use std::fs::{File, FileType};
use std::io;
use std::path::Path;
use std::process::Child;
use std::time::Duration;

use paddock_sandbox::os::unsupported;
use tokio::signal::windows::{CtrlBreak, CtrlC, ctrl_break, ctrl_c};

pub(crate) fn interrupt_and_terminate() -> io::Result<(CtrlC, CtrlBreak)> {
    Ok((ctrl_c()?, ctrl_break()?))
}

pub(crate) fn terminate(child: &mut Child) -> io::Result<()> {
    child.kill()
}

pub(crate) fn append_to_private_file(_: &Path) -> io::Result<File> {
    Err(unsupported())
}

pub(crate) fn unbuffered_stdin() -> io::Result<File> {
    Err(unsupported())
}

pub(crate) fn is_pipe(_: FileType) -> bool {
    false
}

pub(crate) fn wait_for_input(_: &File, _: Duration) -> io::Result<bool> {
    Err(unsupported())
}

pub(crate) fn stdin_is_ready() -> io::Result<bool> {
    Err(unsupported())
}

pub(crate) fn waiting_keys(_: &mut [u8]) -> Option<&[u8]> {
    None
}

/// Fails, so that an ask is left for later and never takes earlier keys for its answer.
pub(crate) fn discard_typed() -> io::Result<()> {
    Err(unsupported())
}
