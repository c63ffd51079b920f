//! A run as a turn of a conversation: the state that it has of the turns before it.

use std::collections::BTreeSet;

use paddock_policy::GuestPath;

use super::transcript::{Message, PastResult, PastRound, Transcript};
use super::{Call, CallId, Removal, Run, Source, Step};
use crate::knowledge::Passage;
use crate::model::{Reply, ToolCall};

impl Run {
    /// The number by which the model knows a call's result. It counts on from turn to turn.
    pub fn result_number(&self, call: CallId) -> usize {
        self.start.conversation.results + call.0
    }

    /// The call of this run whose result has that number.
    pub(crate) fn numbered(&self, result: usize) -> Option<&Call> {
        self.call(CallId(result.checked_sub(self.start.conversation.results)?))
    }

    /// Whether it or a child has changed a file, even if that was undone.
    pub fn has_written(&self) -> bool {
        let by_review = self.stage.undone > 0 || !self.stage.landed.is_empty();
        by_review || self.tree().flat_map(|run| &run.calls).any(|call| call.landed().is_some())
    }

    /// The paths whose changes by it or a child were undone.
    pub(crate) fn undone_paths(&self) -> BTreeSet<&GuestPath> {
        let calls = || self.tree().flat_map(|run| &run.calls);
        let own = calls().filter(|call| call.undone).filter_map(Call::landed).map(|it| &it.changes);
        let held = calls().filter_map(|call| call.held.as_ref());
        let reviewed = held.filter(|hold| hold.order < self.stage.undone).map(|it| &it.changes);
        own.chain(reviewed).flatten().map(|change| &change.path).collect()
    }

    /// The files behind the results of earlier turns that are watched for changes.
    pub fn past_inputs(&self) -> impl Iterator<Item = &GuestPath> {
        self.past_sources().flat_map(|(_, source)| source.inputs.keys())
    }

    /// How many rounds its earlier turns have, summarised or not.
    pub(crate) fn past_rounds(&self) -> usize {
        self.past.iter().map(|turn| turn.rounds.len()).sum()
    }

    /// The rounds of earlier turns and the steps that no summary covers.
    pub(crate) fn unsummarized_rounds(&self) -> (Vec<PastRound<'_>>, &[Step]) {
        let covered = self.summary.as_ref().map_or(0, |it| it.rounds);
        let past = self.past.iter().flat_map(|turn| {
            let rounds = turn.rounds.iter().enumerate();
            rounds.map(move |(index, messages)| PastRound { turn, index, messages })
        });
        let steps = self.steps.get(covered.saturating_sub(self.past_rounds())..);
        (past.skip(covered).collect(), steps.unwrap_or_default())
    }

    /// The messages of earlier turns that no summary covers.
    fn past_messages(&self) -> impl Iterator<Item = &Message> {
        self.unsummarized_rounds().0.into_iter().enumerate().flat_map(|(place, round)| {
            let opens = place == 0 || round.index == 0;
            round.turn.opening.iter().filter(move |_| opens).chain(round.messages)
        })
    }

    /// The results of earlier turns that the model sees.
    pub(crate) fn past_results(&self) -> impl Iterator<Item = &PastResult> {
        self.past_messages().flat_map(Message::results).filter(|it| it.removed.is_none())
    }

    /// The passages of earlier turns that the model sees.
    pub(crate) fn past_passages(&self) -> impl Iterator<Item = &Passage> {
        self.past_messages().flat_map(Message::passages)
    }

    /// Where each of those results came from, with its place among all results of earlier turns.
    pub(crate) fn past_sources(&self) -> impl Iterator<Item = (usize, &Source)> {
        let shown: Vec<_> = self.past_results().collect();
        let all = self.past.iter().flat_map(Transcript::messages).flat_map(Message::results);
        let is_shown = move |result| shown.iter().any(|it| std::ptr::eq(*it, result));
        all.enumerate()
            .filter(move |(_, result)| is_shown(*result))
            .filter_map(|(place, result)| Some((place, result.source.as_ref()?)))
    }

    /// Whether any reply has thinking blocks that would be sent back.
    pub(crate) fn has_thinking(&self) -> bool {
        let past = self.past_messages().filter_map(|message| match message {
            Message::Step { reply, .. } => Some(&**reply),
            _ => None,
        });
        past.chain(self.steps.iter().map(|step| &step.reply)).any(|it| it.binding.is_some())
    }

    pub(super) fn drop_thinking(&mut self) {
        let past = self.past.iter_mut().flat_map(Transcript::messages_mut);
        let past = past.filter_map(|message| match message {
            Message::Step { reply, .. } => Some(&mut **reply),
            _ => None,
        });
        let own = self.steps.iter_mut().map(|step| &mut step.reply);
        past.chain(own).for_each(|reply: &mut Reply| reply.binding = None);
    }

    /// Takes over the earlier turns, less those that a skill leaves out of `start.history`.
    pub(super) fn inherit_turns(&mut self) {
        let (history, turns) = (&self.start.history, &self.start.conversation.turns);
        self.past = if turns.is_empty() {
            history.iter().map(|turn| Transcript::plain(&turn.task, &turn.answer)).collect()
        } else {
            turns[turns.len().saturating_sub(history.len())..].to_vec()
        };
        self.seen = self.past_passages().cloned().collect();
    }

    pub(super) fn remove_past_result(&mut self, place: usize, removal: &Removal) {
        let messages = self.past.iter_mut().flat_map(Transcript::messages_mut);
        if let Some(result) = messages.flat_map(Message::results_mut).nth(place) {
            result.text.clear();
            (result.source, result.removed) = (None, Some(removal.clone()));
        }
        self.rewritten = true;
    }

    /// Removes each message of an earlier turn that has a passage of one of `files`.
    pub(super) fn remove_past_passages(&mut self, files: &[GuestPath]) {
        for message in self.past.iter_mut().flat_map(Transcript::messages_mut) {
            if message.passages().iter().any(|passage| files.contains(&passage.path)) {
                *message = Message::Reference { text: String::new(), passages: Vec::new() };
            }
        }
    }

    /// Each fingerprint that earlier turns have of `path`.
    pub(super) fn past_fingerprints(
        &mut self,
        path: &GuestPath,
    ) -> impl Iterator<Item = &mut String> {
        let messages = self.past.iter_mut().flat_map(Transcript::messages_mut);
        let sources = messages.flat_map(Message::results_mut).filter_map(|it| it.source.as_mut());
        sources.filter_map(move |source| source.inputs.get_mut(path))
    }
}

impl Source {
    /// A call that stands for it before the gate. It comes before every call of the run.
    pub fn to_call(&self) -> Call {
        let wish = ToolCall::new(&self.tool, self.args.clone());
        Call { inputs: self.inputs.clone(), ..Call::new(CallId(0), &wish) }
    }
}
