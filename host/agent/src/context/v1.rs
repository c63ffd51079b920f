//! How version 0.1.0 built a request, so that the runs that it stored still replay byte for byte.
//! It laid every request out anew, with the passages last. No live run uses any of this.

use std::borrow::Cow;

use super::{Context, Request, TooBig};
use crate::model::ToolSpec;
use crate::run::{Layout, Step};

/// Assumed for every model whose window was not in the config.
const WINDOW: u32 = 32_768;
/// How many of the latest rounds were never summarised.
const WHOLE_ROUNDS: usize = 5;
/// The part of the budget past which older ones were.
const THRESHOLD: f64 = 0.6;
/// How many rounds a later summary waited for.
const BATCH: usize = 3;

/// The standard tools whose descriptions have since gained a sentence, each with what it was.
const DESCRIPTIONS: [(&str, &str); 4] = [
    ("edit_file", "Replaces one passage of a text file."),
    (
        "search_files",
        "Finds text in the contents and names of files, ignoring case. Gives path:line: text.",
    ),
    ("update_note", "Replaces the text under a heading, or the whole note."),
    ("write_file", "Creates a text file and its folders, or replaces the whole file."),
];

/// `tools`, as that version described them.
pub(crate) fn tools(tools: &[ToolSpec]) -> Vec<ToolSpec> {
    let described = |tool: &ToolSpec| {
        let is_meant =
            |(name, then): &&(&str, &str)| *name == tool.name && tool.description.starts_with(then);
        let description =
            DESCRIPTIONS.iter().find(is_meant).map_or(&*tool.description, |(_, then)| then);
        ToolSpec { description: description.to_owned(), ..tool.clone() }
    };
    tools.iter().map(described).collect()
}

impl Context<'_> {
    /// This context, as that version saw it.
    pub(crate) fn into_v1(self) -> Self {
        let encoder = &self.model.encoder_v1;
        let window = self.model.context_window().unwrap_or(WINDOW);
        let budget = self.settings.budget.limit(window, encoder.max_tokens());
        let budget = budget.min(self.run.ceiling.unwrap_or(usize::MAX));
        Self { budget, encoder: Cow::Borrowed(encoder), v1: true, ..self }
    }

    pub(super) fn fill_v1(&self, whole: &Layout) -> Result<Request, TooBig> {
        let fixed = self.fixed(whole);
        let dropped = |step: &Step| step.fit.dropped_steps > 0;
        let hopeless =
            self.run.steps.last().is_some_and(dropped) && whole.steps.len() > WHOLE_ROUNDS;
        let uncut = || self.assemble(&fixed, whole.clone(), &self.material(usize::MAX));
        match (!hopeless).then(uncut).flatten() {
            Some(request) => Ok(request),
            None => self.fill(&fixed, whole, self.room(&fixed)?),
        }
    }

    /// How many of the `open` rounds were summarised before `request` could be sent.
    pub(super) fn due_v1(&self, request: &Request, open: usize) -> usize {
        let (older, threshold) = (open.saturating_sub(WHOLE_ROUNDS), self.share(THRESHOLD));
        let enough = older >= if self.run.summary.is_some() { BATCH } else { 1 };
        let history_full = || request.fit.dropped_steps > 0 || self.tokens(request) > threshold;
        if enough && history_full() { older } else { 0 }
    }
}
