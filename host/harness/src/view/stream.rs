//! A run as an app shows it: text as it is written, with calls, results and asks between.
//!
//! These events are published, and are no stored format. They are made anew from the record each time.

use paddock_agent::observation;
use paddock_agent::run::{Call, CallId, CallStatus, Choice, Ending, Event, Goal, Purpose, Run};
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::call::arguments;
use super::report::Report;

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
#[derive(Default)]
pub struct Stream {
    /// What has been given of the current message.
    message: String,
}

/// The id of a call in a stream.
pub fn call_id(run_id: &str, call: CallId) -> String {
    format!("{run_id}-{}", call.0)
}

impl Stream {
    /// What follows from `event`, which has led to `run`.
    pub fn observe(&mut self, run: &Run, event: &Event) -> Vec<StreamEvent> {
        let is_root = run.start.parent.is_none();
        let id = |call: CallId| call_id(&run.id, call);
        let announce = |call: &Call| StreamEvent::Call {
            id: id(call.id),
            tool: call.name.clone(),
            args: call.args().cloned().unwrap_or_else(|| arguments(call).into()),
            parent: call.caller().map(id),
        };
        match event {
            Event::Started(start) => {
                let start_event = is_root.then(|| StreamEvent::Start { run_id: run.id.clone() });
                let call = run.calls.first().filter(|_| matches!(start.goal, Goal::Call { .. }));
                start_event.into_iter().chain(call.map(announce)).collect()
            }
            Event::Replied { reply, .. } if !reply.calls.is_empty() => {
                let remark = if is_root { self.settle(&reply.text) } else { Vec::new() };
                self.message.clear();
                remark.into_iter().chain(run.latest_calls().iter().map(announce)).collect()
            }
            Event::Aside(Purpose::Nested(..), _) if !is_hosts(run, run.calls.last()) => {
                run.calls.last().map(announce).into_iter().collect()
            }
            Event::Observed(call, _) if !is_hosts(run, run.call(*call)) => {
                let result = |call: &Call| StreamEvent::Result {
                    id: id(call.id),
                    status: call.status(),
                    text: observation(run, call).into_owned(),
                };
                run.call(*call).map(result).into_iter().collect()
            }
            Event::Asked(ask) => {
                let call = ask.call().filter(|call| !is_hosts(run, run.call(*call))).map(id);
                vec![StreamEvent::Ask { id: ask.id.clone(), call, reason: ask.reason.clone() }]
            }
            Event::Answered(id, answer) => {
                vec![StreamEvent::Answered {
                    id: id.clone(),
                    approved: !matches!(answer.choice, Choice::No(_)),
                }]
            }
            Event::Stopped(Ending::Waiting) => Vec::new(),
            Event::Stopped(Ending::Finished | Ending::Unanswered(_)) if is_root => {
                self.settle(run.answer().unwrap_or_default())
            }
            Event::Requested { .. }
            | Event::Faltered { .. }
            | Event::SentBack(_)
            | Event::Stopped(_)
                if is_root =>
            {
                self.settle("")
            }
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

    /// What makes the current message `text`.
    fn settle(&mut self, text: &str) -> Vec<StreamEvent> {
        let is_void = !text.starts_with(&self.message);
        if is_void {
            self.message.clear();
        }
        is_void.then_some(StreamEvent::Withdrawn).into_iter().chain(self.catch_up(text)).collect()
    }
}

/// Whether `call` is one that the host makes for its own ends, or is made by such a one.
fn is_hosts(run: &Run, call: Option<&Call>) -> bool {
    call.is_none_or(|call| run.callers(call.id).last().unwrap_or(call).purpose.is_some())
}
