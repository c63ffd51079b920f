//! The review at a run's end: its stage is merged with the files as they are, judged, and asked about.
//!
//! A yes lands exactly the diff that was shown. If a file has changed since, nothing lands, and the
//! merged diff is a new question.

mod draft;
mod judge;
mod resolve;

use std::time::Duration;

use async_trait::async_trait;
use paddock_agent::run::{Answer, Approval, Ask, Ending, Event, Resolution, ReviewEvent, Run};
use paddock_agent::workflow::gather;
use paddock_agent::{Approver, Consent, Recorder, Reviewed, StoreError, obtain_consent};
use paddock_sandbox::files::{ChangeSet, Tree};
use tokio_util::sync::CancellationToken;

use self::draft::{Draft, shortfall};
use self::judge::Judgement;
use super::Services;
use super::stage::Stage;
use crate::blocking::in_place;

/// The review of one tree of runs.
pub(crate) struct StageReview<'a> {
    services: &'a Services,
    stage: &'a Stage,
    root: &'a Recorder,
}

impl<'a> StageReview<'a> {
    /// `None` if the run lands each call's changes as they come.
    pub(crate) fn new(services: &'a Services, root: &'a Recorder) -> Option<Self> {
        Some(Self { services, stage: services.stage.as_deref()?, root })
    }

    /// Asks and carries out answers, until nothing is held or nobody answers.
    pub(crate) async fn conclude(
        &self,
        approver: &dyn Approver,
        ending: &Ending,
        cancel: &CancellationToken,
    ) -> Result<Reviewed, StoreError> {
        let is_complete = shortfall(ending).is_none();
        let (unattended, mut tried) = (Unattended(approver.lifetime()), None);
        loop {
            if self.resolve().await? {
                return Ok(Reviewed::SentBack);
            }
            let root = self.root_with_children().await?;
            if !root.holds_changes() {
                return Ok(Reviewed::Done);
            }
            let draft = self.draft(&root).await?;
            let whole = self.resolution(&draft.changes);
            if draft.changes.is_empty() {
                self.close(ReviewEvent::Discarded(whole));
                return Ok(Reviewed::Done);
            }
            // Whoever said yes to what then failed to land would say yes to it for ever.
            let is_repeat = tried.replace(whole.blob.clone()).as_ref() == Some(&whole.blob);
            if draft.is_allowed && is_complete && !is_repeat && !was_answered(&root) {
                let mut marks = root.marks.clone();
                for run in root.tree() {
                    marks.absorb(&run.marks);
                }
                self.land(whole, &draft.changes, Some(marks)).await?;
                continue;
            }
            let question = draft.question(ending, root.stage.round, whole.holds, whole.blob);
            let approver = if is_repeat { &unattended } else { approver };
            let asking = obtain_consent(self.root, approver, question);
            match cancel.run_until_cancelled(asking).await.transpose()? {
                Some(Consent::Given | Consent::Declined(_)) => {}
                Some(Consent::Pending) | None => return Ok(Reviewed::Pending),
                Some(Consent::Expired) => {
                    self.root.record(Event::Reviewed(ReviewEvent::Reopened));
                    if is_complete || is_repeat {
                        return Ok(Reviewed::Expired);
                    }
                }
            }
        }
    }

    async fn root_with_children(&self) -> Result<Run, StoreError> {
        gather(&self.services.store, self.root.read(Run::clone)).await
    }

    async fn draft(&self, root: &Run) -> Result<Draft, StoreError> {
        let (held, tree) = (self.stage.get().held, self.tree()?);
        let now = in_place(|| held.changes().rebased(&tree));
        let judgement = self.judge(root, &now.changes).await?;
        Ok(in_place(|| Draft::new(root, held.changes(), now, judgement)))
    }

    async fn judge(&self, root: &Run, changes: &ChangeSet) -> Result<Judgement, StoreError> {
        let remembered = self.services.store.remembered(&root.id).await?;
        Ok(in_place(|| judge::judge(&self.services.catalog, root, &changes.changes(), &remembered)))
    }

    /// A decision for `changes` that leaves nothing out. They are stored with the next event.
    fn resolution(&self, changes: &ChangeSet) -> Resolution {
        let blob = in_place(|| self.root.attach(changes.to_bytes()));
        Resolution { holds: self.stage.get().holds, blob, left_out: Vec::new(), comment: None }
    }

    fn tree(&self) -> Result<Tree, StoreError> {
        let tree = self.services.catalog.workspace.tree();
        tree.map_err(|error| StoreError::Backend(format!("{error:#}")))
    }
}

/// Whether a person has had their say on this stage. They then also see what has become of it.
fn was_answered(root: &Run) -> bool {
    let is_of_stage =
        |it: &&Approval| it.ask.proposal().is_some_and(|shown| shown.holds > root.stage.closed);
    root.approvals.iter().filter(is_of_stage).any(|it| it.answer.is_some())
}

/// Leaves every ask open, for this long.
pub(crate) struct Unattended(pub Duration);

#[async_trait]
impl Approver for Unattended {
    async fn answer(&self, _: &Recorder, _: &Ask) -> Option<Answer> {
        None
    }

    fn lifetime(&self) -> Duration {
        self.0
    }
}
