//! What a turn hands on to the next one.

use paddock_policy::{Action, Basis, Verdict};

use super::tools::{LOAD_SKILL, READ_RESULT};
use super::{Context, review};
use crate::model::Turn;
use crate::prompts::say;
use crate::run::{
    Call, Conversation, Deed, Ending, Layout, Message, PastResult, Placement, Run, Source, Step,
    Transcript,
};

/// The part of the budget that a step is cut to if no request has shown it yet.
const UNSENT_STEP: f64 = 0.25;

impl Context<'_> {
    /// The conversation before this run, less what the run has summarised.
    pub(crate) fn earlier_conversation(&self) -> Conversation {
        let (run, before) = (self.run, &self.run.start.conversation);
        let withheld = before.turns.len().saturating_sub(run.past.len());
        let mut turns = before.turns[..withheld].to_vec();
        let open = run.unsummarized_rounds().0;
        // A run of version 0.1.0 has only tasks and answers, so its turns are read from their runs.
        for rounds in open.chunk_by(|_, next| next.index > 0).filter(|_| !before.turns.is_empty()) {
            let first = rounds[0];
            let mut turn = first.turn.clone();
            turn.rounds.drain(..first.index);
            turn.partly_summarised |= first.index > 0;
            turn.messages_mut().for_each(|message| keep_seen_passages(run, message));
            turns.push(turn);
        }
        let indexed_files = run.overview.as_ref().map(|(files, _)| *files).or(before.indexed_files);
        let pager = before.pager || self.last_layout().is_some_and(|layout| layout.pager);
        Conversation { turns, indexed_files, pager, ..before.clone() }
    }

    /// This run as later turns are shown it: as its last request had it, and then how it ended.
    pub(crate) fn transcript(&self) -> Transcript {
        let run = self.run;
        let layout = self.last_layout().cloned().unwrap_or_else(|| self.whole_layout());
        let fixed = self.fixed(&layout);
        let writer = self.writer(&fixed, &layout);
        let references = |before: usize| {
            let here = layout.placements.iter().filter(move |it| it.before == before);
            here.map(|placement| self.reference(placement))
        };

        let first_open = run.steps.len() - run.unsummarized_rounds().1.len();
        let answer = answer(run).map(str::to_owned);
        let end = run.steps.len().saturating_sub(usize::from(answer.is_some()));
        let steps = run.steps.iter().enumerate().take(end).skip(first_open).map(|(at, step)| {
            let cut = if layout.steps.contains(&at) {
                layout.cuts.get(&at).copied()
            } else {
                writer.truncate_results(step, self.share(UNSENT_STEP)).0
            };
            references(at).chain(self.messages(Some(step), writer.step(step, cut).turns)).collect()
        });

        let notes = [
            answer.is_none().then(|| unanswered(run)),
            run.holds_changes().then(|| say!("context/turn-held")),
            // In a turn with no answer, the last step has this note.
            answer.as_ref().and_then(|_| review::left_out(&run.stage.left_out)),
            undone(run),
        ];
        let notes: Vec<_> = notes.into_iter().flatten().collect();
        let last = references(end)
            .chain(answer.clone().map(Message::Answer))
            .chain(notes.iter().cloned().map(Message::User));
        Transcript {
            run_id: run.id.clone(),
            started: run.started,
            task: run.start.goal.to_string(),
            answer: answer.into_iter().chain(notes.clone()).collect::<Vec<_>>().join("\n\n"),
            opening: self.messages(None, self.opening()),
            rounds: steps.chain([last.collect()]).collect(),
            partly_summarised: first_open > 0,
        }
    }

    /// The layout of the run's last request, whether or not that was answered.
    fn last_layout(&self) -> Option<&Layout> {
        self.run.thinking.as_ref().or(self.run.steps.last())?.fit.layout.as_ref()
    }

    /// The `turns` that show `step`, or else the opening, as later turns are shown them.
    fn messages(&self, step: Option<&Step>, turns: Vec<Turn<'_>>) -> Vec<Message> {
        let (run, attached) = (self.run, self.attached(step));
        // Attachments come last.
        let own = turns.len().saturating_sub(attached.len());
        let attached = attached.into_iter().map(|(call, text)| {
            Message::Attachment(past_result(run, call, text, call.output().is_none()).into())
        });
        turns.into_iter().take(own).map(|turn| message(run, step, turn)).chain(attached).collect()
    }

    fn reference(&self, placement: &Placement) -> Message {
        let passages = placement.passages(&self.run.searches).cloned().collect();
        let mut message = Message::Reference { text: self.placed_text(placement), passages };
        keep_seen_passages(self.run, &mut message);
        message
    }
}

/// Gives the passages of `message` the versions that the run's own edits led to, or empties the
/// message if one of them no longer holds.
fn keep_seen_passages(run: &Run, message: &mut Message) {
    let Message::Reference { text, passages } = message else { return };
    let seen = |passage| run.seen.iter().find(|it| it.says_the_same_as(passage)).cloned();
    *passages = passages.iter().map(seen).collect::<Option<_>>().unwrap_or_default();
    if passages.is_empty() {
        text.clear();
    }
}

fn message(run: &Run, step: Option<&Step>, turn: Turn<'_>) -> Message {
    match turn {
        Turn::User(text) => Message::User(text.into_owned()),
        Turn::Answer(text) => Message::Answer(text.into_owned()),
        Turn::Step { reply, results } => {
            let calls = step.map(|step| run.calls_of(step)).unwrap_or_default();
            let results = calls.iter().zip(results).map(|(call, result)| {
                let text = unfinished(call).unwrap_or_else(|| result.text.into_owned());
                past_result(run, call, text, result.failed)
            });
            Message::Step { reply: Box::new(reply.clone()), results: results.collect() }
        }
    }
}

fn past_result(run: &Run, call: &Call, text: String, failed: bool) -> PastResult {
    let (number, source) = (run.result_number(call.id), source(run, call));
    PastResult { number, text, failed, source, removed: None }
}

/// What stands for the result of a call that has not ended.
fn unfinished(call: &Call) -> Option<String> {
    call.outcome.is_none().then(|| {
        if call.landing || call.first_effect().is_some() {
            say!("observations/unknown", reason = "the turn stopped during this call")
        } else {
            say!("context/unfinished-call")
        }
    })
}

/// Where the text of `call`'s result came from, if a later turn has to look at that again.
fn source(run: &Run, call: &Call) -> Option<Source> {
    // A page comes from wherever the result that it is a part of came from.
    let mut call = call;
    while call.name == READ_RESULT {
        let paged = run.numbered(call.args()?["result"].as_u64()?.try_into().ok()?);
        call = paged.filter(|paged| paged.id < call.id)?;
    }
    let call = run.newest(call);
    let approved = call.accesses.iter().filter_map(|access| match &access.deed {
        Deed::Action(Action::Read { path })
            if access.decision.verdict == Verdict::Ask
                || access.decision.basis == Basis::Remembered =>
        {
            Some(path.clone())
        }
        _ => None,
    });
    let last_request = run.thinking.as_ref().or(run.steps.last()).map(|step| step.requested);
    let mut source = Source {
        tool: call.name.clone(),
        args: call.args()?.clone(),
        files: call.files_read().cloned().collect(),
        approved: approved.collect(),
        inputs: call.inputs.clone(),
        nested: nested_sources(run, call),
        unsent: call.output().is_some() && call.ended > last_request,
    };
    source.inputs.retain(|path, _| source.files.contains(path));
    let is_skill_file =
        call.name == LOAD_SKILL && call.output().is_some() && source.args["file"].is_string();
    let is_in_question =
        !source.files.is_empty() || !source.nested.is_empty() || source.unsent || is_skill_file;
    (call.outcome.is_some() && is_in_question).then_some(source)
}

fn nested_sources(run: &Run, call: &Call) -> Vec<Source> {
    let mut sources = Vec::<Source>::new();
    for mut source in run.nested_calls(call).filter_map(|nested| source(run, nested)) {
        let inner = std::mem::take(&mut source.nested);
        for source in inner.into_iter().chain([source]).filter(|it| !it.files.is_empty()) {
            match sources.iter_mut().find(|known| known.tool == source.tool) {
                Some(known) => {
                    known.files.extend(source.files);
                    known.approved.extend(source.approved);
                }
                None => sources.push(source),
            }
        }
    }
    sources
}

/// Its answer, also if it has stopped at the review that follows that.
fn answer(run: &Run) -> Option<&str> {
    if matches!(run.ending, Some(Ending::Finished | Ending::Unanswered(_))) {
        return run.answer();
    }
    let step = run.steps.last().filter(|_| run.current_review().is_some())?;
    step.is_answer().then_some(&step.reply.text)
}

fn unanswered(run: &Run) -> String {
    match &run.ending {
        Some(Ending::Waiting) => say!("context/turn-waits"),
        Some(Ending::Limit { .. }) => say!("context/turn-limited"),
        Some(Ending::Failed { .. }) => say!("context/turn-failed"),
        _ => say!("context/turn-interrupted"),
    }
}

fn undone(run: &Run) -> Option<String> {
    Some(say!("context/turn-undone", files = review::names(run.undone_paths())?))
}
