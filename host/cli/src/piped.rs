//! Reads the input that is piped in beside a task.
//!
//! A program often inherits a stdin that is not meant for it: a pipe that nobody will write to, or
//! the list that a shell's loop is reading. Neither may hang a script or lose its lines, and
//! whatever is passed over is reported.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Seek};
use std::time::Duration;

use anyhow::Result;
use paddock_harness::error::usage;
use paddock_harness::text::{counted, without_bom};
use paddock_harness::{Task, disk};

use crate::{os, output};

/// How long a pipe may be silent before its first byte.
const FIRST_BYTE: Duration = Duration::from_secs(3);
/// How long it may be silent after that.
const NEXT_BYTE: Duration = Duration::from_secs(15);
/// Tells the model that it has not seen the end.
const UNFINISHED: &str = "[The input had not ended here.]";

/// Whether to read stdin beside the task.
#[derive(Debug, clap::Args)]
pub(crate) struct StdinFlags {
    /// Read stdin to its end as input for the task, however long that takes
    #[arg(long = "stdin")]
    pub wait: bool,
    /// Leave stdin unread
    #[arg(long, conflicts_with = "wait")]
    no_stdin: bool,
}

impl StdinFlags {
    /// The input, unless there is none or it is blank.
    pub(crate) fn read(&self) -> Result<Option<String>> {
        if self.no_stdin || !self.wait && io::stdin().is_terminal() {
            return Ok(None);
        }
        let text = self.read_text().map_err(|cause| {
            usage(format!("cannot read the input on stdin: {cause}; --no-stdin leaves it unread"))
        })?;
        let text = without_bom(&text).replace("\r\n", "\n");
        if text.trim().is_empty() {
            return Ok(None);
        }
        let lines = counted(text.lines().count(), "line");
        let cure = if self.wait { "" } else { " (--no-stdin leaves it unread)" };
        output::note(&format!("input: {lines} from stdin{cure}"));
        Ok(Some(text.trim_end_matches('\n').to_owned()))
    }

    fn read_text(&self) -> io::Result<String> {
        let stdin = os::unbuffered_stdin()?;
        let kind = stdin.metadata()?.file_type();
        if self.wait {
            text_of(stdin)
        } else if kind.is_file() {
            read_file(&stdin)
        } else if os::is_pipe(kind) {
            read_pipe(stdin)
        } else {
            // `/dev/null`, which `nohup` even opens for writing only.
            Ok(String::new())
        }
    }
}

fn text_of(source: impl Read) -> io::Result<String> {
    disk::text_of(source, Task::MAX_INPUT_BYTES as u64)
}

/// Leaves the file's position as it was, since other programs share it.
fn read_file(mut file: &File) -> io::Result<String> {
    let position = file.stream_position()?;
    if position == 0 {
        let text = text_of(file);
        return file.rewind().and(text);
    }
    if position < file.metadata()?.len() {
        output::note("stdin is left to the program that is reading it (--stdin reads the rest)");
    }
    Ok(String::new())
}

fn read_pipe(pipe: File) -> io::Result<String> {
    let mut pipe = TimedPipe { pipe, timeout: FIRST_BYTE, timed_out: false };
    let text = text_of(&mut pipe)?;
    if !pipe.timed_out {
        return Ok(text);
    }
    let (what, text) = match text.trim_end() {
        "" => ("without it", String::new()),
        text => ("with what has come", format!("{text}\n{UNFINISHED}")),
    };
    output::warn(&format!(
        "stdin is open and has been silent for {} s, so the run goes on {what}; --stdin waits for \
         its end, and --no-stdin does not wait at all",
        pipe.timeout.as_secs()
    ));
    Ok(text)
}

/// A pipe that counts as ended once it has been silent for too long.
struct TimedPipe {
    pipe: File,
    timeout: Duration,
    timed_out: bool,
}

impl Read for TimedPipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.timed_out = !os::wait_for_input(&self.pipe, self.timeout)?;
        if self.timed_out {
            return Ok(0);
        }
        self.timeout = NEXT_BYTE;
        self.pipe.read(buffer)
    }
}
