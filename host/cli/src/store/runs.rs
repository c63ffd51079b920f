//! Finding, listing and pruning runs.

use jiff::Timestamp;
use paddock_agent::StoreError;
use paddock_agent::run::{self, PastTurn, Run};
use paddock_policy::Marks;
use rusqlite::{Row, TransactionBehavior, params};
use serde::{Deserialize, Serialize};

use super::{Sqlite, count, json, time};

/// How many runs of a kind make a mean worth comparing with, and how many of the latest it covers.
const USUAL_SAMPLE: (i64, i64) = (3, 100);

/// One line of `runs list`.
#[derive(Debug, Serialize)]
pub(crate) struct Summary {
    pub run_id: String,
    /// A run's status, or `interrupted` if its process died.
    pub status: String,
    pub session: Option<String>,
    pub task: String,
    pub started: Timestamp,
    pub steps: i64,
    pub tokens: i64,
    pub cost: Option<f64>,
}

/// Which runs to list.
#[derive(Debug)]
pub(crate) struct Filter<'a> {
    pub status: Option<&'a str>,
    pub session: Option<&'a str>,
    pub limit: usize,
}

/// What the next turn of a conversation inherits.
#[derive(Clone, Debug, Default)]
pub(crate) struct Session {
    /// The latest turns that were answered, oldest first.
    pub turns: Vec<PastTurn>,
    /// What its latest turn had summarised.
    pub memory: Memory,
    /// The marks of all its turns.
    pub marks: Marks,
    /// The model's replies in all its turns.
    pub replies: usize,
}

/// A conversation's summary, and how many of its latest turns come after that.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Memory {
    pub summary: Option<run::Summary>,
    pub open_turns: usize,
}

impl Memory {
    pub(super) fn of(run: &Run) -> Self {
        // With no summary every turn is open, also one that ran beside this one.
        let open_turns = if run.summary.is_some() { run.open_turns() } else { u32::MAX as usize };
        Self { summary: run.summary.clone(), open_turns }
    }
}

impl Session {
    /// Adds the turn that `run` was, and keeps the latest `turns`.
    pub(crate) fn add(&mut self, run: &Run, turns: usize) {
        let answered =
            |answer: &str| PastTurn { task: run.start.goal.to_string(), answer: answer.to_owned() };
        self.turns.extend(run.answer().map(answered));
        self.turns.drain(..self.turns.len().saturating_sub(turns));
        self.memory = if turns > 0 { Memory::of(run) } else { Memory::default() };
        self.marks.absorb(&run.marks);
        self.replies += run.replies();
    }
}

impl Sqlite {
    /// Up to two ids that start with `prefix`.
    pub(crate) async fn ids_starting(&self, prefix: &str) -> Result<Vec<String>, StoreError> {
        let sql = "SELECT id FROM runs WHERE id >= ?1 AND id < ?1 || 'g' LIMIT 2";
        let mut ids: Vec<String> = self.select(sql, [prefix], |row| row.get(0))?;
        ids.retain(|id| id.starts_with(prefix));
        Ok(ids)
    }

    /// The runs that match, newest first. A tree is listed as its root.
    pub(crate) async fn list(&self, filter: &Filter<'_>) -> Result<Vec<Summary>, StoreError> {
        let stored = filter.status.map(|it| if it == "interrupted" { "running" } else { it });
        let sql = "SELECT id, status, session, goal, started, steps, tokens, cost, owner FROM runs
                   WHERE parent IS NULL AND (?1 IS NULL OR status = ?1) AND (?2 IS NULL OR session = ?2)
                   ORDER BY key DESC";
        let wanted = |run: &rusqlite::Result<Summary>| match (run, filter.status) {
            (Ok(run), Some(status)) => run.status == status,
            _ => true,
        };
        self.with(|db| {
            let mut select = db.prepare_cached(sql)?;
            let runs =
                select.query_map(params![stored, filter.session], |row| self.summary(row))?;
            runs.filter(wanted).take(filter.limit).collect()
        })
    }

    fn summary(&self, row: &Row<'_>) -> rusqlite::Result<Summary> {
        let died =
            row.get::<_, Option<String>>(8)?.is_some_and(|owner| !self.owners.is_alive(&owner));
        Ok(Summary {
            run_id: row.get(0)?,
            status: if died { "interrupted".to_owned() } else { row.get(1)? },
            session: row.get(2)?,
            task: row.get(3)?,
            started: time(row, 4)?,
            steps: row.get(5)?,
            tokens: row.get(6)?,
            cost: row.get(7)?,
        })
    }

    /// Whether a live process has the run.
    pub(crate) async fn is_live(&self, run: &str) -> Result<bool, StoreError> {
        let sql = "SELECT owner FROM runs WHERE id = ? AND owner IS NOT NULL";
        let owners: Vec<String> = self.select(sql, [run], |row| row.get(0))?;
        Ok(owners.iter().any(|owner| self.owners.is_alive(owner)))
    }

    /// The runs that have an unanswered ask, oldest first.
    pub(crate) async fn asking(&self) -> Result<Vec<String>, StoreError> {
        self.select("SELECT id FROM runs WHERE open_asks > 0 ORDER BY key", [], |row| row.get(0))
    }

    /// The runs that may have an unknown effect, oldest first.
    pub(crate) async fn doubted_runs(&self) -> Result<Vec<String>, StoreError> {
        self.select(
            "SELECT id FROM runs WHERE key IN (SELECT run FROM doubts) ORDER BY key",
            [],
            |row| row.get(0),
        )
    }

    /// The waiting runs of `kind` that make the call with this hash, oldest first.
    pub(crate) async fn waiting_calls(
        &self,
        kind: &str,
        call: &str,
    ) -> Result<Vec<String>, StoreError> {
        let sql =
            "SELECT id FROM runs WHERE status = 'waiting' AND call = ? AND kind = ? ORDER BY key";
        self.select(sql, [call, kind], |row| row.get(0))
    }

    /// The mean tokens of the latest finished runs of `kind`, if there are enough of them.
    pub(crate) async fn usual_tokens(&self, kind: &str) -> Result<Option<u64>, StoreError> {
        let (least, most) = USUAL_SAMPLE;
        let sql = "SELECT avg(tokens) FROM (SELECT tokens FROM runs
                       WHERE status = 'finished' AND steps > 0 AND kind = ? ORDER BY key DESC LIMIT ?)
                   HAVING count(*) >= ?";
        let mean: Option<f64> =
            self.select(sql, params![kind, most, least], |row| row.get(0))?.pop();
        Ok(mean.map(|mean| mean.ceil() as u64))
    }

    /// The conversation `name`, with up to `turns` of its turns.
    pub(crate) async fn session(&self, name: &str, turns: usize) -> Result<Session, StoreError> {
        let sql = "SELECT goal, answer FROM runs WHERE session = ? AND answer IS NOT NULL
                   ORDER BY key DESC LIMIT ?";
        let turn = |row: &Row<'_>| Ok(PastTurn { task: row.get(0)?, answer: row.get(1)? });
        let mut turns = self.select(sql, params![name, count(turns)], turn)?;
        turns.reverse();
        let sql = "SELECT memory FROM runs WHERE session = ? AND answer IS NOT NULL ORDER BY key DESC LIMIT ?";
        let memory = self
            .select(sql, params![name, !turns.is_empty()], |row| json(row, 0))?
            .pop()
            .unwrap_or_default();
        // The marks are read last, so that they cover everything that was read.
        let sql = "SELECT min(private), min(untrusted), total(steps) FROM runs WHERE session = ?";
        let sums = |row: &Row<'_>| {
            Ok((Marks { private: row.get(0)?, untrusted: row.get(1)? }, row.get::<_, f64>(2)?))
        };
        let (marks, replies) = self.select(sql, [name], sums)?.pop().unwrap_or_default();
        Ok(Session { turns, memory, marks, replies: replies as usize })
    }

    /// Removes the runs that ended before `cutoff`, and returns how many. A run is kept while it
    /// can still go on or has an unknown effect. A tree goes or stays whole, and counts as one.
    pub(crate) async fn prune(&self, cutoff: Timestamp) -> Result<usize, StoreError> {
        let roots = "SELECT id FROM runs
                     WHERE parent IS NULL AND updated <= ?1 AND status NOT IN ('running', 'waiting')
                     EXCEPT SELECT coalesce(parent, id) FROM runs JOIN doubts ON run = key";
        let old = format!("SELECT key FROM runs WHERE coalesce(parent, id) IN ({roots})");
        let cutoff = [cutoff.as_millisecond()];
        self.with(|db| {
            let tx = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            tx.execute(&format!("DELETE FROM events WHERE run IN ({old})"), cutoff)?;
            tx.execute(&format!("DELETE FROM blobs WHERE run IN ({old})"), cutoff)?;
            tx.execute(&format!("DELETE FROM runs WHERE parent IN ({roots})"), cutoff)?;
            let pruned = tx.execute(&format!("DELETE FROM runs WHERE key IN ({old})"), cutoff)?;
            tx.execute_batch(
                "DELETE FROM remembered WHERE run NOT IN (SELECT id FROM runs) AND run IS NOT NULL",
            )?;
            tx.execute_batch("DELETE FROM results")?;
            tx.commit()?;
            if pruned > 0 {
                db.execute_batch("VACUUM")?;
            }
            Ok(pruned)
        })
    }
}
