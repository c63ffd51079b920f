//! Results go to stdout, and everything else to stderr. Each function ends its line.

use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use console::style;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use paddock_harness::disk;
use paddock_harness::text::{inert, inert_json};
use parking_lot::Mutex;
use serde::Serialize;

use crate::footer;

static LOST: AtomicBool = AtomicBool::new(false);
/// The notes that wait while a [`NoteHold`] lives.
static HELD: Mutex<Option<Vec<String>>> = Mutex::new(None);

/// Writes a result. The caller makes untrusted text [`inert`].
pub(crate) fn print(text: &str) {
    match write_line(io::stdout(), text) {
        // A closed pipe, as in `paddock tools | head`, means that the reader has had enough.
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => lose(&cause),
        _ => {}
    }
}

/// Writes the one JSON value of a `--json` command.
pub(crate) fn print_json(value: &impl Serialize) {
    match serde_json::to_string_pretty(value) {
        Ok(json) => print(&inert_json(&json)),
        Err(cause) => lose(&cause),
    }
}

/// Whether a result could not be written, so that the command must not report success.
pub(crate) fn was_lost() -> bool {
    LOST.load(Ordering::Relaxed)
}

fn lose(cause: &dyn std::error::Error) {
    if !LOST.swap(true, Ordering::Relaxed) {
        error(&format!("cannot write the result: {cause}"));
    }
}

/// Writes progress or a hint. The caller makes untrusted text [`inert`].
pub(crate) fn note(text: &str) {
    match &mut *HELD.lock() {
        Some(notes) => notes.push(text.to_owned()),
        None => to_stderr(text),
    }
}

/// Keeps every [`note`] back while it lives, so that none breaks into a question.
pub(crate) struct NoteHold(());

impl NoteHold {
    pub(crate) fn take() -> Self {
        HELD.lock().get_or_insert_default();
        Self(())
    }

    /// Writes a note of the holder's own.
    pub(crate) fn note(&self, text: &str) {
        to_stderr(text);
    }
}

impl Drop for NoteHold {
    fn drop(&mut self) {
        HELD.lock().take().iter().flatten().for_each(|text| to_stderr(text));
    }
}

fn to_stderr(text: &str) {
    // There is nowhere left to report a failure of stderr.
    let _ = write_line(io::stderr(), text);
}

/// Reports something that did not stop the command.
pub(crate) fn warn(text: &str) {
    note(&format!("{} {}", style("warning:").yellow().bold().for_stderr(), inert(text)));
}

/// Reports what stopped the command.
pub(crate) fn error(text: &str) {
    note(&format!("{} {}", style("error:").red().bold().for_stderr(), inert(text)));
}

/// Shows `activity` until the result is dropped: as a spinner at a terminal, as one line elsewhere.
pub(crate) fn progress(activity: &str) -> ProgressBar {
    let activity = inert(activity).into_owned();
    let spinner = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
    if spinner.is_hidden() {
        note(&activity);
    } else if let Ok(style) = ProgressStyle::with_template("{spinner} {msg} {elapsed}") {
        spinner.set_style(style);
        spinner.set_message(activity);
        spinner.enable_steady_tick(Duration::from_millis(100));
    }
    spinner
}

/// Puts a yes-or-no question, where only a typed yes is one. `None`: nobody is there to ask.
pub(crate) fn confirm(question: &str) -> Option<bool> {
    if !(io::stdin().is_terminal() && io::stderr().is_terminal()) {
        return None;
    }
    let mut answer = String::new();
    let asked = write!(io::stderr(), "{} [y/N] ", inert(question))
        .and_then(|()| io::stdin().read_line(&mut answer));
    Some(asked.is_ok() && matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

/// Reads all of stdin, within the limit of one message to a server.
pub(crate) fn read_stdin() -> io::Result<String> {
    disk::text_of(io::stdin(), 16 << 20)
}

fn write_line(mut stream: impl Write, text: &str) -> io::Result<()> {
    // One write, since stderr has no buffer and other processes may share it.
    let line = format!("{}\n", text.strip_suffix('\n').unwrap_or(text));
    footer::above(|| stream.write_all(line.as_bytes()).and_then(|()| stream.flush()))
}
