//! How each event changes a run's state.

use jiff::Timestamp;
use paddock_policy::GuestPath;

use super::{
    Approval, Beginning, Call, CallId, Edit, Event, Exchange, Fit, Goal, Purpose, Record, Recovery,
    Reference, Run, Sending, Start, Step, Summary,
};
use crate::model::{Arguments, CacheUsage, Capacity, Reply, ToolCall, Usage};

impl Run {
    /// The state that `records` leave the run `id` in.
    pub fn fold<'a>(id: impl Into<String>, records: impl IntoIterator<Item = &'a Record>) -> Self {
        let mut run = Self { id: id.into(), ..Self::default() };
        records.into_iter().for_each(|record| run.apply(record));
        run
    }

    /// Takes in the next event.
    pub fn apply(&mut self, Record { at, event }: &Record) {
        self.keep_time(*at, event);
        if let Event::Sending(id, Sending { effect: true, .. })
        | Event::Landing(id)
        | Event::Held(id, _) = event
        {
            self.note_effect(*id);
        }
        match event {
            Event::Started(start) => self.begin(start, *at),
            Event::Resumed => {
                self.ending = None;
                self.turn_to(0);
                self.resumed_at_step = self.steps.len();
            }
            Event::Discovered(capacity) => self.capacity = *capacity,
            Event::Requested { model, body, fit } => {
                self.request = body.apply(self.request.take());
                let step = self.thinking.get_or_insert(Step { requested: *at, ..Step::default() });
                step.model.clone_from(model);
                step.fit.clone_from(fit);
                self.note_shown(fit);
            }
            Event::Faltered { error, recovery } => self.record_fault(error, *recovery),
            Event::Replied { reply, usage, cost } => self.take_step(reply, *usage, *cost, *at),
            Event::Warned(warning) => self.warnings.push(warning.clone()),
            Event::Retrieved(reference) => self.retrieve(reference),
            Event::Revoked(files) => self.revoke(files),
            Event::Summarised(summary, request) => {
                (self.summary, self.rewritten) = (Some(summary.clone()), true);
                request.iter().for_each(|it| self.spend(it.usage, it.cache, it.cost));
            }
            Event::Condensed(id, text, request) => {
                self.update(*id, |call| call.condensed = Some(text.clone()));
                request.iter().for_each(|it| self.spend(it.usage, it.cache, it.cost));
            }
            Event::SentBack(reason) => {
                self.steps
                    .last_mut()
                    .into_iter()
                    .for_each(|step| step.sent_back = Some(reason.clone()));
            }
            Event::Steered(words) => {
                self.user_words.push(words.clone());
                self.steps.last_mut().into_iter().for_each(|it| it.steering.push(words.clone()));
            }
            Event::Aside(purpose, wish) => self.add_aside(*purpose, wish),
            Event::Sourced(id, inputs) => self.update(*id, |call| call.inputs.clone_from(inputs)),
            Event::Outdated(id, files) => {
                self.update(*id, |call| call.outdated.clone_from(files));
                self.rewritten = true;
            }
            Event::Removed(place, removal) => self.remove_past_result(*place, removal),
            Event::Compacted(compaction) => {
                compaction.request.iter().for_each(|it| self.spend(it.usage, it.cache, it.cost));
                self.compaction = Some((**compaction).clone());
            }
            Event::Rewound => self.rewound = true,
            Event::Withheld(id, reason) => {
                self.update(*id, |call| call.withheld = Some(reason.clone()))
            }
            Event::Marked(marks) => drop(self.marks.absorb(marks)),
            Event::Asked(ask) => {
                self.close_asks(ask.call());
                let (ask, asked) = (ask.clone(), *at);
                self.approvals.push(Approval { ask, asked, answer: None, moot: false });
            }
            Event::Answered(id, answer) => {
                if let Some(approval) = self.approvals.iter_mut().rfind(|it| it.ask.id == *id) {
                    approval.answer.get_or_insert_with(|| (answer.clone(), *at));
                }
            }
            Event::Converted(id, args) => {
                self.update(*id, |call| call.arguments = Arguments::Json(args.clone()))
            }
            Event::Began(id, beginning) => self.update(*id, |call| call.begin(beginning, *at)),
            Event::Judged(id, access) => {
                self.update(*id, |call| call.accesses.push(access.clone()))
            }
            Event::Clocked(id, clock) => self.update(*id, |call| call.clock = Some(clock.clone())),
            Event::Sending(id, sent) => self.update(*id, |call| {
                // A restart that takes another way leaves the rest of the old one behind.
                call.exchanges.retain(|ordinal, _| *ordinal < sent.ordinal);
                call.exchanges
                    .insert(sent.ordinal, Exchange { sent: sent.clone(), received: None });
            }),
            Event::Received(id, received) => self.update(*id, |call| {
                if let Some(exchange) = call.exchanges.values_mut().next_back() {
                    exchange.received = Some(received.clone());
                }
            }),
            Event::Staged(id, staged) => {
                self.update(*id, |call| call.staged = Some(staged.clone()))
            }
            Event::Landing(id) => self.update(*id, |call| call.landing = true),
            Event::Held(id, hold) => {
                self.update(*id, |call| (call.staged, call.held) = (None, Some(hold.clone())))
            }
            Event::Reviewed(event) => self.note_review(event),
            Event::Edited(edits) => edits.iter().for_each(|(path, edit)| self.follow(path, edit)),
            Event::Observed(id, outcome) => {
                self.close_asks(Some(*id));
                self.update(*id, |call| {
                    (call.outcome, call.ended) = (Some(outcome.clone()), Some(*at))
                });
            }
            Event::Settled(id, word) => {
                self.update(*id, |call| call.settlement = Some(word.clone()))
            }
            Event::Undone(ids) => {
                ids.iter().for_each(|id| self.update(*id, |call| call.undone = true))
            }
            Event::Moved(next) => self.make(next),
            Event::Stopped(ending) => self.ending = Some(ending.clone()),
        }
    }

    fn keep_time(&mut self, at: Timestamp, event: &Event) {
        // These come from outside, perhaps long after a crash.
        let after_a_gap = matches!(
            event,
            Event::Started(_)
                | Event::Resumed
                | Event::Answered(..)
                | Event::Settled(..)
                | Event::Undone(_)
                | Event::Reviewed(_)
                | Event::Compacted(_)
                | Event::Rewound
        );
        if !after_a_gap {
            self.worked = self.worked_until(at);
        }
        self.updated = at;
        self.events += 1;
        self.asking = matches!(event, Event::Asked(_));
    }

    fn begin(&mut self, start: &Start, at: Timestamp) {
        self.started = at;
        self.marks = start.marks.clone();
        self.user_words.clone_from(&start.user_words);
        self.start = start.clone();
        self.summary = start.summary.clone().map(|summary| Summary { rounds: 0, ..summary });
        self.inherit_turns();
        if let Goal::Call { tool, args } = &start.goal {
            self.calls.push(Call::new(CallId(1), &ToolCall::new(tool, args.clone())));
        }
    }

    fn record_fault(&mut self, error: &str, recovery: Recovery) {
        if let Some(step) = &mut self.thinking {
            step.faults.push(error.to_owned());
        }
        match recovery {
            Recovery::Retry { .. } => {}
            Recovery::Shrink { ceiling } => self.ceiling = Some(ceiling),
            Recovery::DropThinking => self.drop_thinking(),
            Recovery::Fallback => self.turn_to(self.model + 1),
        }
    }

    fn turn_to(&mut self, model: usize) {
        (self.model, self.capacity, self.ceiling) = (model, Capacity::default(), None);
    }

    fn take_step(&mut self, reply: &Reply, usage: Usage, cost: Option<f64>, replied: Timestamp) {
        let first = self.calls.len();
        let ids = (first + 1..).map(CallId);
        self.calls.extend(ids.zip(&reply.calls).map(|(id, wish)| Call::new(id, wish)));
        self.spend(usage, reply.cache, cost);
        let (reply, calls) = (reply.clone(), first..self.calls.len());
        let asked = self.thinking.take().unwrap_or_default();
        self.steps.push(Step { replied, reply, usage, cost, calls, ..asked });
        self.rewritten = false;
        self.close_asks(None);
    }

    fn spend(&mut self, usage: Usage, cache: CacheUsage, cost: Option<f64>) {
        self.cache = self.cache.plus(cache);
        self.usage.input = self.usage.input.saturating_add(usage.input);
        self.usage.output = self.usage.output.saturating_add(usage.output);
        if let Some(cost) = cost {
            *self.cost.get_or_insert(0.0) += cost;
        }
    }

    fn add_aside(&mut self, purpose: Purpose, wish: &ToolCall) {
        let id = CallId(self.calls.len() + 1);
        self.calls.push(Call { purpose: Some(purpose), ..Call::new(id, wish) });
        match (purpose, self.steps.last_mut()) {
            (Purpose::Refresh(outdated), _) => {
                self.update(outdated, |call| call.refresh = Some(id))
            }
            (Purpose::Nested(caller, ordinal), _) => {
                self.update(id, |call| call.sent = call.args().cloned());
                self.update(caller, |call| {
                    // A restart that takes another way leaves the rest of the old one behind.
                    call.nested.truncate(ordinal);
                    call.nested.push(id);
                });
                self.update_callers(id, |call| call.descendants += 1);
            }
            (Purpose::Attachment, Some(step)) => step.attachments.push(id),
            (Purpose::Attachment, None) => self.task_attachments.push(id),
            _ => {}
        }
    }

    fn note_effect(&mut self, id: CallId) {
        let nested = self.call(id).filter(|call| call.caller().is_some());
        if let Some(tool) = nested.map(|call| call.name.clone()) {
            self.update_callers(id, |call| {
                call.nested_effect.get_or_insert_with(|| tool.clone());
            });
        }
    }

    fn update_callers(&mut self, id: CallId, change: impl Fn(&mut Call)) {
        let callers: Vec<_> = self.callers(id).map(|call| call.id).collect();
        callers.into_iter().for_each(|caller| self.update(caller, &change));
    }

    fn retrieve(&mut self, reference: &Reference) {
        self.seen.retain(|passage| !reference.edited.contains(&passage.path));
        self.edited.extend(reference.edited.iter().cloned());
        self.remove_past_passages(&reference.edited);
        let files = self.start.conversation.indexed_files.unwrap_or(reference.files);
        self.overview.get_or_insert_with(|| (files, reference.folders.clone()));
        self.rewritten |= !reference.edited.is_empty();
        self.searches.push(reference.passages.clone());
        self.reference = Some(reference.clone());
    }

    fn revoke(&mut self, files: &[GuestPath]) {
        let lists = [
            Some(&mut self.seen),
            self.searches.last_mut(),
            self.reference.as_mut().map(|it| &mut it.passages),
        ];
        lists.into_iter().flatten().for_each(|list| list.retain(|it| !files.contains(&it.path)));
        self.remove_past_passages(files);
        self.rewritten = true;
    }

    fn note_shown(&mut self, fit: &Fit) {
        let best = self.searches.last().into_iter().flatten().take(fit.passages);
        let placements = fit.layout.iter().flat_map(|layout| &layout.placements);
        for passage in best.chain(placements.flat_map(|it| it.passages(&self.searches))) {
            if !self.seen.iter().any(|seen| seen.says_the_same_as(passage)) {
                self.seen.push(passage.clone());
            }
        }
    }

    /// Whatever was up to date before the run's own edit counts as up to date after it.
    fn follow(&mut self, path: &GuestPath, Edit { fingerprints, versions }: &Edit) {
        let advance = |known: &mut String, (before, after): &(String, String)| {
            if known == before {
                known.clone_from(after);
            }
        };
        let inputs = self.calls.iter_mut().filter_map(|call| call.inputs.get_mut(path));
        inputs.for_each(|fingerprint| advance(fingerprint, fingerprints));
        self.past_fingerprints(path).for_each(|fingerprint| advance(fingerprint, fingerprints));
        let passages = self.seen.iter_mut().filter(|passage| passage.path == *path);
        passages.for_each(|passage| advance(&mut passage.version, versions));
    }

    fn close_asks(&mut self, call: Option<CallId>) {
        let own = self.approvals.iter_mut().filter(|approval| approval.ask.call() == call);
        own.for_each(|approval| approval.moot = true);
    }

    fn update(&mut self, id: CallId, change: impl FnOnce(&mut Call)) {
        if let Some(call) = id.0.checked_sub(1).and_then(|index| self.calls.get_mut(index)) {
            change(call);
        }
    }
}

impl Call {
    fn begin(&mut self, beginning: &Beginning, at: Timestamp) {
        if self.beginning.as_ref().is_some_and(|earlier| earlier.seed != beginning.seed) {
            self.retries += 1;
            self.exchanges.clear();
            self.nested.clear();
            self.clock = None;
        }
        // Only a commit that met a conflict is followed by another start.
        if std::mem::take(&mut self.landing) {
            self.staged = None;
        }
        self.beginning = Some(beginning.clone());
        self.began = Some(at);
    }
}
