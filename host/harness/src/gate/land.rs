//! Judges what a call staged, and commits or holds it.

use std::collections::BTreeMap;
use std::sync::Arc;

use paddock_agent::run::{Edit, Event, Outcome, Staged};
use paddock_agent::{Durability, Halt, StoreError};
use paddock_policy::{Action, Change, GuestPath, Verdict};
use paddock_sandbox::files::{ChangeSet, CommitError};

use super::context::CallContext;
use super::edits::Edits;
use super::hold::Holding;
use super::{STATE, file_marks};

/// Someone else has changed this path, and nothing has landed. The call has no outcome yet.
pub(super) struct Conflict(pub GuestPath);

/// Puts a successful call's changes on record, so that they need no instance to wait or land.
pub(super) async fn stage(
    context: &Arc<CallContext>,
    output: String,
    changes: ChangeSet,
) -> Result<Result<(), Conflict>, StoreError> {
    let staged = record(context, output, &changes);
    land(context, staged, changes).await
}

fn record(context: &CallContext, output: String, changes: &ChangeSet) -> Staged {
    let blob = context.recorder.attach(changes.to_bytes());
    let staged = Staged { output, changes: changes.changes(), blob };
    context.recorder.record(Event::Staged(context.id, staged.clone()));
    staged
}

/// Goes on with changes that an earlier process staged.
pub(super) async fn resume(context: &Arc<CallContext>) -> Result<(), StoreError> {
    let Some(staged) = context.read(|call| call.staged.clone()) else { return Ok(()) };
    let changes = ChangeSet::from_bytes(&context.recorder.blob(&staged.blob).await?)
        .map_err(|cause| context.damaged(format!("a staged diff cannot be read: {cause}")))?;
    if let Err(Conflict(path)) = land(context, staged, changes).await? {
        context.observe(Outcome::Conflict(path.to_string()));
    }
    Ok(())
}

async fn land(
    context: &Arc<CallContext>,
    staged: Staged,
    changes: ChangeSet,
) -> Result<Result<(), Conflict>, StoreError> {
    let holding = match Holding::of(context, &changes) {
        Ok(holding) => holding,
        Err(outcome) => return context.record_halt(Halt::Ended(outcome)).map(Ok),
    };
    let changes = if holding.is_some() { changes.filter(is_state) } else { changes };
    if !context.read(|call| call.landing) {
        let write = Action::Write { changes: staged.changes.clone() };
        let authorized = match holding {
            Some(_) => context.authorize_holding(&write).await,
            None => context.authorize(&write).await,
        };
        if let Err(halt) = authorized {
            return context.record_halt(halt).map(Ok);
        }
        if changes.is_empty() {
            holding.into_iter().for_each(|holding| holding.finish(context, &staged));
            context.observe(Outcome::Ok(staged.output));
            // Another run of the tree may build on these changes, and must not be saved before them.
            return context.recorder.save(Durability::Process).await.map(Ok);
        }
        mark_written(context, &write, &changes).await?;
        context.recorder.record(Event::Landing(context.id));
        context.recorder.save(Durability::Power).await?;
    }

    let id = format!("{}-{}", context.recorder.id(), context.id);
    let (committing, name, part) = (Arc::clone(context), id.clone(), changes.clone());
    let commit = move || commit(&committing, &name, &part);
    context.observe(match tokio::task::spawn_blocking(commit).await {
        Ok(Ok(Committed { edits, merged })) => {
            // Undo and the timeline need what really landed.
            let part = holding.map(|holding| {
                holding.finish(context, &staged);
                changes
            });
            if let Some(landed) = merged.or(part) {
                record(context, staged.output.clone(), &landed);
            }
            if !edits.is_empty() {
                context.recorder.record(Event::Edited(edits));
            }
            Outcome::Ok(staged.output)
        }
        Ok(Err(CommitError::Conflict { path })) => return Ok(Err(Conflict(path))),
        Ok(Err(error)) => Outcome::Failed(format!("{:#}", anyhow::Error::new(error))),
        Err(_) => Outcome::Unknown("the commit was interrupted".to_owned()),
    });
    // The journal's entry is deleted only once the outcome is synced.
    context.recorder.save(Durability::Power).await?;
    let _ = context.services.journal.forget(&id);
    Ok(Ok(()))
}

fn is_state(change: &Change) -> bool {
    change.path.segments().next() == Some(STATE)
}

/// Passes the run's marks on to what the call is about to land of `write`.
async fn mark_written(
    context: &CallContext,
    write: &Action,
    changes: &ChangeSet,
) -> Result<(), StoreError> {
    context.mark(&context.taint());
    let (root, marks, is_approved) = context.recorder.read(|run| {
        let mut granted = run.approvals_of(context.id).filter(|it| it.granted());
        let is_approved = granted.any(|it| it.ask.attempt().is_some_and(|it| it.action == *write));
        (run.root().to_owned(), run.marks.clone(), is_approved)
    });
    let store = &context.services.store;
    if changes.changes().iter().any(is_state) {
        store.mark_state(context.plugin(), &marks).await?;
    }
    file_marks::before_landing(store, root, (!is_approved).then_some(marks), changes).await
}

struct Committed {
    /// What became of the files that the model had read.
    edits: BTreeMap<GuestPath, Edit>,
    /// What landed in place of the staged changes, if others had edited the same files.
    merged: Option<ChangeSet>,
}

fn commit(context: &CallContext, id: &str, changes: &ChangeSet) -> Result<Committed, CommitError> {
    let tree = &context.tool().plugin.tree;
    let edits = Edits::before(tree, changes, context.recorder.read(Edits::watched));
    let decide = |it: &ChangeSet| context.decide(&Action::Write { changes: it.changes() });
    // A merge adds and removes the same lines, but rules may also look at a file's size.
    let allowed = |merged: &ChangeSet| {
        let (then, now) = (decide(changes), decide(merged));
        now.verdict == Verdict::Allow
            || (now.verdict == Verdict::Ask
                && (now.verdict, now.basis) == (then.verdict, then.basis))
    };
    let merged = context.services.journal.commit_merging(id, tree, changes, allowed)?;
    Ok(Committed { edits: edits.after(tree), merged })
}
