//! Removing old runs.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use paddock_agent::StoreError;
use tokio::time::sleep;

use crate::database::{Backend, Database};
use crate::drafts;
use crate::error::Result;
use crate::events::{PLACES, place};
use crate::sql::{Mode, Tx};
use crate::value::Row;

/// How long one step should keep other writers waiting.
const STEP: Duration = Duration::from_millis(25);
/// The most trees, and the most pages, that one step takes.
const MAX_STEP: (usize, usize) = (200, 512);
/// How often SQLite's log is tried, a [`STEP`] apart, while others use it.
const LOG_TRIES: usize = 20;

/// What pruning did.
#[derive(Clone, Copy, Debug)]
pub struct Pruned {
    /// How many trees it removed.
    pub runs: usize,
    /// True if the file keeps its size and reuses the space. A store that version 0.1.0 made must
    /// be rewritten once before it can shrink, which takes free space and no other process.
    pub keeps_its_size: bool,
}

impl Database {
    /// Removes the runs that ended before `cutoff`, in steps between which others can write. A run
    /// is kept while it can still go on or has an unknown effect. A tree goes or stays whole.
    pub async fn prune(&self, cutoff: Timestamp) -> Result<Pruned, StoreError> {
        let (mut trees, mut pages) = (Pace::new(MAX_STEP.0), Pace::new(MAX_STEP.1));
        let (mut runs, mut after) = (0, 0);
        loop {
            self.shrink(&mut pages).await?;
            let remove =
                |most| self.run(Mode::BulkWrite, move |tx| prune_some(tx, cutoff, after, most));
            let keys = trees.step(remove).await?;
            let Some(last) = keys.last() else { break };
            (runs, after) = (runs + keys.len(), *last);
        }
        self.run(Mode::BulkWrite, |tx| tx.execute("DELETE FROM results", &[])).await?;
        self.write(drafts::delete_stale).await?;
        self.shrink(&mut pages).await?;
        Ok(Pruned { runs, keeps_its_size: !self.rewrite_old_file().await? })
    }

    /// Gives SQLite's free pages back to the disk, and empties its log.
    async fn shrink(&self, pace: &mut Pace) -> Result<(), StoreError> {
        let Backend::Sqlite(_) = self.0.backend else { return Ok(()) };
        let shrink = |pages: usize| {
            self.run(Mode::Bulk, move |tx| {
                let free = tx.count("PRAGMA freelist_count", &[])?;
                if free == 0 || !is_incremental(tx)? {
                    return Ok(0);
                }
                tx.rows(&format!("PRAGMA incremental_vacuum({pages})"), &[]).map(|_| free)
            })
        };
        // Moved pages would pile up in a log that a reader holds on to. If the log cannot be
        // emptied for lack of space, moving them is the cure.
        while self.empty_log().await.unwrap_or(true) && pace.step(shrink).await? > 0 {}
        Ok(())
    }

    /// Copies SQLite's log into the store, and truncates it. False if others keep it in use.
    async fn empty_log(&self) -> Result<bool, StoreError> {
        let is_busy = |tx: &dyn Tx| {
            // This does most of the copying, and keeps no writer waiting.
            tx.rows("PRAGMA wal_checkpoint(PASSIVE)", &[])?;
            Ok(tx.count(CHECKPOINT, &[])? == 1)
        };
        for _ in 0..LOG_TRIES {
            if !self.run(Mode::Bulk, is_busy).await? {
                return Ok(true);
            }
            sleep(STEP).await;
        }
        Ok(false)
    }

    /// Rewrites a file that cannot shrink in steps as one that can. False if that has to wait.
    async fn rewrite_old_file(&self) -> Result<bool, StoreError> {
        let Backend::Sqlite(sqlite) = &self.0.backend else { return Ok(true) };
        let sqlite = Arc::clone(sqlite);
        self.run(Mode::Bulk, move |tx| {
            let pragma = |name: &str| tx.count(&format!("PRAGMA {name}"), &[]);
            let free = pragma("freelist_count")?;
            if free == 0 || is_incremental(tx)? {
                return Ok(true);
            }
            // The rewrite is made aside, and then copied in through the log.
            let room = 2 * pragma("page_count")?.saturating_sub(free) * pragma("page_size")?;
            if !(sqlite.owners.is_alone() && sqlite.has_free(room as u64)) {
                return Ok(false);
            }
            let statements = ["PRAGMA auto_vacuum = INCREMENTAL", "VACUUM", CHECKPOINT];
            statements.iter().try_for_each(|sql| tx.rows(sql, &[]).map(drop)).map(|()| true)
        })
        .await
    }
}

const CHECKPOINT: &str = "PRAGMA wal_checkpoint(TRUNCATE)";

fn is_incremental(tx: &dyn Tx) -> Result<bool> {
    Ok(tx.count("PRAGMA auto_vacuum", &[])? == 2)
}

/// Sizes steps so that each takes about [`STEP`], and so that each fits on the disk.
struct Pace {
    size: usize,
    most: usize,
}

impl Pace {
    fn new(most: usize) -> Self {
        Self { size: 1, most }
    }

    /// Does `work` of the present size, and then rests for as long as that took.
    async fn step<T, F>(&mut self, work: impl Fn(usize) -> F) -> Result<T, StoreError>
    where
        F: Future<Output = Result<T, StoreError>>,
    {
        let began = Instant::now();
        let mut done = work(self.size).await;
        if done.is_err() && self.size > 1 {
            (self.most, self.size) = (self.size.div_ceil(4), 1);
            done = work(self.size).await;
        }
        let took = began.elapsed();
        self.size = if took < STEP { self.size * 2 } else { self.size / 2 }.clamp(1, self.most);
        sleep(took.min(STEP)).await;
        done
    }
}

/// Removes up to `most` trees whose keys come after `after`, and returns those keys.
fn prune_some(tx: &dyn Tx, cutoff: Timestamp, after: i64, most: usize) -> Result<Vec<i64>> {
    let sql = format!(
        "SELECT key, id FROM runs
         WHERE key > ?2 AND parent IS NULL AND updated <= ?1
         AND status NOT IN ('queued', 'running', 'waiting')
         AND id NOT IN (SELECT coalesce(parent, id) FROM runs WHERE key IN (SELECT run FROM doubts))
         ORDER BY key LIMIT ?3 {}",
        tx.dialect().lock_or_skip
    );
    let read = |row: &mut Row| Ok((row.take::<i64>()?, row.take::<String>()?));
    let roots = tx.select(&sql, &[&cutoff, &after, &most], read)?;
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
