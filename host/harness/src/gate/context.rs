//! One call: how policy judges its actions, how a person is asked, and how it is recorded.

use std::collections::HashSet;
use std::sync::Arc;

use paddock_agent::run::{
    Access, Attempt, Beginning, Call, CallId, Choice, Deed, Event, Outcome, Received, Subject,
};
use paddock_agent::{
    Admission, Approver, Consent, Halt, NestedCalls, Question, Recorder, StoreError, obtain_consent,
};
use paddock_policy::{
    Action, Basis, Decision, Marks, PastCall, Policy, Remembered, Request, Situation, Verdict,
};
use paddock_sandbox::files::Tree;
use paddock_sandbox::runtime::Clock;
use paddock_store::{call_hash, hash_of};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::Services;
use super::kept::Kept;
use super::pausing::PausingApprover;
use super::reads::{LISTED, UnlistedReads};
use super::situation::{policy_for, situation};
use crate::catalog::Tool;

/// A call of a known tool, and all that is needed to judge and record it.
pub(super) struct CallContext {
    pub services: Services,
    pub recorder: Arc<Recorder>,
    pub id: CallId,
    pub args: Value,
    pub cancel: CancellationToken,
    /// `None` if the call is nested too deeply to make any.
    pub nested: Option<Arc<dyn NestedCalls>>,
    pub approver: Arc<dyn Approver>,
    pub kept: Arc<Kept>,
    tool: usize,
    policy: Arc<Policy>,
    earlier_calls: Mutex<Vec<PastCall>>,
    /// What is on record already. A guest may try the same path any number of times.
    noted: Mutex<HashSet<(Deed, Verdict)>>,
    pub unlisted: Mutex<UnlistedReads>,
}

impl CallContext {
    pub(super) fn new(
        services: Services,
        approver: Arc<dyn Approver>,
        kept: Arc<Kept>,
        call: Admission<'_>,
    ) -> Option<Self> {
        let catalog = &services.catalog;
        let tool = catalog.tools.iter().position(|tool| tool.name() == call.tool)?;
        let (earlier_calls, noted) = call.recorder.read(|run| {
            let seen =
                run.call(call.id)?.accesses.iter().map(|it| (it.deed.clone(), it.decision.verdict));
            // A long run has many earlier calls, and few rules look at them.
            let earlier =
                catalog.policy.reads_calls(call.tool).then(|| run.calls_before_start(call.id));
            Some((Mutex::new(earlier.unwrap_or_default()), Mutex::new(seen.collect())))
        })?;
        let policy = call.recorder.read(|run| policy_for(catalog, run, call.id, call.tool));
        let (recorder, args, cancel) =
            (Arc::clone(call.recorder), call.args.clone(), call.cancel.clone());
        Some(Self {
            services,
            recorder,
            id: call.id,
            args,
            cancel,
            nested: call.nested.cloned(),
            approver,
            kept,
            tool,
            policy,
            earlier_calls,
            noted,
            unlisted: Mutex::default(),
        })
    }

    pub(super) fn tool(&self) -> &Tool {
        &self.services.catalog.tools[self.tool]
    }

    pub(super) fn plugin(&self) -> &str {
        &self.tool().plugin.name
    }

    /// The files as the call finds them, with any changes that its run holds.
    pub(super) fn tree(&self) -> Tree {
        self.services.tree_of(self.tool())
    }

    pub(super) fn policy(&self) -> &Policy {
        &self.policy
    }

    /// Looks at what the record says of this call.
    pub(super) fn read<T>(&self, look: impl FnOnce(&Call) -> T) -> T {
        // `new` found the call, and a run never loses one.
        self.recorder.read(|run| look(&run.calls[self.id.0 - 1]))
    }

    /// What the policy alone says of `action` now.
    pub(super) fn decide(&self, action: &Action) -> Decision {
        self.in_situation(&[], |now| self.policy().decide(now, action))
    }

    /// What `decide` says now. Remembered answers are read only for an ask that one could settle.
    pub(super) async fn decide_remembering(
        &self,
        decide: impl Fn(&Situation<'_>) -> Decision,
    ) -> Result<Decision, StoreError> {
        let decision = self.in_situation(&[], &decide);
        if decision.verdict != Verdict::Ask || decision.scopes.is_empty() {
            return Ok(decision);
        }
        let root = self.recorder.read(|run| run.root().to_owned());
        Ok(self.in_situation(&self.services.store.remembered(&root).await?, decide))
    }

    /// Gives `judge` what the policy is to know now.
    fn in_situation<T>(
        &self,
        remembered: &[Remembered],
        judge: impl FnOnce(&Situation<'_>) -> T,
    ) -> T {
        self.recorder.read(|run| {
            let earlier_calls = self.earlier_calls.lock();
            let now = situation(run, self.id, self.tool(), &self.args, &earlier_calls);
            judge(&Situation { remembered, ..now })
        })
    }

    /// Shows the rules the calls that its tool has made so far.
    pub(super) fn update_earlier_calls(&self) {
        if self.policy().reads_calls(self.tool().name()) {
            self.recorder.read(|run| *self.earlier_calls.lock() = run.calls_before(self.id));
        }
    }

    /// Judges `action`, records the decision, and asks a person if it must.
    pub(super) async fn authorize(&self, action: &Action) -> Result<(), Halt> {
        self.authorize_with(action, 0, &*self.approver).await
    }

    /// Judges `action` and records the decision, but leaves any asking to the run's review.
    pub(super) async fn authorize_holding(&self, action: &Action) -> Result<(), Halt> {
        let decision = self.judge(action).await?;
        self.note(Deed::Action(action.clone()), &decision);
        match decision.verdict {
            Verdict::Deny => Err(Halt::Ended(Outcome::Denied(decision.reason))),
            Verdict::Allow | Verdict::Ask => Ok(()),
        }
    }

    /// Like [`Self::authorize`], for an action of a running instance. `ordinal` tells equal requests apart.
    pub(super) async fn authorize_running(
        &self,
        action: &Action,
        ordinal: u32,
        clock: &Clock,
    ) -> Result<(), Halt> {
        self.authorize_with(action, ordinal, &PausingApprover { approver: &*self.approver, clock })
            .await
    }

    async fn authorize_with(
        &self,
        action: &Action,
        ordinal: u32,
        approver: &dyn Approver,
    ) -> Result<(), Halt> {
        let decision = self.judge(action).await?;
        self.note(Deed::Action(action.clone()), &decision);
        match (decision.verdict, self.declined(action, ordinal)) {
            (Verdict::Deny, _) => Err(Halt::Ended(Outcome::Denied(decision.reason))),
            (_, Some(declined)) => Err(Halt::Ended(declined)),
            (Verdict::Allow, None) => Ok(()),
            (Verdict::Ask, None) => self.ask(action, ordinal, decision, approver).await,
        }
    }

    /// Puts the question that the call will raise when its turn comes, if it will raise one.
    pub(super) async fn ask_ahead(&self) -> Result<(), StoreError> {
        let decision = self.judge(&Action::Call).await?;
        if decision.verdict == Verdict::Ask
            && let Err(Halt::Store(error)) =
                self.ask(&Action::Call, 0, decision, &*self.approver).await
        {
            return Err(error);
        }
        Ok(())
    }

    async fn judge(&self, action: &Action) -> Result<Decision, StoreError> {
        let store = &self.services.store;
        let mut decision = self.decide_remembering(|now| self.policy().decide(now, action)).await?;
        if decision.verdict != Verdict::Deny
            && let Some(subject) = self.repeatable_effect(action)
            && let Some(run) = store.doubt(&subject).await?
        {
            let also =
                (decision.verdict == Verdict::Ask).then(|| format!("{}; and ", decision.reason));
            decision = Decision::doubt(format!(
                "{}this was tried before in run {run}, and nobody knows whether it took effect",
                also.unwrap_or_default()
            ));
        }
        Ok(decision)
    }

    /// The hash under which an earlier, unknown effect of the same action would be on record.
    fn repeatable_effect(&self, action: &Action) -> Option<String> {
        match action {
            Action::Call if !self.tool().read_only => {
                self.read(|call| Some(call_hash(&call.name, call.args()?)))
            }
            Action::Http(request)
                if request.has_effect() && !self.approved_despite_unknown_effect() =>
            {
                Some(request_digest(request))
            }
            _ => None,
        }
    }

    /// Whether a person has already been told of the doubt, and let the call go ahead.
    fn approved_despite_unknown_effect(&self) -> bool {
        let subject = self.subject(&Action::Call, 0, true);
        self.recorder.read(|run| {
            run.approvals_of(self.id).any(|it| it.granted() && it.ask.subject == subject)
        })
    }

    /// A person's no, which stands whatever the policy or the record has come to say since.
    fn declined(&self, action: &Action, ordinal: u32) -> Option<Outcome> {
        self.recorder.read(|run| {
            run.approvals_of(self.id).find_map(|approval| {
                let Choice::No(reason) = &approval.answer.as_ref()?.0.choice else { return None };
                let same = |in_doubt: bool| {
                    approval.ask.subject == self.subject(action, ordinal, in_doubt)
                };
                (same(false) || same(true)).then(|| Outcome::Declined(reason.clone()))
            })
        })
    }

    async fn ask(
        &self,
        action: &Action,
        ordinal: u32,
        decision: Decision,
        approver: &dyn Approver,
    ) -> Result<(), Halt> {
        let subject = self.subject(action, ordinal, decision.basis == Basis::UnknownEffect);
        self.ask_about(subject, decision, approver).await
    }

    pub(super) async fn ask_about(
        &self,
        subject: Subject,
        decision: Decision,
        approver: &dyn Approver,
    ) -> Result<(), Halt> {
        let question = Question { subject, reason: decision.reason, scopes: decision.scopes };
        let asking = obtain_consent(&self.recorder, approver, question);
        match self.cancel.run_until_cancelled(asking).await.transpose()? {
            Some(Consent::Given) => Ok(()),
            Some(Consent::Declined(reason)) => Err(Halt::Ended(Outcome::Declined(reason))),
            Some(Consent::Expired) => Err(Halt::Ended(Outcome::Expired)),
            Some(Consent::Pending) | None => Err(Halt::Waiting),
        }
    }

    fn subject(&self, action: &Action, ordinal: u32, in_doubt: bool) -> Subject {
        let Tool { plugin, signature, .. } = self.tool();
        Subject::Attempt(Box::new(Attempt {
            call: self.id,
            plugin: plugin.name.clone(),
            digest: plugin.digest.clone(),
            tool: signature.spec().name.clone(),
            args: self.args.clone(),
            action: action.clone(),
            ordinal,
            in_doubt,
        }))
    }

    /// Records an access, unless the same one is on record with the same verdict. Past the first
    /// few, reads and listings that are allowed wait for [`Self::record_unlisted`].
    pub(super) fn note(&self, deed: Deed, decision: &Decision) {
        let access = (deed, decision.verdict);
        let is_late = {
            let noted = self.noted.lock();
            noted.len() >= LISTED && !noted.contains(&access)
        };
        match access {
            (Deed::Action(Action::Read { path }), Verdict::Allow) if is_late => {
                self.unlisted.lock().add_file(path);
            }
            (Deed::List(folder), Verdict::Allow) if is_late => {
                self.unlisted.lock().add_folder(folder)
            }
            (deed, _) => self.record(deed, decision),
        }
    }

    /// Records a summary of the reads that were too many, once the call has given its `output`.
    pub(super) fn record_unlisted(&self, output: &str) {
        let summary = self.unlisted.lock().summarize(output);
        summary.into_iter().for_each(|(deed, decision)| self.record(deed, &decision));
    }

    fn record(&self, deed: Deed, decision: &Decision) {
        let sent_each_time =
            matches!(deed, Deed::Action(Action::Http(_))) && decision.verdict == Verdict::Allow;
        if sent_each_time || self.noted.lock().insert((deed.clone(), decision.verdict)) {
            self.recorder
                .record(Event::Judged(self.id, Access { deed, decision: decision.clone() }));
        }
    }

    /// How many different accesses are on record.
    pub(super) fn accesses(&self) -> usize {
        self.noted.lock().len()
    }

    /// Gives the run any of `marks` that it lacks.
    pub(super) fn mark(&self, marks: &Marks) {
        if self.recorder.read(|run| run.marks.clone().absorb(marks)) {
            self.recorder.record(Event::Marked(marks.clone()));
        }
    }

    /// The marks that come with the call's outcome. Once its plugin has run, any outcome may hold
    /// words that the plugin chose or fetched, be they only a URL or a path.
    pub(super) fn taint(&self) -> Marks {
        if let Some(tool) = self.tool().in_rust() {
            let has_run = self.read(|call| call.beginning.is_some());
            let name = self.tool().name();
            return Marks {
                private: (has_run && !tool.is_public)
                    .then(|| format!("called the Rust tool {name}")),
                untrusted: (has_run && !tool.is_trusted)
                    .then(|| format!("seen text from the Rust tool {name}")),
            };
        }
        let trusted = self.policy().grants(self.plugin()).trusted;
        let untrusted = self.read(|call| {
            let answered = call
                .exchanges
                .values()
                .find(|it| matches!(it.received, Some(Received::Reply { .. })));
            let web = answered.map(|it| it.sent.url.host_str().unwrap_or_default().to_owned());
            let plugin = (call.beginning.is_some() && !trusted)
                .then(|| format!("the plugin {}", self.plugin()));
            web.or(plugin)
        });
        Marks {
            private: None,
            untrusted: untrusted.map(|source| format!("seen text from {source}")),
        }
    }

    /// Records that the call starts: with an earlier try's seed to repeat that try, or else afresh.
    pub(super) fn begin(&self, seed: Option<String>) {
        let Tool { plugin, read_only, .. } = self.tool();
        let beginning = Beginning {
            plugin: plugin.name.clone(),
            digest: plugin.digest.clone(),
            seed: seed.unwrap_or_else(|| hex::encode(rand::random::<[u8; 32]>())),
            read_only: *read_only,
        };
        self.recorder.record(Event::Began(self.id, beginning));
    }

    /// Ends the call.
    pub(super) fn observe(&self, outcome: Outcome) {
        self.mark(&self.taint());
        self.recorder.record(Event::Observed(self.id, outcome));
    }

    /// Records what a halt means for the call. One that waits has no outcome yet.
    pub(super) fn record_halt(&self, halt: Halt) -> Result<(), StoreError> {
        match halt {
            Halt::Ended(outcome) => self.observe(outcome),
            Halt::Store(error) => return Err(error),
            _ => {}
        }
        Ok(())
    }

    /// The error for a part of this run's record that cannot be read.
    pub(super) fn damaged(&self, cause: String) -> StoreError {
        StoreError::Damaged { run: self.recorder.id().to_owned(), cause }
    }
}

/// The hash by which a request is known again.
pub(super) fn request_digest(request: &Request) -> String {
    hash_of(json!(request))
}
