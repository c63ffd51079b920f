//! Makes a request by adding to the previous one.

use super::fixed::Fixed;
use super::{Context, Request};
use crate::run::Layout;

/// The part of the room for history that is kept free, so that a summary can be asked for at the
/// end of the very request that the provider has cached.
const HEADROOM: f64 = 0.1;
/// Rather than cut a new step to less than this part of the budget, the history is compacted.
const LEAST_FOR_A_STEP: f64 = 0.2;

impl<'a> Context<'a> {
    /// The layout of the last step's request, if all that it showed still holds.
    pub(super) fn previous_layout(&self) -> Option<&'a Layout> {
        let fit = &self.run.steps.last()?.fit;
        let layout = fit.layout.as_ref().filter(|it| it.pager || !self.needs_pager(it));
        layout.filter(|_| !self.run.rewritten && fit.budget == self.budget)
    }

    /// The previous request, the last step and any new passages, unless that is too much.
    pub(super) fn extend(&self, previous: &Layout) -> Option<Request> {
        let (fixed, material) = (self.fixed(previous), self.new_material(previous));
        // After an answer that was sent back, the new search matters more than the cache.
        if self.run.steps.last()?.sent_back.is_some()
            && material.visible < self.run.searches.last().map_or(0, Vec::len)
        {
            return None;
        }
        let steps = previous.steps.start..self.run.steps.len();
        let mut layout = Layout { steps, ..previous.clone() };
        let assemble = |layout: Layout| {
            self.assemble(&fixed, layout, &material).filter(|it| self.has_headroom(&fixed, it))
        };
        assemble(layout.clone()).or_else(|| {
            // The first truncation adds the tool that reads cut results, which breaks the cache anyway.
            previous.pager.then_some(())?;
            let so_far = self.assemble(&fixed, previous.clone(), &material)?;
            let left = self.high_water(&fixed).checked_sub(self.tokens(&so_far))?;
            // The other half is for the steps to come.
            let share = Some(left / 2).filter(|share| *share >= self.share(LEAST_FOR_A_STEP))?;
            let newest = previous.steps.end;
            let (each, _) =
                self.writer(&fixed, &layout).truncate_results(self.run.steps.get(newest)?, share);
            layout.cuts.insert(newest, each?);
            assemble(layout)
        })
    }

    pub(super) fn has_headroom(&self, fixed: &Fixed, request: &Request) -> bool {
        request.bytes <= self.share(1.0 - HEADROOM)
            || self.tokens(request) <= self.high_water(fixed)
    }

    /// The size past which a request has no headroom.
    fn high_water(&self, fixed: &Fixed) -> usize {
        let room = self.budget.saturating_sub(self.minimum_tokens(fixed));
        self.budget - (room as f64 * HEADROOM) as usize
    }

    pub(super) fn tokens(&self, request: &Request) -> usize {
        request.fit.tokens.unwrap_or_else(|| self.tokenizer().count_body(&request.body))
    }
}
