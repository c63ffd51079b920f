//! Removing old runs.

use jiff::Timestamp;
use paddock_agent::StoreError;

use super::events::{PLACES, place};
use super::sql::{self, Tx};
use super::value::Row;
use super::{Backend, Database};

/// How many trees go in one transaction, so that other writers get their turns.
const AT_ONCE: usize = 200;

impl Database {
    /// Removes the runs that ended before `cutoff`, and returns how many. A run is kept while it
    /// can still go on or has an unknown effect. A tree goes or stays whole, and counts as one.
    pub(crate) async fn prune(&self, cutoff: Timestamp) -> Result<usize, StoreError> {
        let (mut pruned, mut after) = (0, 0);
        loop {
            let keys = self.write(move |tx| prune_some(tx, cutoff, after)).await?;
            let Some(last) = keys.last() else { break };
            (pruned, after) = (pruned + keys.len(), *last);
        }
        self.execute("DELETE FROM results", &[]).await?;
        if let Backend::Sqlite(sqlite) = &self.0.backend
            && pruned > 0
        {
            sqlite.shrink().map_err(|fault| sqlite.explain(fault))?;
        }
        Ok(pruned)
    }
}

/// Removes the next few trees whose keys come after `after`, and returns those keys.
fn prune_some(tx: &dyn Tx, cutoff: Timestamp, after: i64) -> sql::Result<Vec<i64>> {
    let sql = format!(
        "SELECT key, id FROM runs
         WHERE key > ?2 AND parent IS NULL AND updated <= ?1
         AND status NOT IN ('queued', 'running', 'waiting')
         AND id NOT IN (SELECT coalesce(parent, id) FROM runs WHERE key IN (SELECT run FROM doubts))
         ORDER BY key LIMIT ?3 {}",
        tx.dialect().lock_or_skip
    );
    let read = |row: &mut Row| Ok((row.take::<i64>()?, row.take::<String>()?));
    let roots = tx.select(&sql, &[&cutoff, &after, &AT_ONCE], read)?;
    for (_, root) in &roots {
        let sql = "DELETE FROM runs WHERE id = ?1 OR parent = ?1 RETURNING key";
        for key in tx.select(sql, &[root], Row::take::<i64>)? {
            let first = place(key, 0);
            for table in ["events", "refusals"] {
                let sql = format!("DELETE FROM {table} WHERE place >= ?1 AND place < ?2");
                tx.execute(&sql, &[&first, &(first + PLACES)])?;
            }
            tx.execute("DELETE FROM blobs WHERE run = ?1", &[&key])?;
        }
        for (table, column) in [("asks", "root"), ("remembered", "run"), ("submissions", "run")] {
            tx.execute(&format!("DELETE FROM {table} WHERE {column} = ?1"), &[root])?;
        }
    }
    Ok(roots.into_iter().map(|(key, _)| key).collect())
}
