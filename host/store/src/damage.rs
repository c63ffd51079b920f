//! Ends runs from outside, and sets aside those whose record is damaged.
//!
//! No event is ever changed or removed, so a run that is restored from a backup can be resumed.

use jiff::Timestamp;
use paddock_agent::StoreError;
use paddock_agent::run::{Ending, Event, Record, Run};

use crate::append::Append;
use crate::database::Database;
use crate::error::{Fault, Result};
use crate::events::{parse, readable_prefix, stored};
use crate::fence::is_held_now;
use crate::sql::{Mode, Tx};
use crate::status::RunStatus;
use crate::value::Row;

impl Database {
    /// Takes the tree of the damaged run `id` out of the queue and the inbox, and marks it failed.
    /// A tree that has ended, or that a live process drives, is left as it is.
    pub async fn set_aside(&self, id: &str, damage: &StoreError) -> Result<(), StoreError> {
        let (id, error) = (id.to_owned(), damage.to_string());
        let set_aside = move |tx: &dyn Tx| {
            let sql = "SELECT coalesce(parent, id) FROM runs WHERE id = ?1";
            let Some(root) = tx.find(sql, &[&id], Row::take::<String>)? else { return Ok(()) };
            if is_held_now(tx, &root)? != Some(false) {
                return Ok(());
            }
            let status = tx.find("SELECT status FROM runs WHERE id = ?1", &[&root], Row::take)?;
            match status.is_some_and(RunStatus::is_over) {
                true => withdraw_asks(tx, &root),
                false => stop(tx, &root, Ending::Failed { error: error.clone(), fallback: None }),
            }
        };
        self.run(Mode::BulkWrite, set_aside).await.inspect(|()| self.0.process.notify())
    }

    /// Forgets the unknown effects of the tree `id`, whose record is too damaged to hold a person's
    /// word on them. It can then be pruned.
    pub async fn forget_doubts(&self, id: &str) -> Result<(), StoreError> {
        let sql =
            "DELETE FROM doubts WHERE run IN (SELECT key FROM runs WHERE id = ?1 OR parent = ?1)";
        self.execute(sql, &[&id]).await
    }

    /// The events of a run up to the first that is damaged or missing.
    pub async fn readable_records(&self, id: &str) -> Result<Vec<Record>, StoreError> {
        let id = id.to_owned();
        self.run(Mode::Bulk, move |tx| readable_prefix(tx, &id)).await
    }
}

/// Ends the tree `root`, which nobody else drives, and withdraws its asks. If its record cannot be
/// read, only its row says so.
pub(crate) fn stop(tx: &dyn Tx, root: &str, ending: Ending) -> Result<()> {
    let records = stored(tx, root, 0, usize::MAX).and_then(|texts| parse(root, &texts));
    let is_damaged = matches!(records, Err(Fault::Refused(StoreError::Damaged { .. })));
    let mut run = Run::fold(root, &if is_damaged { Vec::new() } else { records? });
    let last = Record::now(Event::Stopped(ending));
    run.apply(&last);
    if is_damaged {
        let sql = "UPDATE runs SET status = ?2, updated = ?3, owner = NULL, lease = NULL
                   WHERE id = ?1";
        tx.execute(sql, &[&root, &RunStatus::from(run.status()), &Timestamp::now()])?;
    } else {
        Append::new(&run, &[last], &[])?.write(tx, None)?;
    }
    tx.execute("DELETE FROM jobs WHERE run = ?1", &[&root])?;
    withdraw_asks(tx, root)
}

/// Takes the asks of a tree out of the inbox. They come back if it is resumed.
pub(crate) fn withdraw_asks(tx: &dyn Tx, root: &str) -> Result<()> {
    tx.execute("DELETE FROM asks WHERE root = ?1", &[&root]).map(drop)
}
