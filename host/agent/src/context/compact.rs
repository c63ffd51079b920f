//! Lays a request out anew: for the first step, and whenever the previous one cannot be extended.

use super::fixed::Fixed;
use super::history::dropped_notice;
use super::{Context, Request, TooBig};
use crate::run::Layout;

/// With less room than this, the newest results need all of it and no more steps are planned for.
const SMALL_ROOM: usize = 1000;

impl Context<'_> {
    /// Every open round whole if that leaves headroom, and otherwise as much as leaves room to grow.
    pub(super) fn compact(&self) -> Result<Request, TooBig> {
        let layout = self.whole_layout();
        let attempt = |layout: Layout| {
            let fixed = self.fixed(&layout);
            let whole = self.assemble(&fixed, layout.clone(), &self.material(usize::MAX));
            if let Some(request) = whole.filter(|it| self.has_headroom(&fixed, it)) {
                return Ok(request);
            }
            let room = self.room(&fixed)?;
            let spare = if room < SMALL_ROOM || self.run.steps.is_empty() { 0 } else { room / 3 };
            Ok(Request { crowded: true, ..self.fill(&fixed, &layout, room - spare)? })
        };
        // Were it offered only from the first cut on, the list of tools would change mid-run.
        let pager = !self.usable_tools().is_empty() && self.has_room_for_pager(&layout);
        attempt(Layout { pager, ..layout.clone() })
            .or_else(|_: TooBig| attempt(Layout { examples: false, ..layout }))
    }

    /// Every open round, with nothing cut.
    pub(super) fn whole_layout(&self) -> Layout {
        let (all, open) = (self.run.steps.len(), self.run.open_rounds().1.len());
        Layout { examples: true, steps: all - open..all, compacted_at: all, ..Layout::default() }
    }

    /// On a very small budget even this one definition takes room that results need more.
    pub(super) fn has_room_for_pager(&self, layout: &Layout) -> bool {
        let fixed = self.fixed(&Layout { pager: true, ..layout.clone() });
        let body = self.encode(&fixed, vec![self.task()]);
        let fits = |size: usize| size.saturating_mul(4) <= self.budget.saturating_mul(3);
        fits(body.to_string().len()) || fits(self.tokenizer().count_body(&body))
    }

    /// What the budget leaves for history and passages.
    pub(super) fn room(&self, fixed: &Fixed) -> Result<usize, TooBig> {
        let tokens = self.floor(fixed);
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
            // The newest results are input too, so passages never take more than half from them.
            let material = self.material(if self.run.steps.is_empty() { room } else { room / 2 });
            let passages = material.placement(self.run, |_| false).map(|it| self.placed_turn(&it));
            let left = room.saturating_sub(self.measure(passages.as_slice()));
            match self.assemble(fixed, self.layout_within(fixed, whole, left), &material) {
                Some(request) => return Ok(request),
                None if room == 0 => {
                    return Err(TooBig { tokens: self.budget, budget: self.budget });
                }
                None => room = room * 9 / 10,
            }
        }
    }

    /// The summary and as many of the newest rounds as `room` holds.
    fn layout_within(&self, fixed: &Fixed, whole: &Layout, room: usize) -> Layout {
        let ((turns, steps), scribe) = (self.run.open_rounds(), self.scribe(fixed, whole));
        let mut layout = Layout { summary_cut: self.summary_cut(room / 2), ..whole.clone() };
        let notice = self.measure(&[dropped_notice(self.run, steps)]);
        layout.notice = notice * 3 <= room;
        // A lone step is either there or leaves all its room to the notice.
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
            let (each, tokens) = scribe.squeeze(step, share);
            let Some(rest) = left.checked_sub(tokens) else { break };
            left = rest;
            layout.steps.start -= 1;
            layout.cuts.extend(each.map(|each| (layout.steps.start, each)));
        }
        if layout.steps != whole.steps {
            left = 0;
        }
        let kept = self.newest_within(turns.iter().map(|it| it.turns().to_vec()), left);
        Layout { dropped_turns: turns.len() - kept, ..layout }
    }
}
