//! Judges what a call staged, and commits it.

use std::sync::Arc;

use paddock_agent::run::{Event, Outcome, Staged};
use paddock_agent::{Durability, StoreError};
use paddock_policy::Action;
use paddock_sandbox::files::{ChangeSet, CommitError};

use super::STATE;
use super::case::{Case, Ruled};
use super::edits::Edits;

/// Puts a successful call's changes on record, so that they need no instance to wait or land.
pub(super) async fn stage(
    case: &Case,
    output: String,
    changes: ChangeSet,
) -> Result<(), StoreError> {
    let blob = case.recorder.attach(changes.to_bytes());
    let staged = Staged { output, changes: changes.changes(), blob };
    case.recorder.record(Event::Staged(case.id, staged.clone()));
    land(case, staged, changes).await
}

/// Goes on with changes that an earlier process staged.
pub(super) async fn resume(case: &Case) -> Result<(), StoreError> {
    let Some(staged) = case.read(|call| call.staged.clone()) else { return Ok(()) };
    let changes = ChangeSet::from_bytes(&case.recorder.blob(&staged.blob).await?)
        .map_err(|cause| StoreError::Backend(format!("a staged diff cannot be read: {cause}")))?;
    land(case, staged, changes).await
}

async fn land(case: &Case, staged: Staged, changes: ChangeSet) -> Result<(), StoreError> {
    if !case.read(|call| call.landing) {
        match case.rule(&Action::Write { changes: staged.changes.clone() }, 0).await? {
            Ruled::Allowed => {}
            Ruled::Waiting => return Ok(()),
            Ruled::Refused(outcome) => {
                case.observe(outcome);
                return Ok(());
            }
        }
        if staged.changes.iter().any(|change| change.path.segments().next() == Some(STATE)) {
            case.mark(&case.taint());
            let marks = case.recorder.read(|run| run.marks.clone());
            case.services.store.mark_state(case.plugin(), &marks).await?;
        }
        case.recorder.record(Event::Landing(case.id));
        case.recorder.save(Durability::Power).await?;
    }

    let id = format!("{}-{}", case.recorder.id(), case.id);
    let (journal, tree, name) =
        (Arc::clone(&case.services.journal), case.tool().plugin.tree.clone(), id.clone());
    let watched = case.recorder.read(Edits::watched);
    let commit = move || {
        let edits = Edits::before(&tree, &changes, watched);
        journal.commit(&name, &[(&tree, &changes)]).map(|()| edits.after(&tree))
    };
    case.observe(match tokio::task::spawn_blocking(commit).await {
        Ok(Ok(edits)) => {
            if !edits.is_empty() {
                case.recorder.record(Event::Edited(edits));
            }
            Outcome::Ok(staged.output)
        }
        Ok(Err(CommitError::Conflict { path })) => Outcome::Conflict(path.to_string()),
        Ok(Err(error)) => Outcome::Failed(format!("{:#}", anyhow::Error::new(error))),
        Err(_) => Outcome::Unknown("the commit was interrupted".to_owned()),
    });
    // The receipt may go only once the record can stand in for it.
    case.recorder.save(Durability::Power).await?;
    let _ = case.services.journal.forget(&id);
    Ok(())
}
