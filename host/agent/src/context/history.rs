//! The summary, the earlier turns and the steps, as a layout has them.

use super::fixed::Fixed;
use super::step_writer::Block;
use super::{Context, squashed};
use crate::model::Turn;
use crate::prompts::say;
use crate::run::{Layout, Run, Step};

/// The fewest tokens that a summary is worth cutting to.
const SMALLEST_SUMMARY: usize = 48;

/// What a request holds of the run's past.
pub(super) struct History<'a> {
    pub summary: Option<Turn<'a>>,
    pub dropped_steps: usize,
    dropped_turns: usize,
    /// How many of the earlier `turns` go before the summary. `None` if it follows the task.
    summary_after: Option<usize>,
    notice: Option<Turn<'a>>,
    turns: Vec<Turn<'a>>,
    /// Each with its number.
    steps: Vec<(usize, Block<'a>)>,
}

impl<'a> History<'a> {
    /// All the turns of a request, with each of `passages` before the step of its number.
    pub(super) fn turns<'t>(
        &'t self,
        opening: &'t [Turn<'a>],
        passages: &'t [(usize, Turn<'a>)],
    ) -> Vec<Turn<'t>> {
        let summary = |here: bool| self.summary.iter().filter(move |_| here);
        let (first, others) = self.turns.split_at(self.summary_after.unwrap_or(0));
        let before = first.iter().chain(summary(self.summary_after.is_some())).chain(others);
        let after = summary(self.summary_after.is_none()).chain(&self.notice);
        let steps = self.steps.iter().flat_map(|(at, it)| it.turns.iter().map(|turn| (*at, turn)));
        let mut rest: Vec<_> = passages.iter().map(|(at, turn)| (*at, turn)).chain(steps).collect();
        rest.sort_by_key(|(at, _)| *at);
        let rest = rest.into_iter().map(|(_, turn)| turn);
        before.chain(opening).chain(after).chain(rest).map(Turn::borrowed).collect()
    }

    pub(super) fn rounds(&self) -> impl Iterator<Item = &Turn<'a>> {
        let steps = self.steps.iter().flat_map(|(_, block)| &block.turns);
        self.turns.iter().chain(&self.notice).chain(steps)
    }

    pub(super) fn cut_results(&self) -> usize {
        self.steps.iter().map(|(_, block)| block.cut.len()).sum()
    }

    /// Whether every round is in it, or else in its summary.
    pub(super) fn is_complete(&self) -> bool {
        self.dropped_steps + self.dropped_turns == 0
    }

    /// The results as the model sees them, if they are `needed`, to look for passages in.
    pub(super) fn squashed_results(&self, needed: bool) -> String {
        let results = self.rounds().filter(|_| needed).flat_map(|turn| match turn {
            Turn::Step { results, .. } => results.as_slice(),
            Turn::User(_) | Turn::Answer(_) => &[],
        });
        results.map(|result| squashed(&result.text)).collect()
    }

    pub(super) fn left_out(&self, run: &Run) -> Vec<String> {
        let summarised = run.summary.as_ref().map_or(0, |summary| summary.rounds);
        let has_lost_summary = run.summary.is_some() && self.summary.is_none();
        let sorts = [
            (summarised, "older round", ": summarised"),
            (usize::from(has_lost_summary), "summary", ": no room"),
            (self.dropped_turns, "round", " of earlier turns: no room"),
            (self.dropped_steps, "old step", ": no room"),
        ];
        let rounds =
            sorts.into_iter().filter(|(count, ..)| *count > 0).map(|(count, noun, rest)| {
                format!("{count} {noun}{}{rest}", if count == 1 { "" } else { "s" })
            });
        let cut = self.steps.iter().flat_map(|(_, block)| &block.cut);
        rounds.chain(cut.map(|id| format!("the middle of result {id}: too long"))).collect()
    }
}

impl<'a> Context<'a> {
    pub(super) fn history(&self, fixed: &Fixed, layout: &Layout) -> History<'a> {
        let (run, writer) = (self.run, self.writer(fixed, layout));
        let (past, open) = run.unsummarized_rounds();
        let first_open = run.steps.len() - open.len();
        let dropped = run.steps.get(first_open..layout.steps.start).unwrap_or_default();
        let shown = run.steps.iter().enumerate().take(layout.steps.end).skip(layout.steps.start);
        // A turn keeps its opening while any of it is shown, and a summary of its start follows that.
        let (mut turns, mut lead) = (Vec::new(), 0);
        if let Some([first, others @ ..]) = past.get(layout.dropped_turns..) {
            turns = first.opening();
            lead = if first.index > 0 || first.turn.partly_summarised { turns.len() } else { 0 };
            turns.extend(first.body().into_iter().chain(others.iter().flat_map(|it| it.turns())));
        }
        let covers_no_step = run.summary.as_ref().is_some_and(|it| it.rounds <= run.past_rounds());
        History {
            summary: self.summary_turn(layout),
            summary_after: covers_no_step.then_some(lead),
            dropped_steps: dropped.len(),
            dropped_turns: layout.dropped_turns,
            notice: (layout.notice && !dropped.is_empty()).then(|| dropped_notice(run, dropped)),
            turns,
            steps: shown
                .map(|(at, step)| (at, writer.step(step, layout.cuts.get(&at).copied())))
                .collect(),
        }
    }

    /// `room`, if the summary has to be cut to it.
    pub(super) fn summary_cut(&self, room: usize) -> Option<usize> {
        let text = self.run.summary.as_ref()?.to_string();
        (room < SMALLEST_SUMMARY || !self.fits(&text, room)).then_some(room)
    }

    pub(super) fn summary_turn(&self, layout: &Layout) -> Option<Turn<'a>> {
        let text = self.run.summary.as_ref()?.to_string();
        match layout.summary_cut {
            None => Some(Turn::User(text.into())),
            Some(..SMALLEST_SUMMARY) => None,
            Some(room) => Some(Turn::User(self.clip(&text, room).into_owned().into())),
        }
    }

    /// How many of the last `rounds` fit `room` together.
    pub(super) fn newest_within(
        &self,
        rounds: impl DoubleEndedIterator<Item = Vec<Turn<'a>>>,
        room: usize,
    ) -> usize {
        let left = rounds.rev().scan(room, |left, round| {
            *left = left.checked_sub(self.measure(&round))?;
            Some(*left)
        });
        left.count()
    }
}

/// Names the last calls that were left out, so that the model does not simply make them again.
pub(super) fn dropped_notice(run: &Run, dropped: &[Step]) -> Turn<'static> {
    let calls = dropped.iter().rev().flat_map(|step| run.calls_of(step).iter().rev());
    let mut last: Vec<_> =
        calls.take(3).map(|it| format!("{:.64} ({})", it.name, it.status())).collect();
    last.reverse();
    Turn::User(say!("context/dropped-steps", steps = dropped.len(), calls = last.join(", ")).into())
}
