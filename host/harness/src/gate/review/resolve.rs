//! Carries out a reviewer's answer.

use jiff::Timestamp;
use paddock_agent::run::{Choice, Event, Resolution, ReviewEvent, Run};
use paddock_agent::workflow::Tree;
use paddock_agent::{Durability, StoreError};
use paddock_policy::{GuestPath, Marks};
use paddock_sandbox::files::{ChangeSet, CommitError, Held};

use super::StageReview;
use super::draft::names;
use crate::approval::select;
use crate::blocking::in_place;
use crate::gate::file_marks;
use crate::gate::stage::{Contents, read_changes};

impl StageReview<'_> {
    /// Finishes a commit that was interrupted, or else carries out an answer that has come.
    /// Says whether the stage was sent back.
    pub(crate) async fn resolve(&self) -> Result<bool, StoreError> {
        if let Some(landing) = self.root.read(|run| run.stage.landing.clone()) {
            self.commit(&self.read(&landing.blob).await?, &landing.left_out).await?;
            return Ok(false);
        }
        let holds = self.stage.get().holds;
        let Some((choice, blob, expired)) = self.root.read(|run| answer(run, holds)) else {
            return Ok(false);
        };
        match choice {
            Choice::No(Some(comment)) if !comment.trim().is_empty() => {
                self.send_back(comment).await?;
                return Ok(true);
            }
            Choice::No(_) => self.discard(&self.read(&blob).await?),
            _ if expired => self.reopen(None),
            Choice::Only(paths) => self.take(&self.read(&blob).await?, Some(&paths)).await?,
            _ => self.take(&self.read(&blob).await?, None).await?,
        }
        Ok(false)
    }

    async fn read(&self, blob: &str) -> Result<ChangeSet, StoreError> {
        read_changes(&self.services.store, self.root.id(), blob).await
    }

    /// The agent goes on from the merged stage. Where that conflicts, it finds the other's version.
    async fn send_back(&self, comment: String) -> Result<(), StoreError> {
        let root = self.root_with_children().await?;
        let draft = self.draft(&root).await?;
        let kept = draft.changes.without(&draft.conflicts);
        let (comment, left_out) = (Some(comment), draft.conflicts);
        let resolution = Resolution { comment, left_out, ..self.resolution(&kept) };
        let moves = Tree::of(&root).map(|tree| tree.send_back(&resolution));

        self.stage.set(Contents { held: Held::new(kept), holds: resolution.holds });
        self.root.record(Event::Reviewed(ReviewEvent::SentBack(resolution)));
        moves.into_iter().flatten().for_each(|next| self.root.record(Event::Moved(next)));
        self.root.save(Durability::Process).await
    }

    fn discard(&self, shown: &ChangeSet) {
        let left_out = shown.changes().into_iter().map(|change| change.path).collect();
        self.close(ReviewEvent::Discarded(Resolution { left_out, ..self.resolution(shown) }));
        self.root.record(Event::Warned("the changes were declined, so nothing was written".into()));
    }

    /// Lands what was `shown`, or `only` those paths of it, unless policy has come to refuse that.
    async fn take(&self, shown: &ChangeSet, only: Option<&[String]>) -> Result<(), StoreError> {
        let all = shown.changes();
        let chosen = match only.map(|paths| select(&all, paths)).transpose() {
            Ok(chosen) => chosen,
            Err(problem) => {
                self.reopen(Some(format!("nothing was written: {problem}")));
                return Ok(());
            }
        };
        let is_chosen = |change: &_| chosen.as_ref().is_none_or(|it| it.contains(change));
        let changes = shown.filter(is_chosen);
        if !self.judge(&self.root_with_children().await?, &changes).await?.denied.is_empty() {
            self.reopen(None);
            return Ok(());
        }
        let left_out = all.iter().filter(|it| !is_chosen(it)).map(|it| it.path.clone()).collect();
        self.land(Resolution { left_out, ..self.resolution(&changes) }, &changes, None).await
    }

    /// The files get `marks`, which are `None` if a person approved the diff.
    pub(super) async fn land(
        &self,
        what: Resolution,
        changes: &ChangeSet,
        marks: Option<Marks>,
    ) -> Result<(), StoreError> {
        let root = self.root.id().to_owned();
        file_marks::before_landing(&self.services.store, root, marks, changes).await?;
        let left_out = what.left_out.clone();
        self.root.record(Event::Reviewed(ReviewEvent::Landing(what)));
        self.root.save(Durability::Power).await?;
        self.commit(changes, &left_out).await
    }

    async fn commit(&self, changes: &ChangeSet, left_out: &[GuestPath]) -> Result<(), StoreError> {
        let id = self.root.read(|run| format!("{}-review-{}", run.id, run.stage.round));
        let (journal, tree) = (&self.services.journal, self.tree()?);
        match in_place(|| journal.commit(&id, &[(&tree, changes)])) {
            Ok(()) => {
                self.close(ReviewEvent::Landed);
                if !left_out.is_empty() {
                    let warning = format!("the changes to {} were not taken", names(left_out));
                    self.root.record(Event::Warned(warning));
                }
            }
            // The next ask shows the merge, or names the conflict.
            Err(CommitError::Conflict { .. }) => self.reopen(None),
            Err(error) => self.reopen(Some(error.to_string())),
        }
        // The journal's entry is deleted only once the outcome is synced.
        self.root.save(Durability::Power).await?;
        let _ = journal.forget(&id);
        Ok(())
    }

    /// Records `event`, after which the stage is empty.
    pub(super) fn close(&self, event: ReviewEvent) {
        self.stage.set(Contents { held: Held::default(), ..self.stage.get() });
        self.root.record(Event::Reviewed(event));
    }

    fn reopen(&self, warning: Option<String>) {
        self.root.record(Event::Reviewed(ReviewEvent::Reopened));
        warning.into_iter().for_each(|warning| self.root.record(Event::Warned(warning)));
    }
}

/// The answer on the stage as it is with `holds` calls, the blob that was shown, and whether a yes
/// has lapsed.
fn answer(run: &Run, holds: usize) -> Option<(Choice, String, bool)> {
    run.approvals.iter().rev().find_map(|approval| {
        let (shown, (answer, _)) = approval.ask.proposal().zip(approval.answer.as_ref())?;
        ((shown.round, shown.holds) == (run.stage.round, holds)).then(|| {
            (answer.choice.clone(), shown.blob.clone(), approval.expired(Timestamp::now()))
        })
    })
}
