//! Checks who holds the lease on a tree of runs.
//!
//! A tree has one lease at a time, whose name stands in its root's row. Each append checks that
//! name in its own transaction. The gate appends before every side effect, so a process that has
//! lost the lease can cause none.

use paddock_agent::StoreError;

use crate::error::Result;
use crate::sql::Tx;
use crate::value::Row;

/// The SQL for the owner of the row `table`, which is null unless the lease holds.
pub(crate) fn holder(tx: &dyn Tx, table: &str) -> String {
    let unexpired = tx.dialect().unexpired;
    format!("CASE WHEN {unexpired}({table}.lease) IS NOT NULL THEN {table}.owner END")
}

/// Reads a [`holder`], and says whether there is one that is alive.
pub(crate) fn is_held(tx: &dyn Tx, row: &mut Row) -> Result<bool> {
    let holder: Option<String> = row.take()?;
    Ok(holder.is_some_and(|name| !tx.has_died(name.split('/').next().unwrap_or_default())))
}

/// The lease under which one append is made.
#[derive(Clone)]
pub(crate) struct Writer {
    pub name: String,
    /// True for a new lease, which may take a tree that nobody holds.
    pub may_take: bool,
}

impl Writer {
    /// Fails unless this lease holds the tree, and keeps it so until the transaction ends.
    pub(crate) fn fence(&self, tx: &dyn Tx, root: &str) -> Result<()> {
        let (holder, dialect) = (holder(tx, "runs"), tx.dialect());
        let sql = format!("SELECT owner, {holder} FROM runs WHERE id = ?1 {}", dialect.lock);
        let read = |row: &mut Row| Ok((row.take::<Option<String>>()?, is_held(tx, row)?));
        let (owner, held) = tx.find(&sql, &[&root], read)?.unwrap_or_default();
        match (owner.as_ref() == Some(&self.name), self.may_take) {
            (true, _) => {
                // Renewed, so that it cannot expire while an effect that follows is sent.
                let lease = dialect.new_lease;
                let sql =
                    format!("UPDATE runs SET lease = {lease} WHERE id = ?1 AND lease < {lease}");
                tx.execute(&sql, &[&root]).map(drop)
            }
            (false, true) if !held => Ok(()),
            (false, true) => Err(StoreError::Conflict.into()),
            (false, false) => Err(StoreError::Superseded.into()),
        }
    }
}

/// Whether a live process drives the unfinished tree `root`. That stays so for the transaction.
pub(crate) fn is_held_now(tx: &dyn Tx, root: &str) -> Result<Option<bool>> {
    let (holder, lock) = (holder(tx, "runs"), tx.dialect().lock);
    let sql = format!("SELECT {holder} FROM runs WHERE id = ?1 AND status <> 'finished' {lock}");
    tx.find(&sql, &[&root], |row| is_held(tx, row))
}
