//! Conversations: runs that inherit from the ones before them.
//!
//! A task that was given no session is the first turn of a conversation that has its id for a name.

use jiff::Timestamp;
use paddock_agent::run::{Event, Record, Run};
use paddock_agent::{Durability, StoreError};
use paddock_policy::Marks;

use crate::append::{Append, REWOUND};
use crate::damage::withdraw_asks;
use crate::database::Database;
use crate::error::Result;
use crate::fence::{holder, is_held, is_held_now};
use crate::sql::{Mode, Params, Tx};
use crate::status::RunStatus;
use crate::value::Row;

/// The SQL for a row that is a task of no session. Those of the service stay on their own.
const UNNAMED: &str = "session IS NULL AND parent IS NULL AND call IS NULL AND starter IS NULL";

/// One turn of a conversation.
#[derive(Clone, Debug)]
pub struct Turn {
    /// The conversation's name.
    pub session: String,
    /// The id of the turn's run.
    pub run_id: String,
    /// What the person said.
    pub task: String,
    /// How the run stands.
    pub status: RunStatus,
    /// Whether it was taken out of the conversation.
    pub rewound: bool,
    /// How many events the run has.
    pub events: u64,
    /// The model's replies.
    pub replies: usize,
    /// Tokens sent and received.
    pub tokens: u64,
    /// Their cost, where prices are known.
    pub cost: Option<f64>,
    /// The time of its latest event.
    pub updated: Timestamp,
    /// What it was exposed to.
    pub marks: Marks,
}

impl Database {
    /// The turns of the conversation `name`, oldest first.
    pub async fn turns(&self, name: &str) -> Result<Vec<Turn>, StoreError> {
        let name = name.to_owned();
        self.read(move |tx| turns(tx, "goal", &format!("{} ORDER BY key", named()), &[&name])).await
    }

    /// The turns of all conversations, oldest first, each with only the start of its task.
    pub async fn all_turns(&self) -> Result<Vec<Turn>, StoreError> {
        let among = format!("session IS NOT NULL OR {UNNAMED} ORDER BY key");
        self.run(Mode::Bulk, move |tx| turns(tx, "substr(goal, 1, 1000)", &among, &[])).await
    }

    /// The name of the conversation whose turn began last, apart from those of the service.
    pub async fn latest_session(&self) -> Result<Option<String>, StoreError> {
        let sql = "SELECT coalesce(session, id) FROM runs
                   WHERE parent IS NULL AND call IS NULL AND starter IS NULL
                   ORDER BY key DESC LIMIT 1";
        Ok(self.select(sql, &[], Row::take).await?.pop())
    }

    /// Adds events to several runs, all or none. It is a conflict if a live process has one of the
    /// runs, or if one has other events than are given here. A rewound run loses its job and asks.
    pub async fn append_together(&self, runs: Vec<(Run, Vec<Event>)>) -> Result<(), StoreError> {
        let mut appends = Vec::new();
        for (mut run, events) in runs {
            let records: Vec<_> = events.into_iter().map(Record::now).collect();
            records.iter().for_each(|record| run.apply(record));
            let append = Append::new(&run, &records, &[]).map_err(|fault| self.explain(fault))?;
            appends.push((run.root().to_owned(), run.rewound, append));
        }
        let write = move |tx: &dyn Tx| {
            for (root, rewound, append) in &appends {
                if is_held_now(tx, root)? == Some(true) {
                    return Err(StoreError::Conflict.into());
                }
                if *rewound {
                    tx.execute("DELETE FROM jobs WHERE run = ?1", &[root])?;
                    withdraw_asks(tx, root)?;
                }
                append.write(tx, None)?;
            }
            Ok(())
        };
        self.run(Mode::Write(Durability::Power), write).await.inspect(|()| self.0.process.notify())
    }
}

/// The SQL for a row that is a turn of the conversation `?1`.
pub(crate) fn named() -> String {
    format!("(session = ?1 OR id = ?1 AND {UNNAMED})")
}

fn turns(tx: &dyn Tx, task: &str, among: &str, params: Params<'_>) -> Result<Vec<Turn>> {
    let sql = format!(
        "SELECT status, {}, coalesce(session, id), id, {task}, memory, events, steps, tokens, cost,
                updated, private, untrusted FROM runs WHERE {among}",
        holder(tx, "runs")
    );
    tx.select(&sql, params, |row| {
        let (status, held) = (row.take()?, is_held(tx, row)?);
        let is_dead = status == RunStatus::Running && !held;
        Ok(Turn {
            status: if is_dead { RunStatus::Interrupted } else { status },
            session: row.take()?,
            run_id: row.take()?,
            task: row.take()?,
            rewound: row.take::<Option<String>>()?.as_deref() == Some(REWOUND),
            events: row.take()?,
            replies: row.take()?,
            tokens: row.take()?,
            cost: row.take()?,
            updated: row.take()?,
            marks: Marks { private: row.take()?, untrusted: row.take()? },
        })
    })
}
