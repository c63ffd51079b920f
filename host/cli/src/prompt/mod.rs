//! The prompt at a terminal.

mod form;
mod line;

use std::collections::HashSet;
use std::io::{self, IsTerminal};
use std::sync::Arc;

use async_trait::async_trait;
use console::style;
use paddock_harness::approval::this_user;
use paddock_harness::text::inert_line;
use paddock_harness::{Answer, ApprovalView, Approver, Form, FormAnswer};
use paddock_policy::{Change, ChangeKind, GuestPath};

use self::line::read_line;
use crate::os;
use crate::output::NoteHold;
use crate::view::diff;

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

    async fn fill_in(&self, form: &Form) -> Option<FormAnswer> {
        form::fill_in(form).await
    }

    fn name(&self) -> String {
        this_user("terminal")
    }
}

/// Asks until the reply is one of those on offer. `None` leaves the ask for later.
async fn ask(view: &ApprovalView) -> Option<Answer> {
    let hold = NoteHold::take();
    let question = diff::ask(view).await;
    // What was typed before the question was shown is no answer to it.
    os::discard_typed().ok()?;
    hold.note(&format!("\n{} {question}", style("?").yellow().bold().for_stderr()));
    if view.review { review(view, &hold).await } else { allow(view, &hold).await }
}

async fn allow(view: &ApprovalView, hold: &NoteHold) -> Option<Answer> {
    let rememberable = !view.scopes.is_empty();
    let more = if rememberable { " [r] for this run, [a] always," } else { "" };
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

/// The answer to a run's review: all, some or none of its files, or a comment for the agent.
async fn review(view: &ApprovalView, hold: &NoteHold) -> Option<Answer> {
    const PROMPT: &str = "  Apply? [y] all, [p] pick files, [c] comment, [n] none, [l] later: ";
    loop {
        let line = read_line(PROMPT).await?;
        let (word, rest) = line.split_once(char::is_whitespace).unwrap_or((&line, ""));
        let problem = match (word.to_lowercase().trim_end_matches([',', ':']), rest.trim()) {
            ("y" | "yes" | "all", "") => return Some(Answer::Approve),
            ("l" | "later", "") => return None,
            ("n" | "no" | "none", "") => return Some(Answer::Deny(None)),
            ("c" | "comment", "") => match read_line("  Comment for the agent: ").await? {
                comment if comment.is_empty() => continue,
                comment => return Some(Answer::Deny(Some(comment))),
            },
            ("c" | "comment", words) => return Some(Answer::Deny(Some(words.into()))),
            ("p" | "pick", "") => {
                let paths = pick(view).await?;
                match view.check_only(&paths) {
                    Ok(()) => return Some(Answer::ApproveOnly(paths)),
                    Err(problem) => problem,
                }
            }
            _ => "Type one of the letters. Only `c` sends the agent a comment.".into(),
        };
        hold.note(&format!("  {}", inert_line(&problem)));
    }
}

/// Asks about each file. A folder goes with the files in it, so only an empty one is asked about.
async fn pick(view: &ApprovalView) -> Option<Vec<String>> {
    let sources = view.changes.iter().filter_map(|change| match &change.kind {
        ChangeKind::Moved { from } => Some(from),
        _ => None,
    });
    let paths = view.changes.iter().map(|change| &change.path);
    let holders: HashSet<_> = paths.chain(sources).filter_map(GuestPath::parent).collect();
    let choices = view.changes.iter().filter(|it| !(it.folder && holders.contains(&it.path)));
    let choices: Vec<_> = choices.collect();

    let mut chosen = Vec::new();
    // A file that is replaced by a move has two changes, which are taken together.
    for changes in choices.chunk_by(|a, b| a.path == b.path) {
        let path = changes[0].path.to_string();
        let deeds: Vec<_> = changes.iter().copied().map(deed).collect();
        let prompt = format!("  {}? [y] yes, [n] no: ", inert_line(&deeds.join(" + ")));
        loop {
            match read_line(&prompt).await?.to_lowercase().as_str() {
                "y" | "yes" => break chosen.push(path),
                "n" | "no" => break,
                _ => {}
            }
        }
    }
    Some(chosen)
}

/// What a yes to `change` does.
fn deed(Change { path, kind, folder, .. }: &Change) -> String {
    let path = format!("{path}{}", if *folder { "/" } else { "" });
    match kind {
        ChangeKind::Created => format!("Create {path}"),
        ChangeKind::Changed => format!("Change {path}"),
        ChangeKind::Deleted => format!("Delete {path}"),
        ChangeKind::Moved { from } => format!("Move {from} to {path}"),
    }
}
