//! A run as an app shows it: text as it is written, with calls, results and asks between.
//!
//! These events are published, and are no stored format. They are made anew from the record each time.

use std::slice;

use paddock_agent::run::{Call, CallId, CallStatus, Choice, Ending, Event, Goal, Purpose, Run};
use paddock_agent::{Checked, observation};
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::call::arguments;
use super::report::Report;
use crate::config::Config;

/// One event of a stream. Ignore a `type` that you do not know.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum StreamEvent {
    /// The first event of every connection. All that has happened follows, so forget what you have.
    #[schema(title = "StartEvent")]
    Start {
        /// The run's id.
        run_id: String,
    },
    /// More of the current message. A `call` ends a message, and the last one is the answer.
    #[schema(title = "TextEvent")]
    Text {
        /// What to append.
        text: String,
    },
    /// The current message is void, since its request failed or it was turned down.
    #[schema(title = "WithdrawnEvent")]
    Withdrawn,
    /// A tool is to be called.
    #[schema(title = "CallEvent")]
    Call {
        /// The call's id.
        id: String,
        /// The tool's name, as the model wrote it.
        tool: String,
        /// The arguments, or their text if that is not JSON.
        args: Value,
        /// The call whose tool makes this one, if it is not the model's.
        parent: Option<String>,
    },
    /// A call has ended.
    #[schema(title = "ResultEvent")]
    Result {
        /// The call's id.
        id: String,
        /// `ok`, `error`, `denied` or `unknown`.
        #[schema(value_type = String)]
        status: CallStatus,
        /// Its output, or why it has none.
        text: String,
    },
    /// A person has to decide.
    #[schema(title = "AskEvent")]
    Ask {
        /// The id under `/v1/approvals`.
        id: String,
        /// The call that waits, unless it is about the whole run.
        call: Option<String>,
        /// Why.
        reason: String,
    },
    /// An ask was answered.
    #[schema(title = "AnsweredEvent")]
    Answered {
        /// The ask's id.
        id: String,
        /// Whether with a yes.
        approved: bool,
    },
    /// The last event.
    #[schema(title = "EndEvent")]
    End {
        /// How the run stands.
        run: Box<Report>,
    },
}

/// Turns the events of a tree of runs, and the pieces of its root's replies, into a stream.
///
/// The record does not say whether an answer had to be checked, so from there it is given only once
/// the run has finished. Before that it can come as pieces, which the loop holds back if it must.
pub struct Stream {
    /// What has been given of the current message.
    message: String,
    /// Whether no text of the model's may be given but an accepted answer.
    checks_answers: bool,
    checks_results: bool,
    /// The calls that have ended, and whose results a validator may yet withhold, by their run.
    unchecked: Vec<(String, CallId)>,
}

/// The id of a call in a stream. It is no ask's.
pub fn call_id(run_id: &str, call: CallId) -> String {
    format!("{run_id}-call-{}", call.0)
}

/// Whether a stream has the call `id`: one that the model or the user asked for, or that such a one made.
pub fn shows(run: &Run, id: CallId) -> bool {
    let is_check = run.start.parent.is_some() && matches!(run.start.goal, Goal::Call { .. });
    !is_check && run.callers(id).last().or(run.call(id)).is_some_and(|call| call.purpose.is_none())
}

impl Stream {
    /// One that holds back what the validators of `config` have to see first.
    pub fn new(config: &Config) -> Self {
        let checks = |what| config.validators.iter().any(|it| it.check == what);
        Self {
            message: String::new(),
            checks_answers: checks(Checked::Answer) || config.context.require_evidence,
            checks_results: checks(Checked::Result),
            unchecked: Vec::new(),
        }
    }

    /// What follows from `event`, which has led to `run`.
    pub fn observe(&mut self, run: &Run, event: &Event) -> Vec<StreamEvent> {
        let mut events = self.checked_results(run, event);
        if run.start.parent.is_none() {
            events.extend(self.text(run, event));
        }
        let id = |call: CallId| call_id(&run.id, call);
        let mut announce = |calls: &[Call]| {
            events.extend(calls.iter().filter(|call| shows(run, call.id)).map(|call| {
                StreamEvent::Call {
                    id: id(call.id),
                    tool: call.name.clone(),
                    args: call.args().cloned().unwrap_or_else(|| arguments(call).into()),
                    parent: call.caller().map(id),
                }
            }));
        };
        match event {
            Event::Started(_) | Event::Replied { .. } => announce(run.latest_calls()),
            Event::Aside(Purpose::Nested(..), _) => {
                announce(run.calls.last().map_or(&[], slice::from_ref))
            }
            Event::Observed(call, _) if shows(run, *call) => match self.checks_results {
                true => self.unchecked.push((run.id.clone(), *call)),
                false => events.extend(result(run, *call)),
            },
            Event::Asked(ask) => {
                let call = ask.call().filter(|call| shows(run, *call)).map(id);
                events.push(StreamEvent::Ask {
                    id: ask.id.clone(),
                    call,
                    reason: ask.reason.clone(),
                });
            }
            Event::Answered(id, answer) => {
                let approved = !matches!(answer.choice, Choice::No(_));
                events.push(StreamEvent::Answered { id: id.clone(), approved });
            }
            _ => {}
        }
        events
    }

    fn checked_results(&mut self, run: &Run, event: &Event) -> Vec<StreamEvent> {
        let are_checked = matches!(
            event,
            Event::Requested { .. } | Event::Stopped(Ending::Finished | Ending::Failed { .. })
        );
        let checked = self.unchecked.extract_if(.., |(id, _)| are_checked && *id == run.id);
        checked.filter_map(|(_, call)| result(run, call)).collect()
    }

    /// What an event of the root does to the current message.
    fn text(&mut self, run: &Run, event: &Event) -> Vec<StreamEvent> {
        let unchecked = |text| if self.checks_answers { "" } else { text };
        match event {
            Event::Started(_) => vec![StreamEvent::Start { run_id: run.id.clone() }],
            Event::Replied { reply, .. } if !reply.calls.is_empty() => {
                let remark = self.settle(unchecked(&reply.text));
                self.message.clear();
                remark
            }
            Event::Stopped(Ending::Waiting) => Vec::new(),
            Event::Stopped(Ending::Finished | Ending::Unanswered(_)) => {
                self.settle(run.answer().unwrap_or_default())
            }
            // An answer that was cut short is still the run's.
            Event::Stopped(Ending::Limit { partial, .. })
                if run.steps.last().is_some_and(|it| it.reply.text == *partial) =>
            {
                self.settle(unchecked(partial))
            }
            Event::Requested { .. }
            | Event::Faltered { .. }
            | Event::SentBack(_)
            | Event::Stopped(_) => self.settle(""),
            _ => Vec::new(),
        }
    }

    /// The model has written `piece` more.
    pub fn append(&mut self, piece: &str) -> StreamEvent {
        self.message.push_str(piece);
        StreamEvent::Text { text: piece.to_owned() }
    }

    /// The model has written `text` so far.
    pub fn catch_up(&mut self, text: &str) -> Option<StreamEvent> {
        text.strip_prefix(&self.message)
            .filter(|rest| !rest.is_empty())
            .map(|rest| self.append(rest))
    }

    /// What makes the current message `text`. Pieces have no white space at either end.
    fn settle(&mut self, text: &str) -> Vec<StreamEvent> {
        let text = text.trim();
        let is_void = !text.starts_with(&self.message);
        if is_void {
            self.message.clear();
        }
        is_void.then_some(StreamEvent::Withdrawn).into_iter().chain(self.catch_up(text)).collect()
    }
}

fn result(run: &Run, id: CallId) -> Option<StreamEvent> {
    let call = run.call(id)?;
    let text = observation(run, call).into_owned();
    Some(StreamEvent::Result { id: call_id(&run.id, id), status: call.status(), text })
}
