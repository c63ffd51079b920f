//! The asks that wait for a person: the inbox, and the outbox of the webhook that announces them.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use paddock_agent::StoreError;
use paddock_agent::run::{Ending, Event, Record, Run};

use crate::database::{Database, later};
use crate::error::Result;
use crate::jobs;
use crate::sql::Tx;
use crate::value::Row;

/// An ask that is this process's to announce.
#[derive(Clone, Debug)]
pub struct Announcement {
    /// The ask's id.
    pub id: String,
    /// How often that has been tried, this time included.
    pub attempts: u32,
}

/// What a batch means for the asks of its run.
#[derive(Default)]
pub(crate) struct Asks {
    /// Each with when it was asked and when it expires.
    opened: Vec<(String, Timestamp, Timestamp)>,
    /// Those that are open after it, if it may have closed any.
    remaining: Option<Vec<String>>,
    answers: bool,
    stops_to_wait: bool,
}

impl Asks {
    pub(crate) fn of(run: &Run, records: &[Record]) -> Self {
        if run.approvals.is_empty() {
            return Self::default();
        }
        let has = |test: &dyn Fn(&Event) -> bool| records.iter().any(|it| test(&it.event));
        // A run that was cancelled lost its asks, and gets them back when it is resumed.
        let resumes = has(&|event| *event == Event::Resumed);
        let opened = run.open_approvals().filter(|open| {
            resumes && !open.expired(run.updated)
                || has(&|event| matches!(event, Event::Asked(ask) if ask.id == open.ask.id))
        });
        // Rounded up, so that a job that is due for an expiry finds the ask expired.
        let round = |at: Timestamp| at.checked_add(SignedDuration::from_millis(1)).unwrap_or(at);
        let closes = has(&|event| {
            use Event::{Answered, Asked, Observed, Replied, Reviewed};
            matches!(event, Asked(_) | Answered(..) | Observed(..) | Replied { .. } | Reviewed(_))
        });
        Self {
            opened: opened.map(|it| (it.ask.id.clone(), it.asked, round(it.ask.expires))).collect(),
            remaining: closes.then(|| run.open_approvals().map(|it| it.ask.id.clone()).collect()),
            answers: has(&|event| matches!(event, Event::Answered(..))),
            stops_to_wait: has(&|event| match event {
                // A run that failed or met a limit may leave its changes for review.
                Event::Stopped(Ending::Limit { .. } | Ending::Failed { .. }) => {
                    run.current_review().is_some()
                }
                event => *event == Event::Stopped(Ending::Waiting),
            }),
        }
    }

    pub(crate) fn write(&self, tx: &dyn Tx, run: &str, root: &str) -> Result<()> {
        if let Some(remaining) = &self.remaining {
            let sql = "SELECT id FROM asks WHERE root = ?1 AND run = ?2";
            let known: Vec<String> = tx.select(sql, &[&root, &run], Row::take)?;
            for closed in known.iter().filter(|id| !remaining.contains(id)) {
                tx.execute("DELETE FROM asks WHERE id = ?1", &[closed])?;
            }
        }
        for (id, asked, expires) in &self.opened {
            let sql = "INSERT INTO asks (id, run, root, asked, expires)
                       VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO NOTHING";
            tx.execute(sql, &[id, &run, &root, asked, expires])?;
            jobs::wake(tx, root, *expires)?;
        }
        if self.stops_to_wait {
            let sql =
                "UPDATE asks SET announce = asked WHERE root = ?1 AND run = ?2 AND attempts = 0";
            tx.execute(sql, &[&root, &run])?;
        }
        if self.answers { jobs::wake(tx, root, Timestamp::now()) } else { Ok(()) }
    }
}

impl Database {
    /// The runs that have an open ask, oldest first.
    pub async fn asking(&self) -> Result<Vec<String>, StoreError> {
        let sql = "SELECT run FROM asks WHERE expires > ?1 GROUP BY run ORDER BY min(key)";
        self.select(sql, &[&Timestamp::now()], Row::take).await
    }

    /// A page of the open asks, oldest first: the cursor and the id of each.
    pub async fn open_asks(
        &self,
        after: Option<i64>,
        limit: usize,
    ) -> Result<Vec<(i64, String)>, StoreError> {
        let sql = "SELECT key, id FROM asks WHERE key > ?1 AND expires > ?2 ORDER BY key LIMIT ?3";
        let read = |row: &mut Row| Ok((row.take()?, row.take()?));
        self.select(sql, &[&after.unwrap_or_default(), &Timestamp::now(), &limit], read).await
    }

    /// How many asks wait for a person.
    pub async fn open_ask_count(&self) -> Result<usize, StoreError> {
        let sql = "SELECT count(*) FROM asks WHERE expires > ?1";
        self.read(move |tx| tx.count(sql, &[&Timestamp::now()])).await
    }

    /// The next ask whose announcement is due. It is due again after `hold`, unless it is settled
    /// by [`Self::announced`] or [`Self::announce_later`].
    pub async fn claim_announcement(
        &self,
        hold: Duration,
    ) -> Result<Option<Announcement>, StoreError> {
        self.write(move |tx| {
            let sql = format!(
                "UPDATE asks SET announce = ?2, attempts = attempts + 1 WHERE key = (
                     SELECT key FROM asks WHERE announce <= ?1 AND expires > ?1
                     ORDER BY announce LIMIT 1 {})
                 RETURNING id, attempts",
                tx.dialect().lock_or_skip
            );
            let read = |row: &mut Row| Ok(Announcement { id: row.take()?, attempts: row.take()? });
            tx.find(&sql, &[&Timestamp::now(), &later(hold)], read)
        })
        .await
    }

    /// Takes the ask `id` out of the outbox, because it was delivered or given up.
    pub async fn announced(&self, id: &str) -> Result<(), StoreError> {
        self.execute("UPDATE asks SET announce = NULL WHERE id = ?1", &[&id]).await
    }

    /// Has some worker try the ask `id` again after `pause`.
    pub async fn announce_later(&self, id: &str, pause: Duration) -> Result<(), StoreError> {
        let sql = "UPDATE asks SET announce = ?2 WHERE id = ?1 AND announce IS NOT NULL";
        self.execute(sql, &[&id, &later(pause)]).await
    }
}
