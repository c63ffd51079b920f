//! One call before the policy, and before a person where the policy says so.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use paddock_agent::run::{
    Access, Attempt, Call, CallId, Choice, Deed, Event, Outcome, Received, Run, Subject,
};
use paddock_agent::{Admission, Approver, Consent, Question, Recorder, StoreError, obtain_consent};
use paddock_policy::{
    Action, Basis, Caller, Decision, Marks, PastCall, Policy, Remembered, Situation, Verdict,
};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::{Services, egress, lock};
use crate::catalog::{Catalog, Tool};
use crate::store::call_hash;

/// A call of a known tool, and all that is needed to judge and record it.
pub(super) struct Case {
    pub services: Services,
    pub recorder: Arc<Recorder>,
    pub id: CallId,
    pub args: Value,
    pub cancel: CancellationToken,
    approver: Arc<dyn Approver>,
    tool: usize,
    earlier_calls: Vec<PastCall>,
    /// What is on record already. A guest may try the same path any number of times.
    noted: Mutex<HashSet<(Deed, Verdict)>>,
}

/// What became of an action once everyone has had their say.
pub(super) enum Ruled {
    Allowed,
    /// With the outcome for a call that cannot go on without it.
    Refused(Outcome),
    Waiting,
}

impl Case {
    pub(super) fn new(
        services: Services,
        approver: Arc<dyn Approver>,
        call: Admission<'_>,
    ) -> Option<Self> {
        let catalog = &services.catalog;
        let tool = catalog.tools.iter().position(|tool| tool.name() == call.tool)?;
        let (earlier_calls, noted) = call.recorder.read(|run| {
            let seen =
                run.call(call.id)?.accesses.iter().map(|it| (it.deed.clone(), it.decision.verdict));
            // A long run has many earlier calls, and few rules look at them.
            let earlier = catalog.policy.reads_calls(call.tool).then(|| run.calls_before(call.id));
            Some((earlier.unwrap_or_default(), Mutex::new(seen.collect())))
        })?;
        let (recorder, args, cancel) =
            (Arc::clone(call.recorder), call.args.clone(), call.cancel.clone());
        Some(Self {
            services,
            recorder,
            id: call.id,
            args,
            cancel,
            approver,
            tool,
            earlier_calls,
            noted,
        })
    }

    pub(super) fn tool(&self) -> &Tool {
        &self.services.catalog.tools[self.tool]
    }

    pub(super) fn plugin(&self) -> &str {
        &self.tool().plugin.name
    }

    pub(super) fn policy(&self) -> &Policy {
        &self.services.catalog.policy
    }

    /// Looks at what the record says of this call.
    pub(super) fn read<T>(&self, look: impl FnOnce(&Call) -> T) -> T {
        // `new` found the call, and a run never loses one.
        self.recorder.read(|run| look(&run.calls[self.id.0 - 1]))
    }

    /// What the policy alone says of `action` now.
    pub(super) fn decide(&self, action: &Action, remembered: &[Remembered]) -> Decision {
        self.recorder.read(|run| {
            let now = situation(run, self.id, self.tool(), &self.args, &self.earlier_calls);
            self.policy().decide(&Situation { remembered, ..now }, action)
        })
    }

    /// Judges `action`, records that, and asks if it must. `ordinal` tells equal requests apart.
    pub(super) async fn rule(&self, action: &Action, ordinal: u32) -> Result<Ruled, StoreError> {
        let decision = self.judge(action).await?;
        self.note(Deed::Action(action.clone()), &decision);
        match (decision.verdict, self.declined(action, ordinal)) {
            (Verdict::Deny, _) => Ok(Ruled::Refused(Outcome::Denied(decision.reason))),
            (_, Some(declined)) => Ok(Ruled::Refused(declined)),
            (Verdict::Allow, None) => Ok(Ruled::Allowed),
            (Verdict::Ask, None) => self.ask(action, ordinal, decision).await,
        }
    }

    /// Puts the question that the call will raise when its turn comes, if it will raise one.
    pub(super) async fn ask_ahead(&self) -> Result<(), StoreError> {
        let decision = self.judge(&Action::Call).await?;
        if decision.verdict == Verdict::Ask {
            self.ask(&Action::Call, 0, decision).await?;
        }
        Ok(())
    }

    async fn judge(&self, action: &Action) -> Result<Decision, StoreError> {
        let store = &self.services.store;
        let mut decision = self.decide(action, &[]);
        if decision.verdict == Verdict::Ask && !decision.scopes.is_empty() {
            let root = self.recorder.read(|run| run.root().to_owned());
            decision = self.decide(action, &store.remembered(&root).await?);
        }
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
            Action::Http(request) if request.has_effect() && !self.approved_despite_doubt() => {
                Some(egress::digest(request))
            }
            _ => None,
        }
    }

    /// Whether a person has already been told of the doubt, and let the call go ahead.
    fn approved_despite_doubt(&self) -> bool {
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
    ) -> Result<Ruled, StoreError> {
        let question = Question {
            subject: self.subject(action, ordinal, decision.basis == Basis::UnknownEffect),
            reason: decision.reason,
            scopes: decision.scopes,
        };
        let asking = obtain_consent(&self.recorder, &*self.approver, question);
        Ok(match self.cancel.run_until_cancelled(asking).await.transpose()? {
            Some(Consent::Given) => Ruled::Allowed,
            Some(Consent::Declined(reason)) => Ruled::Refused(Outcome::Declined(reason)),
            Some(Consent::Expired) => Ruled::Refused(Outcome::Expired),
            Some(Consent::Pending) | None => Ruled::Waiting,
        })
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

    /// Records an access, unless the same one is on record with the same verdict.
    pub(super) fn note(&self, deed: Deed, decision: &Decision) {
        let sent_each_time =
            matches!(deed, Deed::Action(Action::Http(_))) && decision.verdict == Verdict::Allow;
        if sent_each_time || lock(&self.noted).insert((deed.clone(), decision.verdict)) {
            self.recorder
                .record(Event::Judged(self.id, Access { deed, decision: decision.clone() }));
        }
    }

    /// How many different accesses are on record.
    pub(super) fn accesses(&self) -> usize {
        lock(&self.noted).len()
    }

    /// Gives the run any of `marks` that it lacks.
    pub(super) fn mark(&self, marks: &Marks) {
        if self.recorder.read(|run| run.marks.clone().absorb(marks)) {
            self.recorder.record(Event::Marked(marks.clone()));
        }
    }

    /// The mark that comes with the call's outcome. Once its plugin has run, any outcome may hold
    /// words that the plugin chose or fetched, be they only a URL or a path.
    pub(super) fn taint(&self) -> Marks {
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

    /// Ends the call.
    pub(super) fn observe(&self, outcome: Outcome) {
        self.mark(&self.taint());
        self.recorder.record(Event::Observed(self.id, outcome));
    }

    /// Ends a call that cannot run, though an earlier try at it may have had effects.
    pub(super) fn cut_short(&self, outcome: Outcome) {
        self.observe(self.read(|call| call.cut_short(outcome)));
    }
}

/// Puts a past call before today's policy, as things stood in `run`. `None` if its tool is gone
/// or no longer takes its arguments.
pub(crate) fn revisit<T>(
    catalog: &Catalog,
    run: &Run,
    call: &Call,
    judge: impl FnOnce(&Policy, &Situation<'_>) -> T,
) -> Option<T> {
    let tool = catalog.tool(&call.name)?;
    let (args, earlier) = (tool.signature.check(call.args()?).ok()?, run.calls_before(call.id));
    Some(judge(&catalog.policy, &situation(run, call.id, tool, &args, &earlier)))
}

/// What the policy knows when it judges an action of `call`, remembered answers aside.
fn situation<'a>(
    run: &'a Run,
    call: CallId,
    tool: &'a Tool,
    args: &'a Value,
    earlier_calls: &'a [PastCall],
) -> Situation<'a> {
    let approved = run.approvals_of(call).filter(|approval| approval.granted()).any(|approval| {
        approval.ask.attempt().is_some_and(|it| {
            it.action == Action::Call && it.digest == tool.plugin.digest && it.args == *args
        })
    });
    Situation {
        caller: Caller {
            plugin: &tool.plugin.name,
            digest: &tool.plugin.digest,
            tool: tool.name(),
            args,
            schema: tool.signature.schema(),
            read_only: tool.read_only,
            approved,
        },
        marks: &run.marks,
        vars: &run.start.vars,
        calls: earlier_calls,
        user_words: &run.start.user_words,
        remembered: &[],
    }
}
