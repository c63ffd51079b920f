//! Appends a batch of events, and keeps all that is derived from them in step.

use jiff::Timestamp;
use paddock_agent::run::{Event, Goal, Record, Run, Status};
use paddock_agent::{Batch, Blob, Durability, StoreError};
use paddock_policy::Marks;

use crate::asks::Asks;
use crate::database::{Database, LARGE};
use crate::error::Result;
use crate::events::{place, stored};
use crate::fence::Writer;
use crate::gate_state::GateUpdates;
use crate::hash::call_hash;
use crate::jobs;
use crate::refusals::Refusals;
use crate::releases::TallyUpdate;
use crate::sql::{Mode, Tx};
use crate::status::RunStatus;
use crate::value::{Param, Row, to_json};

/// How much of a call's arguments `runs list` can show.
const GOAL_CHARACTERS: usize = 200;
/// What the column `memory` holds for a turn that was taken out of its conversation.
pub(crate) const REWOUND: &str = "rewound";

/// All that one batch writes, worked out before the transaction begins.
pub(crate) struct Append {
    id: String,
    parent: Option<String>,
    after: u64,
    records: Vec<String>,
    blobs: Vec<Blob>,
    updated: Timestamp,
    steps: usize,
    tokens: u64,
    cost: Option<f64>,
    memory: Option<&'static str>,
    marks: Marks,
    /// Only in a run's first batch.
    fixed: Option<FixedColumns>,
    /// Only if the batch starts, resumes or stops the run.
    status: Option<Status>,
    asks: Asks,
    updates: GateUpdates,
    refusals: Refusals,
    tally: Option<TallyUpdate>,
}

/// The columns that never change.
struct FixedColumns {
    kind: String,
    session: Option<String>,
    version: Option<String>,
    goal: String,
    call: Option<String>,
    started: Timestamp,
}

impl Database {
    /// Appends `batch`: if there is a `writer`, only while their lease holds.
    pub(crate) async fn append_as(
        &self,
        writer: Option<Writer>,
        batch: Batch<'_>,
    ) -> Result<(), StoreError> {
        let append = Append::new(batch.run, batch.records, batch.blobs);
        let append = append.map_err(|fault| self.explain(fault))?;
        let mode = match batch.durability {
            Durability::Process if append.bytes() >= LARGE => Mode::BulkWrite,
            durability => Mode::Write(durability),
        };
        let appended = self.run(mode, move |tx| append.write(tx, writer.as_ref())).await;
        crate::failpoint::pass();
        appended
    }
}

impl Append {
    /// `run` is the state that `records` lead to.
    pub(crate) fn new(run: &Run, records: &[Record], blobs: &[Blob]) -> Result<Self> {
        let after = run.events.saturating_sub(records.len() as u64);
        let moves = |it: &Record| {
            matches!(it.event, Event::Started(_) | Event::Resumed | Event::Stopped(_))
        };
        let status = records.iter().any(moves).then(|| run.status());
        Ok(Self {
            id: run.id.clone(),
            parent: run.start.parent.clone(),
            after,
            records: records.iter().map(to_json).collect::<Result<_>>()?,
            blobs: blobs.to_vec(),
            updated: run.updated,
            steps: run.replies(),
            tokens: run.tokens(),
            cost: run.cost,
            memory: run.rewound.then_some(REWOUND),
            marks: run.marks.clone(),
            fixed: (after == 0).then(|| FixedColumns::of(run)),
            status,
            asks: Asks::of(run, records),
            updates: GateUpdates::of(run, records),
            refusals: Refusals::of(run, after, records),
            tally: status.and_then(|_| TallyUpdate::of(run)),
        })
    }

    pub(crate) fn write(&self, tx: &dyn Tx, writer: Option<&Writer>) -> Result<()> {
        let root = self.parent.as_ref().unwrap_or(&self.id);
        let starts_tree = self.fixed.is_some() && self.parent.is_none();
        if let Some(writer) = writer.filter(|_| !starts_tree) {
            writer.fence(tx, root)?;
        }
        // Only the top of a tree has an owner.
        let owner = writer.filter(|_| self.parent.is_none()).map(|writer| writer.name.as_str());
        let key = match &self.fixed {
            Some(fixed) => self.insert(tx, fixed, owner)?,
            None => self.update(tx, owner)?,
        };
        let Some(key) = key else { return self.recognise(tx, writer, root) };

        for (after, record) in (self.after..).zip(&self.records) {
            tx.execute("INSERT INTO events VALUES (?1, ?2)", &[&place(key, after), record])?;
        }
        for Blob { name, bytes, .. } in &self.blobs {
            let sql = "INSERT INTO blobs VALUES (?1, ?2, ?3) ON CONFLICT DO NOTHING";
            tx.execute(sql, &[&key, name, bytes])?;
        }
        self.updates.write(tx, key)?;
        self.refusals.write(tx, key)?;
        self.asks.write(tx, &self.id, root)?;
        if let Some(status) = self.status.filter(|_| self.fixed.is_none() && self.parent.is_none())
        {
            jobs::follow(tx, root, status)?;
        }
        self.tally.iter().try_for_each(|tally| tally.write(tx, key, self.updated))
    }

    fn bytes(&self) -> usize {
        let blobs = self.blobs.iter().map(|blob| blob.bytes.len());
        self.records.iter().map(String::len).chain(blobs).sum()
    }

    /// The id and the columns that any batch may change, as `?1` to `?8`.
    fn progress(&self) -> [&dyn Param; 8] {
        let Self { id, updated, steps, tokens, cost, memory, marks, .. } = self;
        [id, updated, steps, tokens, cost, memory, &marks.private, &marks.untrusted]
    }

    fn lease(&self, tx: &dyn Tx, owner: Option<&str>) -> &'static str {
        let holds = owner.is_some() && self.status == Some(Status::Running);
        if holds { tx.dialect().new_lease } else { "NULL" }
    }

    /// Returns the run's key, unless it exists already.
    fn insert(
        &self,
        tx: &dyn Tx,
        fixed: &FixedColumns,
        owner: Option<&str>,
    ) -> Result<Option<i64>> {
        let sql = format!(
            "INSERT INTO runs (id, updated, steps, tokens, cost, memory, private, untrusted,
                 events, status, owner, parent, kind, session, version, goal, call, started, lease)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17,
                 ?18, {}) ON CONFLICT DO NOTHING RETURNING key",
            self.lease(tx, owner)
        );
        let FixedColumns { kind, session, version, goal, call, started } = fixed;
        let (events, status) = (self.records.len(), self.status.map(RunStatus::from));
        let rest: [&dyn Param; 10] =
            [&events, &status, &owner, &self.parent, kind, session, version, goal, call, started];
        tx.find(&sql, &[&self.progress()[..], &rest].concat(), Row::take)
    }

    /// Returns the run's key, unless it has other events than the batch expects.
    fn update(&self, tx: &dyn Tx, owner: Option<&str>) -> Result<Option<i64>> {
        let sql = "UPDATE runs SET updated = ?2, steps = ?3, tokens = ?4, cost = ?5, memory = ?6,
                       private = ?7, untrusted = ?8, events = ?9
                   WHERE id = ?1 AND events = ?10 RETURNING key";
        let events = self.after + self.records.len() as u64;
        let rest: [&dyn Param; 2] = [&events, &self.after];
        let key: Option<i64> = tx.find(sql, &[&self.progress()[..], &rest].concat(), Row::take)?;
        // These columns are indexed, so they are left alone unless they change.
        if let Some((key, status)) = key.zip(self.status) {
            let lease = self.lease(tx, owner);
            let sql =
                format!("UPDATE runs SET status = ?2, owner = ?3, lease = {lease} WHERE key = ?1");
            tx.execute(&sql, &[&key, &RunStatus::from(status), &owner])?;
        }
        Ok(key)
    }

    /// Tells another writer's events from these very ones, stored by an attempt whose
    /// acknowledgement was lost.
    fn recognise(&self, tx: &dyn Tx, writer: Option<&Writer>, root: &str) -> Result<()> {
        if stored(tx, &self.id, self.after, self.records.len())? != self.records {
            return Err(StoreError::Conflict.into());
        }
        writer.map_or(Ok(()), |writer| writer.fence(tx, root))
    }
}

impl FixedColumns {
    fn of(run: &Run) -> Self {
        let start = &run.start;
        let (goal, call) = match &start.goal {
            Goal::Call { tool, args } => (
                format!("{:.GOAL_CHARACTERS$}", start.goal.to_string()),
                Some(call_hash(tool, args)),
            ),
            task => (task.to_string(), None),
        };
        Self {
            kind: start.kind.clone(),
            session: start.session.clone(),
            version: start.release.clone(),
            goal,
            call,
            started: run.started,
        }
    }
}
