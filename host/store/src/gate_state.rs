//! What the gate carries from one run to the next.

use jiff::Timestamp;
use paddock_agent::StoreError;
use paddock_agent::run::{Answer, Call, CallStatus, Choice, Event, Record, Run};
use paddock_policy::{Marks, Remembered};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::database::Database;
use crate::error::Result;
use crate::fence::{holder, is_held};
use crate::hash::call_hash;
use crate::sql::Tx;
use crate::value::{Row, to_json};

/// A remembered answer, as `approvals remembered` lists it.
#[derive(Debug, Serialize)]
pub struct RememberedAnswer {
    /// The approval that it was given to.
    pub id: String,
    /// The one run that it holds for, unless it holds always.
    pub run_id: Option<String>,
    /// What it covers.
    #[serde(flatten)]
    pub entry: Remembered,
    /// Who gave it.
    pub by: String,
    /// When they did.
    pub at: Timestamp,
}

/// The remembered answers and unknown effects in a batch, by which later calls are judged.
#[derive(Default)]
pub(crate) struct GateUpdates {
    answers: Vec<RememberedAnswer>,
    doubts: Vec<Doubt>,
}

/// Whether the side effects of one call are unknown.
struct Doubt {
    call: usize,
    ended: bool,
    /// The hashes of the call and its requests, or none if nothing is in doubt.
    subjects: Vec<String>,
}

impl GateUpdates {
    pub(crate) fn of(run: &Run, records: &[Record]) -> Self {
        let mut updates = Self::default();
        for Record { at, event } in records {
            match event {
                Event::Answered(id, answer) => updates.remember(run, id, answer, *at),
                Event::Sending(id, _)
                | Event::Received(id, _)
                | Event::Observed(id, _)
                | Event::Settled(id, _) => {
                    let acted = |call: &&Call| {
                        call.nested_effect.is_some()
                            || call.exchanges.values().any(|it| it.sent.effect)
                    };
                    updates.doubts.extend(run.call(*id).filter(acted).map(Doubt::of));
                }
                _ => {}
            }
        }
        updates
    }

    fn remember(&mut self, run: &Run, id: &str, answer: &Answer, at: Timestamp) {
        let only_in = match answer.choice {
            Choice::Run => Some(run.root()),
            Choice::Always => None,
            _ => return,
        };
        // An answer that came second decided nothing.
        let decided = Some((answer.clone(), at));
        let asks = run.approvals.iter().filter(|it| it.ask.id == id && it.answer == decided);
        self.answers.extend(asks.flat_map(|approval| approval.ask.remembered()).map(|entry| {
            let (id, run_id, by) = (id.to_owned(), only_in.map(str::to_owned), answer.by.clone());
            RememberedAnswer { id, run_id, entry, by, at }
        }));
    }

    pub(crate) fn write(&self, tx: &dyn Tx, run: i64) -> Result<()> {
        for RememberedAnswer { id, run_id, entry, by, at } in &self.answers {
            let sql = "INSERT INTO remembered VALUES (?1, ?2, ?3, ?4, ?5)";
            tx.execute(sql, &[id, run_id, &to_json(entry)?, by, at])?;
        }
        for Doubt { call, ended, subjects } in &self.doubts {
            tx.execute("DELETE FROM doubts WHERE run = ?1 AND call = ?2", &[&run, call])?;
            for subject in subjects {
                let sql = "INSERT INTO doubts VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO NOTHING";
                tx.execute(sql, &[&run, call, subject, ended])?;
            }
        }
        Ok(())
    }
}

impl Doubt {
    fn of(call: &Call) -> Self {
        let ended = call.outcome.is_some();
        let in_doubt = if ended {
            call.status() == CallStatus::Unknown
        } else {
            call.unanswered_effect().is_some() && call.settlement.is_none()
        };
        let mut subjects = Vec::new();
        if in_doubt {
            subjects.extend(call.effects().map(|exchange| exchange.sent.digest.clone()));
            subjects.extend(call.args().map(|args| call_hash(&call.name, args)));
        }
        Self { call: call.id.0, ended, subjects }
    }
}

impl Database {
    /// The answers that hold for `run`.
    pub async fn remembered(&self, run: &str) -> Result<Vec<Remembered>, StoreError> {
        let sql = "SELECT entry FROM remembered WHERE run IS NULL OR run = ?1";
        self.select(sql, &[&run], Row::json).await
    }

    /// Every answer that can still settle an ask.
    pub async fn remembered_answers(&self) -> Result<Vec<RememberedAnswer>, StoreError> {
        let sql = "SELECT approval, run, entry, who, at FROM remembered LEFT JOIN runs ON run = id
                   WHERE status IS DISTINCT FROM 'finished' ORDER BY at, approval";
        let read = |row: &mut Row| {
            let (id, run_id, entry) = (row.take()?, row.take()?, row.json()?);
            Ok(RememberedAnswer { id, run_id, entry, by: row.take()?, at: row.take()? })
        };
        self.select(sql, &[], read).await
    }

    /// Forgets what was remembered from one approval, and says whether there was anything.
    pub async fn revoke(&self, approval: &str) -> Result<bool, StoreError> {
        let sql = "DELETE FROM remembered WHERE approval = ?1 RETURNING 1";
        Ok(!self.select(sql, &[&approval], |_| Ok(())).await?.is_empty())
    }

    /// The run in which the call or request with this hash has an unknown effect, if any.
    pub async fn doubt(&self, subject: &str) -> Result<Option<String>, StoreError> {
        let subject = subject.to_owned();
        self.read(move |tx| {
            let sql = format!(
                "SELECT own.id, ended, own.status = 'running', {} FROM doubts
                 JOIN runs own ON own.key = run
                 JOIN runs root ON root.id = coalesce(own.parent, own.id) WHERE subject = ?1",
                holder(tx, "root")
            );
            let runs = tx.select(&sql, &[&subject], |row| {
                let (run, ended, running): (String, bool, bool) =
                    (row.take()?, row.take()?, row.take()?);
                // An effect whose process is still waiting for the reply is not in doubt yet.
                Ok((ended || !running || !is_held(tx, row)?).then_some(run))
            })?;
            Ok(runs.into_iter().flatten().next())
        })
        .await
    }

    /// The runs that may have an unknown effect, oldest first.
    pub async fn doubted_runs(&self) -> Result<Vec<String>, StoreError> {
        let sql = "SELECT id FROM runs WHERE key IN (SELECT run FROM doubts) ORDER BY key";
        self.select(sql, &[], Row::take).await
    }

    /// The marks of the runs that wrote to `plugin`'s state.
    pub async fn state_marks(&self, plugin: &str) -> Result<Marks, StoreError> {
        let sql = "SELECT private, untrusted FROM state_marks WHERE plugin = ?1";
        let read = |row: &mut Row| Ok(Marks { private: row.take()?, untrusted: row.take()? });
        Ok(self.select(sql, &[&plugin], read).await?.pop().unwrap_or_default())
    }

    /// Adds to those marks.
    pub async fn mark_state(&self, plugin: &str, marks: &Marks) -> Result<(), StoreError> {
        let sql = "INSERT INTO state_marks VALUES (?1, ?2, ?3) ON CONFLICT (plugin) DO UPDATE
                   SET private = coalesce(state_marks.private, ?2),
                       untrusted = coalesce(state_marks.untrusted, ?3)";
        self.execute(sql, &[&plugin, &marks.private, &marks.untrusted]).await
    }

    /// The cached result under `key`, unless it has expired.
    pub async fn result<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, StoreError> {
        let sql = "SELECT entry FROM results WHERE key = ?1 AND expires > ?2";
        Ok(self.select(sql, &[&key, &Timestamp::now()], Row::json).await?.pop())
    }

    /// Caches a result until `expires`.
    pub async fn keep_result(
        &self,
        key: &str,
        entry: &(impl Serialize + Sync),
        expires: Timestamp,
    ) -> Result<(), StoreError> {
        let (key, entry) = (key.to_owned(), to_json(entry).map_err(|it| self.explain(it))?);
        self.write(move |tx| {
            tx.execute("DELETE FROM results WHERE expires <= ?1", &[&Timestamp::now()])?;
            let sql = "INSERT INTO results VALUES (?1, ?2, ?3)
                       ON CONFLICT (key) DO UPDATE SET expires = ?2, entry = ?3";
            tx.execute(sql, &[&key, &expires, &entry]).map(drop)
        })
        .await
    }
}
