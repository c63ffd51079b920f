//! Gives a new turn the turns before it, and summarises a conversation on request.

use std::sync::Arc;

use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use super::act::CallRunner;
use super::once::{Nobody, Nowhere};
use super::{Agent, RunLoop};
use crate::context::Context;
use crate::gate::Gate;
use crate::model::ToolSpec;
use crate::recorder::Recorder;
use crate::run::{Compaction, Event, Message, PastTurn, Record, Run, Start, Summary, Transcript};

impl Agent {
    /// Gives `start` the conversation as its `latest` turn left it. `tools` are those on offer.
    pub fn inherit(&self, start: &mut Start, mut latest: Run, tools: &[ToolSpec]) {
        start.marks.absorb(&latest.marks);
        if let Some(Compaction { summary, conversation, .. }) = latest.compaction.take() {
            (start.summary, start.conversation) = (summary, conversation);
            start.list_turns();
            if !start.conversation.holds(&latest.id, latest.events) {
                self.include(start, latest, tools);
            }
        } else if let Some(context) = self.context_of_stopped(&mut latest, tools) {
            start.conversation = context.earlier_conversation();
            start.summary.clone_from(&context.run.summary);
            start.add_turn(context.run, context.transcript());
        }
    }

    /// Adds a turn that `start` does not [hold](crate::run::Conversation::holds): one that ran
    /// beside the latest, or that was resumed or undone after that began.
    pub fn include(&self, start: &mut Start, mut turn: Run, tools: &[ToolSpec]) {
        start.marks.absorb(&turn.marks);
        let Some(context) = self.context_of_stopped(&mut turn, tools) else { return };
        let mut transcript = context.transcript();
        // The conversation's summary knows nothing of the steps that this turn's own covers.
        if std::mem::take(&mut transcript.partly_summarised) {
            let summary = context.run.summary.as_ref().map(Summary::to_string);
            transcript.opening.extend(summary.map(Message::User));
        }
        start.add_turn(context.run, transcript);
    }

    /// Summarises the turns of `start` that are past its limit, without a model. A workflow or a
    /// plan needs this, because its root asks no model and so never summarises.
    pub fn summarize_old_turns(&self, start: &mut Start, tools: &[ToolSpec]) {
        let mut run = Run::fold("", [&Record::now(Event::Started(start.clone().into()))]);
        let due = |it: Context<'_>| Some(it.summarize(&it.rounds_past_turn_limit()?, None));
        let Some(summary) = self.context(&run, tools).and_then(due) else { return };
        run.apply(&Record::now(Event::Summarised(summary, None)));
        if let Some(context) = self.context(&run, tools) {
            start.conversation = context.earlier_conversation();
            start.summary.clone_from(&run.summary);
            start.list_turns();
        }
    }

    /// Summarises all that `start` inherits but the last answer, or gives `None` if that is nothing.
    ///
    /// The result is to be recorded as the very next event of the conversation's `latest` run.
    pub async fn compact(&self, start: Start, latest: &str, gate: &dyn Gate) -> Option<Compaction> {
        let recorder = &Arc::new(Recorder::start(Arc::new(Nowhere), start, Arc::new(|_, _| {})));
        let tools = &*self.tools.of(gate);
        let calls = CallRunner {
            recorder,
            gate,
            cancel: &CancellationToken::new(),
            host_tools: None,
            depth: 0,
        };
        let (approver, limits) = (&Nobody, self.limits);
        let (listener, unsaved_reply) = (&|_: &str| {}, Notify::new());
        let drive =
            RunLoop { agent: self, calls, approver, listener, tools, limits, unsaved_reply };
        drive.calls.recheck_earlier_turns();
        self.discover(recorder).await;
        let (summary, request) = drive.summary_of(|context| context.all_but_last_round()).await?;
        let rounds = summary.rounds;
        recorder.record(Event::Summarised(summary.clone(), None));
        let mut conversation = drive.with_context(|context| context.earlier_conversation())?;
        *conversation.runs.get_mut(latest)? += 1;
        Some(Compaction { summary: Some(summary), conversation, request, rounds })
    }

    /// The context of a run whose fallback model may no longer be set.
    fn context_of_stopped<'a>(
        &'a self,
        run: &'a mut Run,
        tools: &'a [ToolSpec],
    ) -> Option<Context<'a>> {
        if run.model >= self.models.len() {
            run.model = 0;
        }
        self.context(run, tools)
    }
}

impl Start {
    /// Puts the `transcript` of `run` in its place, instead of any earlier one of that run.
    fn add_turn(&mut self, run: &Run, transcript: Transcript) {
        let conversation = &mut self.conversation;
        conversation.runs.insert(run.id.clone(), run.events);
        conversation.results =
            conversation.results.max(run.start.conversation.results + run.calls.len());
        let turns = &mut conversation.turns;
        if let Some(known) = turns.iter_mut().find(|it| it.run_id == run.id) {
            *known = transcript;
        } else {
            // A turn comes after all that it saw, whatever the clocks of two machines say.
            let is_before = |it: &Transcript| {
                it.started <= run.started || run.start.conversation.runs.contains_key(&it.run_id)
            };
            turns.insert(turns.iter().rposition(is_before).map_or(0, |at| at + 1), transcript);
        }
        self.list_turns();
    }

    fn list_turns(&mut self) {
        let listed =
            |it: &Transcript| PastTurn { task: it.task.clone(), answer: it.answer.clone() };
        self.history = self.conversation.turns.iter().map(listed).collect();
    }
}
