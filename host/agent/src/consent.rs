//! Getting a person's yes or no, now or from an earlier process.

use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use paddock_policy::Scope;

use crate::form::{Form, FormAnswer};
use crate::recorder::Recorder;
use crate::run::{Answer, Approval, Ask, Choice, Event, Run, Subject};
use crate::store::{Durability, StoreError};

/// Whoever can be asked while a run goes on.
#[async_trait]
pub trait Approver: Send + Sync {
    /// The answer to an ask that is already saved, or `None` if nobody gives one now.
    async fn answer(&self, recorder: &Recorder, ask: &Ask) -> Option<Answer>;

    /// How long an ask can be answered.
    fn lifetime(&self) -> Duration;

    /// The answer to an MCP server's question, or `None` if nobody gives one now.
    async fn fill_in(&self, _form: &Form) -> Option<FormAnswer> {
        None
    }
}

/// What needs a person's consent.
#[derive(Clone, Debug)]
pub struct Question {
    /// Exactly what a yes covers.
    pub subject: Subject,
    /// Why it is asked.
    pub reason: String,
    /// What a remembered yes would cover.
    pub scopes: Vec<Scope>,
}

/// How a question stands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Consent {
    /// Go ahead.
    Given,
    /// A person said no, perhaps with a reason.
    Declined(Option<String>),
    /// The ask, or the yes, has lapsed.
    Expired,
    /// The run has to wait.
    Pending,
}

/// Finds the answer to an equal question, or else records the question and puts it to `approver`.
pub async fn obtain_consent(
    recorder: &Recorder,
    approver: &dyn Approver,
    question: Question,
) -> Result<Consent, StoreError> {
    let earlier = |run: &Run| {
        let serves = |it: &&Approval| it.answer.is_some() || !it.moot;
        let equal = run.approvals.iter().rfind(|it| it.ask.subject == question.subject);
        equal.filter(serves).map(|approval| (approval.ask.clone(), consent_of(approval)))
    };
    let ask = match recorder.read(earlier) {
        Some((ask, Consent::Pending)) => ask,
        Some((_, settled)) => return Ok(settled),
        None => {
            let ask = recorder.read(|run| new_ask(run, question, approver.lifetime()));
            recorder.record(Event::Asked(ask.clone()));
            ask
        }
    };
    recorder.save(Durability::Process).await?;
    if let Some(answer) = approver.answer(recorder, &ask).await
        && Timestamp::now() < ask.expires
    {
        recorder.record(Event::Answered(ask.id.clone(), answer));
        recorder.save(Durability::Process).await?;
    }
    // Read back rather than assumed: someone elsewhere may have answered first.
    let stands = |run: &Run| run.approvals.iter().rfind(|it| it.ask.id == ask.id).map(consent_of);
    Ok(recorder.read(stands).unwrap_or(Consent::Pending))
}

fn new_ask(run: &Run, Question { subject, reason, scopes }: Question, lifetime: Duration) -> Ask {
    Ask {
        id: format!("{}-{}", run.id, run.approvals.len() + 1),
        subject,
        reason,
        scopes,
        private: run.marks.private.is_some(),
        expires: Timestamp::now().checked_add(lifetime).unwrap_or(Timestamp::MAX),
    }
}

fn consent_of(approval: &Approval) -> Consent {
    match approval.answer.as_ref().map(|(answer, _)| &answer.choice) {
        Some(Choice::No(reason)) => Consent::Declined(reason.clone()),
        Some(_) if !approval.granted() => Consent::Declined(None),
        // A yes that its call has already moved past was used in time.
        Some(_) if approval.moot => Consent::Given,
        _ if approval.expired(Timestamp::now()) => Consent::Expired,
        Some(_) => Consent::Given,
        None => Consent::Pending,
    }
}
