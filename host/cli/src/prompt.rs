//! The prompt at a terminal.

use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use console::style;
use paddock_agent::run::{Answer, Choice};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::termios::{QueueSelector, tcflush};

use super::{Inquiry, this_user};
use crate::output::Floor;

/// Whether a person can both see a question and answer it.
pub(super) fn is_attended() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Asks until the reply is one of those on offer. `None` leaves the ask for later.
pub(super) async fn ask(inquiry: &Inquiry) -> Option<Answer> {
    let rememberable = !inquiry.scopes.is_empty();
    let more = if rememberable { " [r] for this run, [a] always," } else { "" };
    // What was typed before the question was shown is no answer to it.
    tcflush(io::stdin(), QueueSelector::IFlush).ok()?;
    let floor = Floor::take();
    floor.note(&format!("\n{} {inquiry}", style("?").yellow().bold().for_stderr()));
    let choice = loop {
        let line = read_line(&format!("  Allow? [y] once,{more} [n] no, [l] later: ")).await?;
        let (word, rest) = line.split_once(char::is_whitespace).unwrap_or((&line, ""));
        break match (word.to_lowercase().trim_end_matches([',', ':']), rest.trim()) {
            ("y" | "yes" | "once", "") => Choice::Once,
            ("r" | "run", "") if rememberable => Choice::Run,
            ("a" | "always", "") if rememberable => Choice::Always,
            ("l" | "later", "") => return None,
            ("n" | "no", reason) => Choice::No((!reason.is_empty()).then(|| reason.to_owned())),
            _ => {
                floor.note(
                    "  Type one of the letters. Words after `n` go to the model as your reason.",
                );
                continue;
            }
        };
    };
    Some(Answer { choice, by: this_user("terminal") })
}

/// Reads only once a line is there, so that a cancelled prompt leaves no thread to swallow the next.
async fn read_line(prompt: &str) -> Option<String> {
    io::stderr().write_all(prompt.as_bytes()).ok()?;
    while poll(&mut [PollFd::new(&io::stdin(), PollFlags::IN)], Some(&Timespec::default())) == Ok(0)
    {
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    let mut line = String::new();
    (io::stdin().read_line(&mut line).ok()? > 0).then(|| line.trim().to_owned())
}
