//! Lays a request out anew: for the first step, and whenever the previous one cannot be extended.

use super::fixed::Fixed;
use super::history::dropped_notice;
use super::{Context, Request, TooBig};
use crate::run::Layout;

/// With less room than this, the newest results need all of it and no more steps are planned for.
const SMALL_ROOM: usize = 1000;

impl Context<'_> {
    /// Lays the request out again, with every unsummarized round if that leaves headroom. Otherwise it
    /// truncates and sets `history_full`, on which `summary.rs` acts.
    pub(super) fn rebuild(&self) -> Result<Request, TooBig> {
        self.with_what_fits(|layout| {
            let fixed = self.fixed(layout);
            let whole = self.assemble(&fixed, layout.clone(), &self.material(usize::MAX));
            if let Some(request) = whole.filter(|it| self.has_headroom(&fixed, it)) {
                return Ok(request);
            }
            let room = self.room(&fixed)?;
            let spare = if room < SMALL_ROOM || self.run.steps.len() <= 1 { 0 } else { room / 3 };
            Ok(Request { history_full: true, ..self.fill(&fixed, layout, room - spare)? })
        })
    }

    /// What `build` makes of the whole layout, with examples if there is room for them, and with
    /// the pager from the first cut on. A small model is misled by a tool that it has no use for.
    pub(super) fn with_what_fits(
        &self,
        build: impl Fn(&Layout) -> Result<Request, TooBig>,
    ) -> Result<Request, TooBig> {
        let mut layout = self.whole_layout();
        layout.pager = self.needs_pager(&layout);
        let Ok(request) = build(&layout) else {
            return build(&Layout { examples: false, ..layout });
        };
        let is_first_cut = request.fit.cut_results > 0 && !layout.pager;
        let paged = is_first_cut.then(|| build(&Layout { pager: true, ..layout }).ok()).flatten();
        let shows_a_step =
            |it: &Request| it.fit.dropped_steps < self.run.unsummarized_rounds().1.len();
        Ok(paged.filter(shows_a_step).unwrap_or(request))
    }

    /// Every open round, with nothing cut.
    pub(super) fn whole_layout(&self) -> Layout {
        let (all, open) = (self.run.steps.len(), self.run.unsummarized_rounds().1.len());
        Layout { examples: true, steps: all - open..all, compacted_at: all, ..Layout::default() }
    }

    /// Whether a result has been shortened. On a very small budget even the pager's definition
    /// takes room that results need more.
    pub(super) fn needs_pager(&self, layout: &Layout) -> bool {
        let condensed = self.run.calls.iter().any(|call| matches!(call.condensed, Some(Some(_))));
        let minimum_tokens =
            || self.minimum_tokens(&self.fixed(&Layout { pager: true, ..layout.clone() }));
        let is_cut = self.run.steps.iter().any(|step| step.fit.cut_results > 0);
        (condensed || is_cut || self.run.start.conversation.pager)
            && minimum_tokens().saturating_mul(4) <= self.budget.saturating_mul(3)
    }

    /// What the budget leaves for history and passages.
    pub(super) fn room(&self, fixed: &Fixed) -> Result<usize, TooBig> {
        let tokens = self.minimum_tokens(fixed);
        self.budget.checked_sub(tokens).ok_or(TooBig { tokens, budget: self.budget })
    }

    /// A request with as much of `whole` as `room` holds.
    pub(super) fn fill(
        &self,
        fixed: &Fixed,
        whole: &Layout,
        mut room: usize,
    ) -> Result<Request, TooBig> {
        // The parts are measured one by one, which can be a little short of their cost together.
        loop {
            // The summary holds the to-dos, so it is served first.
            let (summary_room, shared) = self.divide(whole, room);
            // The newest results are input too, so passages never take more than half from them.
            let material =
                self.material(if self.run.steps.is_empty() { shared } else { shared / 2 });
            let passages = material.placement(self.run, |_| false).map(|it| self.placed_turn(&it));
            let left = room.saturating_sub(self.measure(passages.as_slice()));
            let summary_cut = self.summary_cut(summary_room.unwrap_or(left / 2));
            let whole = &Layout { summary_cut, ..whole.clone() };
            match self.assemble(fixed, self.layout_within(fixed, whole, left), &material) {
                Some(request) => return Ok(request),
                None if room == 0 => {
                    return Err(TooBig { tokens: self.budget, budget: self.budget });
                }
                None => room = room * 9 / 10,
            }
        }
    }

    /// The most of `room` that the summary may take, and what it leaves.
    fn divide(&self, whole: &Layout, room: usize) -> (Option<usize>, usize) {
        if self.v1 {
            return (None, room);
        }
        let (most, needed) = (room * 2 / 3, self.measure(self.summary_turn(whole).as_slice()));
        (Some(most), room - needed.min(most))
    }

    /// The summary and as many of the newest rounds as `room` holds.
    fn layout_within(&self, fixed: &Fixed, whole: &Layout, room: usize) -> Layout {
        let ((turns, steps), writer) = (self.run.unsummarized_rounds(), self.writer(fixed, whole));
        let mut layout = whole.clone();
        let notice = self.measure(&[dropped_notice(self.run, steps)]);
        layout.notice = notice * 3 <= room;
        // With one step, nothing is reserved: the notice appears only if that step is dropped.
        let reserved = if layout.notice && steps.len() > 1 { notice } else { 0 };
        let summary = self.measure(self.summary_turn(&layout).as_slice());
        let mut left = room.saturating_sub(reserved + summary);

        layout.steps.start = layout.steps.end;
        for (age, step) in steps.iter().rev().enumerate() {
            // The model has yet to read the newest results, so they get most of the room.
            let share = match age {
                0 if steps.len() + turns.len() == 1 => left,
                0 => left * 3 / 4,
                _ => room / 4,
            };
            let (each, tokens) = writer.truncate_results(step, share);
            let Some(rest) = left.checked_sub(tokens) else { break };
            left = rest;
            layout.steps.start -= 1;
            layout.cuts.extend(each.map(|each| (layout.steps.start, each)));
        }
        if layout.steps != whole.steps {
            left = 0;
        }
        let kept = self.newest_within(turns.iter().map(|it| it.turns()), left);
        Layout { dropped_turns: turns.len() - kept, ..layout }
    }
}
