//! Adds a call's changes to its run's stage, in place of landing them.

use std::sync::Arc;

use paddock_agent::run::{Event, Hold, Outcome, Staged};
use paddock_sandbox::files::{ChangeSet, Held};

use super::context::CallContext;
use super::edits::Edits;
use super::stage::{Contents, Stage};
use crate::blocking::in_place;

/// The most old and new content in a stage, which is kept in memory and stored as one diff.
const MAX_MIB: u64 = 256;

/// Changes that fit on the stage, and have yet to join it.
pub(super) struct Holding {
    stage: Arc<Stage>,
    own: ChangeSet,
    sum: Held,
}

impl Holding {
    /// `None` if the run holds nothing, or if all of `changes` are to `/.state`.
    pub(super) fn of(context: &CallContext, changes: &ChangeSet) -> Result<Option<Self>, Outcome> {
        let Some(stage) = context.services.stage.clone() else { return Ok(None) };
        let own = changes.without_state();
        if own.is_empty() {
            return Ok(None);
        }
        let sum = in_place(|| stage.get().held.changes().then(&own).map(Held::new));
        let sum = sum.map_err(|conflict| Outcome::Conflict(conflict.path.to_string()))?;
        if sum.changes().size() > MAX_MIB << 20 {
            return Err(Outcome::Failed(format!(
                "a run may hold {MAX_MIB} MiB of old and new content for review, so nothing was \
                 written; answer now, and leave the rest to another run"
            )));
        }
        Ok(Some(Self { stage, own, sum }))
    }

    /// Puts the changes on record as held, and shows them to later calls.
    pub(super) fn finish(self, context: &CallContext, staged: &Staged) {
        let Self { stage, own, sum } = self;
        let (recorder, order) = (&context.recorder, stage.get().holds);
        let edits = in_place(|| {
            let edits = Edits::before(&context.tree(), &own, recorder.read(Edits::watched));
            stage.set(Contents { held: sum, holds: order + 1 });
            edits.after_holding(&context.tree())
        });
        let (blob, marks) = (staged.blob.clone(), recorder.read(|run| run.marks.clone()));
        recorder
            .record(Event::Held(context.id, Hold { order, changes: own.changes(), blob, marks }));
        if !edits.is_empty() {
            recorder.record(Event::Edited(edits));
        }
    }
}
