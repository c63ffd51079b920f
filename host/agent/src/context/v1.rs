//! How version 0.1.0 built a request, so that the runs that it stored still replay byte for byte.
//! It laid every request out anew, with the passages last. No live run uses any of this.

use std::borrow::Cow;

use super::{Context, Request, TooBig};
use crate::run::{Layout, Step};

/// The fewest tokens that a cut result was left with.
pub(super) const SMALLEST_CUT: usize = 48;
/// Assumed for every model whose window was not in the config.
const WINDOW: u32 = 32_768;
/// How many of the latest rounds were never summarised.
const WHOLE_ROUNDS: usize = 5;
/// The part of the budget past which older ones were.
const THRESHOLD: f64 = 0.6;
/// How many rounds a later summary waited for.
const BATCH: usize = 3;

impl Context<'_> {
    /// This context, as that version saw it.
    pub(crate) fn into_v1(self) -> Self {
        let encoder = &self.model.encoder_v1;
        let window = self.model.context_window().unwrap_or(WINDOW);
        let budget = self.agent.budget.limit(window, encoder.max_tokens());
        let budget = budget.min(self.run.ceiling.unwrap_or(usize::MAX));
        Self { budget, encoder: Cow::Borrowed(encoder), v1: true, ..self }
    }

    pub(super) fn build_v1(&self) -> Result<Request, TooBig> {
        let (run, mut layout) = (self.run, self.whole_layout());
        // The pager was offered from the first cut on.
        let condensed = run.calls.iter().any(|call| matches!(call.condensed, Some(Some(_))));
        layout.pager = (condensed || run.steps.iter().any(|step| step.fit.cut_results > 0))
            && self.has_room_for_pager(&layout);
        let Ok(request) = self.fill_v1(&layout) else {
            return self.fill_v1(&Layout { examples: false, ..layout });
        };
        let wants_pager = request.fit.cut_results > 0 && !layout.pager;
        let paged = wants_pager.then(|| self.fill_v1(&Layout { pager: true, ..layout }).ok());
        let shows_a_step = |it: &Request| it.fit.dropped_steps < run.open_rounds().1.len();
        Ok(paged.flatten().filter(shows_a_step).unwrap_or(request))
    }

    fn fill_v1(&self, whole: &Layout) -> Result<Request, TooBig> {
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
        let crowded = || request.fit.dropped_steps > 0 || self.tokens(request) > threshold;
        if enough && crowded() { older } else { 0 }
    }
}
