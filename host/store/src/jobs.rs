//! Keeps the row in `jobs` in step with its run. A *job* is a queued run that has not ended.

use jiff::Timestamp;
use paddock_agent::run::Status;

use crate::error::Result;
use crate::sql::Tx;
use crate::value::Row;

/// Queues `run` for `due`, if it is a job.
pub(crate) fn put_back(tx: &dyn Tx, run: &str, due: Timestamp) -> Result<()> {
    if tx.execute("UPDATE jobs SET due = ?2 WHERE run = ?1", &[&run, &due])? > 0 {
        tx.execute("UPDATE runs SET status = 'queued' WHERE id = ?1", &[&run])?;
    }
    Ok(())
}

/// Makes `root` due no later than `due`, if it is a job. It locks the row either way, so that a
/// claim comes wholly before this transaction or wholly after it.
pub(crate) fn wake(tx: &dyn Tx, root: &str, due: Timestamp) -> Result<()> {
    let sql = "UPDATE jobs SET due = CASE WHEN due < ?2 THEN due ELSE ?2 END WHERE run = ?1";
    tx.execute(sql, &[&root, &due]).map(drop)
}

/// Keeps the job of `root`, if it has one, in step with its new `status`.
pub(crate) fn follow(tx: &dyn Tx, root: &str, status: Status) -> Result<()> {
    if matches!(status, Status::Running | Status::Waiting) {
        return Ok(());
    }
    let sql = "SELECT cancelled FROM jobs WHERE run = ?1";
    match (status, tx.find(sql, &[&root], Row::take)?) {
        (_, None) => return Ok(()),
        // Nobody asked for that, so its worker is shutting down.
        (Status::Cancelled, Some(false)) => return put_back(tx, root, Timestamp::now()),
        (_, Some(true)) => drop(tx.execute("DELETE FROM asks WHERE root = ?1", &[&root])?),
        (_, Some(false)) => {}
    }
    tx.execute("DELETE FROM jobs WHERE run = ?1", &[&root]).map(drop)
}
