//! What a person adds to a run while it goes on.

use std::sync::Arc;

use parking_lot::Mutex;

use super::act::{CallRunner, RunStop};
use crate::model::ToolCall;
use crate::run::{Call, Event, Purpose, Run};

/// Messages that wait for a run's next step. Clones share them.
#[derive(Clone, Debug, Default)]
pub struct Inbox(Arc<Mutex<Vec<UserMessage>>>);

/// One message in an [`Inbox`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct UserMessage {
    /// The person's own words, which rules trust. `None` if the attachments go with the task.
    pub text: Option<String>,
    /// Calls whose results the model is shown as data. They pass the gate like any other.
    pub attachments: Vec<ToolCall>,
}

impl Inbox {
    /// Adds a message.
    pub fn send(&self, text: Option<String>, attachments: Vec<ToolCall>) {
        self.0.lock().push(UserMessage { text, attachments });
    }

    /// Removes the messages that no step has taken.
    pub fn take(&self) -> Vec<UserMessage> {
        std::mem::take(&mut self.0.lock())
    }

    /// Words follow a step, so before the first one they stay here.
    fn take_due(&self, steps: usize) -> Vec<UserMessage> {
        self.0.lock().extract_if(.., |message| steps > 0 || message.text.is_none()).collect()
    }
}

impl CallRunner<'_> {
    /// Puts the waiting messages on record, and reads their attachments.
    pub(super) async fn receive(&self, inbox: &Inbox) -> Result<(), RunStop> {
        let steps = self.recorder.read(|run| run.steps.len());
        for UserMessage { text, attachments } in inbox.take_due(steps) {
            let calls = attachments.into_iter().map(|call| Event::Aside(Purpose::Attachment, call));
            for event in text.map(Event::Steered).into_iter().chain(calls) {
                self.recorder.record(event);
            }
        }
        // A resumed run finds here the attachments that waited for a person.
        let open: Vec<_> = self.recorder.read(|run| {
            latest(run).iter().filter(|call| call.outcome.is_none()).map(|call| call.id).collect()
        });
        for id in open {
            self.run_together(&[id]).await?;
        }
        self.validate_results(latest).await
    }
}

/// The attachments that the model has yet to see.
fn latest(run: &Run) -> Vec<&Call> {
    run.attachments(run.steps.last())
}
