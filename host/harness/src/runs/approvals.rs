//! Finding asks and answering them. Every front end answers here.

use jiff::Timestamp;
use paddock_agent::run::{Approval, Ask, Ending, Event, Run};
use paddock_agent::{Store, amend};
use paddock_store::Summary;

use super::Runs;
use crate::approval::{Answer, ApprovalView, check_answerable};
use crate::error::{Error, Unanswerable};

/// An ask, answered or not, and the runs that it belongs to.
pub struct StoredAsk {
    pub approval: Approval,
    /// The run that asks.
    pub run: Run,
    /// The run at the top of its tree.
    pub root: Summary,
}

impl StoredAsk {
    /// Whether it is about the changes of a run that has failed or met a limit. Nothing resumes such
    /// a run by itself, so [`finish_review`](crate::Harness::finish_review) must follow an answer.
    pub fn is_review_of_ended_run(&self) -> bool {
        self.approval.ask.proposal().is_some()
            && matches!(self.run.ending, Some(Ending::Limit { .. } | Ending::Failed { .. }))
    }
}

impl Runs {
    /// The ask `id` as it stands.
    pub async fn ask(&self, id: &str) -> Result<StoredAsk, Error> {
        let run_id = Ask::run_of(id).ok_or_else(|| no_such(id))?;
        let run = Run::fold(run_id, &self.store.records(run_id).await?);
        let approval = find(&run, id)?.clone();
        let root = self.store.summary(run.root()).await?.ok_or_else(|| no_such(id))?;
        Ok(StoredAsk { approval, run, root })
    }

    /// What a person needs to see of `ask`, which `run` has put.
    pub async fn view(&self, run: &Run, ask: &Ask) -> Result<ApprovalView, Error> {
        Ok(ApprovalView::of(&self.store, &self.diffs, run, ask).await?)
    }

    /// Every ask that waits for a person, less those of damaged runs.
    pub async fn waiting(&self) -> Result<Vec<ApprovalView>, Error> {
        let mut waiting = Vec::new();
        for id in self.store.asking().await? {
            let views = self.waiting_in(&id).await;
            waiting.extend(self.unless_damaged(views).await?.unwrap_or_default());
        }
        Ok(waiting)
    }

    async fn waiting_in(&self, id: &str) -> Result<Vec<ApprovalView>, Error> {
        let (run, now) = (Run::fold(id, &self.store.records(id).await?), Timestamp::now());
        let mut views = Vec::new();
        for approval in run.open_approvals().filter(|it| !it.expired(now)) {
            views.push(self.view(&run, &approval.ask).await?);
        }
        Ok(views)
    }

    /// Records the answer that `by` gives to the ask `id`. Of two answers at once, one is refused.
    /// Returns the ask as it then stands, and the event that was recorded.
    pub async fn answer(
        &self,
        id: &str,
        answer: Answer,
        by: String,
    ) -> Result<(StoredAsk, Event), Error> {
        let StoredAsk { approval, run: before, root } = self.ask(id).await?;
        // What cannot be shown is not answered.
        ApprovalView::check(&self.store, &before, &approval.ask).await?;
        let answer = answer.by(by);
        let event = Event::Answered(id.to_owned(), answer.clone());
        let decide = |run: &Run| {
            check_answerable(find(run, id)?, &root, &answer.choice)?;
            if run.ending != before.ending && run.ending == Some(Ending::Cancelled) {
                return Err(Unanswerable::Cancelled(id.to_owned()).into());
            }
            Ok::<_, Error>(event.clone())
        };
        let run = amend(&self.store, &before.id, decide).await?;
        Ok((StoredAsk { approval: find(&run, id)?.clone(), run, root }, event))
    }
}

fn find<'a>(run: &'a Run, id: &str) -> Result<&'a Approval, Error> {
    run.approvals.iter().find(|approval| approval.ask.id == id).ok_or_else(|| no_such(id))
}

fn no_such(id: &str) -> Error {
    Error::NotFound(format!("there is no approval `{id:.64}`"))
}
