//! A run's steps as they happen.

use std::cmp::Ordering;
use std::io::{self, IsTerminal, Write};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use console::{Term, style, truncate_str};
use paddock_agent::observation;
use paddock_agent::run::{Call, CallStatus, Event, Goal, Purpose, Recovery, Run};
use paddock_harness::text::{counted, inert};
use paddock_harness::view::call::{arguments, refusal};
use paddock_policy::{Action, Verdict};
use parking_lot::Mutex;

use super::{glimpse, markdown, tree};
use crate::{footer, output};

/// How many refusals of one call are shown as they happen. `runs show` has the rest.
const REFUSALS_SHOWN: usize = 5;
/// And how many of the calls that its tool makes.
const NESTED_SHOWN: usize = 5;
const WIDTH: usize = 160;

/// Writes steps to stderr, and at a terminal streams the model's words to stdout.
pub(crate) struct Progress {
    streams: bool,
    /// The reply that is streaming in, where Markdown is rendered.
    reply: Mutex<Option<markdown::Stream>>,
    mid_line: AtomicBool,
    streamed_last_reply: AtomicBool,
}

impl Progress {
    pub(crate) fn new(stream: bool) -> Self {
        Self {
            streams: stream && io::stdout().is_terminal(),
            reply: Mutex::default(),
            mid_line: AtomicBool::default(),
            streamed_last_reply: AtomicBool::default(),
        }
    }

    /// Whether the text of the latest reply is on the screen already.
    pub(crate) fn streamed_last_reply(&self) -> bool {
        self.streamed_last_reply.load(Relaxed)
    }

    /// Shows a piece of a reply.
    pub(crate) fn stream(&self, text: &str) {
        if !self.streams || text.is_empty() {
            return;
        }
        if markdown::is_rendered() {
            self.reply.lock().get_or_insert_default().push(text);
            self.streamed_last_reply.store(true, Relaxed);
        } else {
            footer::set_activity(None);
            let mut stdout = io::stdout().lock();
            let written = stdout.write_all(inert(text).as_bytes()).and_then(|()| stdout.flush());
            self.streamed_last_reply.store(written.is_ok(), Relaxed);
            self.mid_line.store(!text.ends_with('\n'), Relaxed);
        }
    }

    /// Shows what a person would want to know of `event`.
    pub(crate) fn show(&self, run: &Run, event: &Event) {
        self.end_reply();
        let has_model = matches!(run.start.goal, Goal::Task(_));
        let tag = tree::tag(run);
        match event {
            Event::Moved(next) => tree::announce(run, next),
            // Children run together, and one line cannot spin for them all.
            Event::Requested { .. } if run.start.parent.is_some() => {}
            // The root repeats the warnings of its children.
            Event::Warned(_) if run.start.parent.is_some() => {}
            Event::Requested { model, .. } => {
                self.streamed_last_reply.store(false, Relaxed);
                let step =
                    format!("step {}: asking {}", run.steps.len() + 1, glimpse(model, WIDTH));
                if footer::is_available() {
                    footer::set_activity(Some(step));
                } else {
                    output::note(&step);
                }
            }
            Event::Faltered { error, recovery } => {
                output::warn(&format!("{error} ({})", next(*recovery)))
            }
            Event::Summarised(summary, side) => {
                let failure = side.as_ref().and_then(|it| it.error.as_ref());
                let how =
                    failure.map(|error| format!(" without the model ({})", glimpse(error, WIDTH)));
                output::note(&format!(
                    "  summarised {}{}",
                    counted(summary.rounds, "older round"),
                    how.unwrap_or_default()
                ));
            }
            Event::SentBack(reason) => {
                output::note(&format!("  the answer was sent back: {}", glimpse(reason, WIDTH)))
            }
            Event::Aside(Purpose::Nested(_, ordinal), _) if has_model => match ordinal
                .cmp(&NESTED_SHOWN)
            {
                Ordering::Less => {
                    run.calls.last().into_iter().for_each(|it| announce(&format!("{tag}  "), it))
                }
                Ordering::Equal => {
                    output::note(&format!("{tag}  `runs show` has its further calls"))
                }
                Ordering::Greater => {}
            },
            Event::Aside(..) if has_model => {
                run.calls.last().into_iter().for_each(|call| announce(&tag, call))
            }
            Event::Withheld(_, reason) if has_model => {
                output::note(&format!("  the result is withheld: {}", glimpse(reason, WIDTH)))
            }
            Event::Warned(warning) => output::warn(warning),
            Event::Replied { reply, .. } if !reply.calls.is_empty() => {
                if !self.streams && !reply.text.trim().is_empty() {
                    output::note(&format!("{tag}  {}", glimpse(&reply.text, WIDTH)));
                }
                run.unfinished_calls().for_each(|call| announce(&tag, call));
            }
            Event::Judged(id, access) if access.decision.verdict == Verdict::Deny => {
                let of_call = access.deed == paddock_agent::run::Deed::Action(Action::Call);
                let early = |call: &&Call| call.refusals().nth(REFUSALS_SHOWN).is_none();
                if let Some(call) = run.call(*id).filter(|_| !of_call).filter(early) {
                    output::note(&format!(
                        "{tag}  {}",
                        style(refusal(call, access)).yellow().for_stderr()
                    ));
                }
            }
            Event::Observed(id, _) if has_model => match run.call(*id).map(|it| (it, it.purpose)) {
                Some((_, Some(Purpose::Nested(_, NESTED_SHOWN..)))) | None => {}
                Some((call, Some(Purpose::Nested(..)))) => conclude(&format!("{tag}  "), run, call),
                Some((call, _)) => conclude(&tag, run, call),
            },
            _ => {}
        }
    }

    /// Prints what has come of the reply, so that a note goes below it.
    pub(crate) fn end_reply(&self) {
        footer::set_activity(None);
        self.reply.lock().take().into_iter().for_each(markdown::Stream::finish);
        if self.mid_line.swap(false, Relaxed) {
            output::print("");
        }
    }
}

impl Drop for Progress {
    /// A run that is stopped at once has no last event.
    fn drop(&mut self) {
        self.end_reply();
    }
}

fn announce(tag: &str, call: &Call) {
    let (arrow, name) =
        (style("→").cyan().for_stderr(), style(glimpse(&call.name, 64)).bold().for_stderr());
    output::note(&format!("{tag}{arrow} {name} {}", glimpse(&arguments(call), WIDTH)));
}

fn conclude(tag: &str, run: &Run, call: &Call) {
    let status = match call.status() {
        CallStatus::Ok => style(CallStatus::Ok).green(),
        status => style(status).red(),
    };
    let result = style(glimpse(&observation(run, call), WIDTH)).dim().for_stderr();
    let line = format!("{tag}← {} {}: {result}", glimpse(&call.name, 64), status.for_stderr());
    // The reason for a failure is worth a second line, but a glimpse of a result is not.
    match Term::stderr().size_checked().filter(|_| call.status() == CallStatus::Ok) {
        Some((_, width)) => output::note(&truncate_str(&line, width.into(), "…")),
        None => output::note(&line),
    }
}

fn next(recovery: Recovery) -> String {
    match recovery {
        Recovery::Retry { after_ms } => {
            format!("trying again in {:.1} s", after_ms as f64 / 1000.0)
        }
        Recovery::Shrink { ceiling } => format!("trying again within {ceiling} tokens"),
        Recovery::DropThinking => "trying again without the earlier thinking".to_owned(),
        _ => "trying the fallback model".to_owned(),
    }
}
