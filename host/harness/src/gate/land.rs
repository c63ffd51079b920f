//! Judges what a call staged, and commits it.

use std::sync::Arc;

use paddock_agent::run::{Event, Outcome, Staged};
use paddock_agent::{Durability, StoreError};
use paddock_policy::Action;
use paddock_sandbox::files::{ChangeSet, CommitError};

use super::STATE;
use super::context::CallContext;
use super::edits::Edits;

/// Puts a successful call's changes on record, so that they need no instance to wait or land.
pub(super) async fn stage(
    context: &CallContext,
    output: String,
    changes: ChangeSet,
) -> Result<(), StoreError> {
    let blob = context.recorder.attach(changes.to_bytes());
    let staged = Staged { output, changes: changes.changes(), blob };
    context.recorder.record(Event::Staged(context.id, staged.clone()));
    land(context, staged, changes).await
}

/// Goes on with changes that an earlier process staged.
pub(super) async fn resume(context: &CallContext) -> Result<(), StoreError> {
    let Some(staged) = context.read(|call| call.staged.clone()) else { return Ok(()) };
    let changes = ChangeSet::from_bytes(&context.recorder.blob(&staged.blob).await?)
        .map_err(|cause| context.damaged(format!("a staged diff cannot be read: {cause}")))?;
    land(context, staged, changes).await
}

async fn land(context: &CallContext, staged: Staged, changes: ChangeSet) -> Result<(), StoreError> {
    if !context.read(|call| call.landing) {
        if let Err(halt) =
            context.authorize(&Action::Write { changes: staged.changes.clone() }).await
        {
            return context.record_halt(halt);
        }
        if staged.changes.iter().any(|change| change.path.segments().next() == Some(STATE)) {
            context.mark(&context.taint());
            let marks = context.recorder.read(|run| run.marks.clone());
            context.services.store.mark_state(context.plugin(), &marks).await?;
        }
        context.recorder.record(Event::Landing(context.id));
        context.recorder.save(Durability::Power).await?;
    }

    let id = format!("{}-{}", context.recorder.id(), context.id);
    let (journal, tree, name) =
        (Arc::clone(&context.services.journal), context.tool().plugin.tree.clone(), id.clone());
    let watched = context.recorder.read(Edits::watched);
    let commit = move || {
        let edits = Edits::before(&tree, &changes, watched);
        journal.commit(&name, &[(&tree, &changes)]).map(|()| edits.after(&tree))
    };
    context.observe(match tokio::task::spawn_blocking(commit).await {
        Ok(Ok(edits)) => {
            if !edits.is_empty() {
                context.recorder.record(Event::Edited(edits));
            }
            Outcome::Ok(staged.output)
        }
        Ok(Err(CommitError::Conflict { path })) => Outcome::Conflict(path.to_string()),
        Ok(Err(error)) => Outcome::Failed(format!("{:#}", anyhow::Error::new(error))),
        Err(_) => Outcome::Unknown("the commit was interrupted".to_owned()),
    });
    // The journal's entry is deleted only once the outcome is synced.
    context.recorder.save(Durability::Power).await?;
    let _ = context.services.journal.forget(&id);
    Ok(())
}
