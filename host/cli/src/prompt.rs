//! The prompt at a terminal.

use std::io::{self, IsTerminal, Write};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use console::style;
use paddock_harness::approval::this_user;
use paddock_harness::{Answer, ApprovalView, Approver};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::termios::{QueueSelector, tcflush};

use crate::output::NoteHold;
use crate::view::diff::ASK_STYLE;

/// The person at the terminal.
pub(crate) struct Prompt;

impl Prompt {
    /// `None` unless a person can both see a question and answer it.
    pub(crate) fn if_attended() -> Option<Arc<dyn Approver>> {
        (io::stdin().is_terminal() && io::stderr().is_terminal()).then(|| Arc::new(Self) as _)
    }
}

#[async_trait]
impl Approver for Prompt {
    async fn answer(&self, view: &ApprovalView) -> Option<Answer> {
        ask(view).await
    }

    fn name(&self) -> String {
        this_user("terminal")
    }
}

/// Asks until the reply is one of those on offer. `None` leaves the ask for later.
async fn ask(view: &ApprovalView) -> Option<Answer> {
    let rememberable = !view.scopes.is_empty();
    let more = if rememberable { " [r] for this run, [a] always," } else { "" };
    // What was typed before the question was shown is no answer to it.
    tcflush(io::stdin(), QueueSelector::IFlush).ok()?;
    let hold = NoteHold::take();
    hold.note(&format!("\n{} {}", style("?").yellow().bold().for_stderr(), view.styled(ASK_STYLE)));
    loop {
        let line = read_line(&format!("  Allow? [y] once,{more} [n] no, [l] later: ")).await?;
        let (word, rest) = line.split_once(char::is_whitespace).unwrap_or((&line, ""));
        return Some(match (word.to_lowercase().trim_end_matches([',', ':']), rest.trim()) {
            ("y" | "yes" | "once", "") => Answer::Approve,
            ("r" | "run", "") if rememberable => Answer::ApproveForRun,
            ("a" | "always", "") if rememberable => Answer::ApproveAlways,
            ("l" | "later", "") => return None,
            ("n" | "no", reason) => Answer::Deny(Some(reason.to_owned())),
            _ => {
                hold.note(
                    "  Type one of the letters. Words after `n` go to the model as your reason.",
                );
                continue;
            }
        });
    }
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
