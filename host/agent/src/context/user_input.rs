//! What a person added to a turn besides its task: attachments, and words typed while it ran.

use super::{Context, escape_tags, observation};
use crate::model::Turn;
use crate::prompts::say;
use crate::run::{Call, Step};

/// The part of the budget for the attachments of one step together, and that for its words.
const SHARE: f64 = 0.25;

impl<'a> Context<'a> {
    /// What the person added during `step`.
    pub(super) fn added_during(&self, step: &Step) -> Vec<Turn<'a>> {
        if step.steering.is_empty() && step.attachments.is_empty() {
            return Vec::new();
        }
        let words = self.clip(&step.steering.join("\n\n"), self.share(SHARE)).into_owned();
        let words = Some(words).filter(|words| !words.is_empty());
        let attached = self.attached(Some(step)).into_iter().map(|(_, text)| text);
        words.into_iter().chain(attached).map(|text| Turn::User(text.into())).collect()
    }

    /// The attachments of `step`, or else of the task, each with the message that shows it.
    pub(super) fn attached(&self, step: Option<&Step>) -> Vec<(&'a Call, String)> {
        let calls = self.run.attachments(step);
        let room = self.share(SHARE) / calls.len().max(1);
        let ended = calls.into_iter().filter(|call| call.outcome.is_some());
        ended.map(|call| (call, self.attachment(call, room))).collect()
    }

    fn attachment(&self, call: &Call, tokens: usize) -> String {
        let newest = self.run.newest(call);
        let result = if newest.id == call.id && !call.outdated.is_empty() {
            let files: Vec<_> = call.outdated.iter().map(ToString::to_string).collect();
            say!("context/outdated", files = files.join(", ")).into()
        } else {
            observation(self.run, newest)
        };
        say!(
            "context/attachment",
            tool = call.name,
            arguments = escape_tags(&call.args().map(ToString::to_string).unwrap_or_default()),
            text = escape_tags(&self.clip(&result, tokens)),
        )
    }
}
