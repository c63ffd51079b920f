//! The runs of the service: putting them in the queue, and taking them out of it for good.
//!
//! Each is a *job* until it ends. A job is ready when it is due and nobody has it.

use jiff::Timestamp;
use paddock_agent::run::{Ending, Event, Record, Run, Start};
use paddock_agent::{Durability, Recorder, StoreError};
use serde_json::json;

use crate::append::Append;
use crate::damage::{stop, withdraw_asks};
use crate::database::Database;
use crate::error::Result;
use crate::fence::is_held_now;
use crate::hash::hash_of;
use crate::jobs;
use crate::sessions::named;
use crate::sql::{Mode, Tx};
use crate::status::RunStatus;
use crate::value::Row;

/// Who asks for a run, and on what terms.
#[derive(Clone, Copy, Debug)]
pub struct Submission<'a> {
    /// The token's name.
    pub starter: &'a str,
    /// The plugins and policy that a worker must have.
    pub fingerprint: &'a str,
    /// Set if the request may be sent again.
    pub idempotency: Option<Idempotency<'a>>,
    /// The most runs that may wait for a worker.
    pub max_queued: usize,
}

/// What makes two requests of one token the same request.
#[derive(Clone, Copy, Debug)]
pub struct Idempotency<'a> {
    /// The client's own name for the request.
    pub key: &'a str,
    /// A digest of what was asked for.
    pub body: &'a str,
}

/// What became of a [`Submission`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Enqueued {
    /// It was queued as this run.
    New(String),
    /// An earlier request with its key and body started this run.
    Repeated(String),
    /// Its key came with another body before.
    KeyReused,
    /// Someone else began its session.
    ForeignSession,
    /// Too many runs wait for a worker.
    QueueFull,
}

/// What became of a request to cancel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cancellation {
    /// Nobody had the run, and it has ended.
    Done,
    /// Its worker will hear of it.
    Asked,
    /// The run has ended.
    TooLate,
}

impl Idempotency<'_> {
    /// The key and the body as they are stored for the token `starter`.
    fn of(self, starter: &str) -> (String, String) {
        (hash_of(json!([starter, self.key])), self.body.to_owned())
    }
}

impl Database {
    /// What [`Self::enqueue`] would say, if it has seen the key of `submission`.
    pub async fn repeated(
        &self,
        submission: Submission<'_>,
    ) -> Result<Option<Enqueued>, StoreError> {
        let Some(request) = submission.idempotency else { return Ok(None) };
        let (key, body) = request.of(submission.starter);
        self.read(move |tx| repeat(tx, &key, &body)).await
    }

    /// Stores the start of a run, for a worker to claim.
    pub async fn enqueue(
        &self,
        start: Start,
        submission: Submission<'_>,
    ) -> Result<Enqueued, StoreError> {
        let Submission { starter, fingerprint, idempotency, max_queued } = submission;
        let request = idempotency.map(|it| it.of(starter));
        let (starter, fingerprint) = (starter.to_owned(), fingerprint.to_owned());
        let (id, session) = (Recorder::new_id(), start.session.clone());
        let records = [Record::now(Event::Started(start.into()))];
        let append = Append::new(&Run::fold(&id, &records), &records, &[]);
        let append = append.map_err(|fault| self.explain(fault))?;

        let enqueued = self.write(move |tx| {
            tx.serialize()?;
            let sql = "SELECT count(*) FROM runs WHERE id = ?1 AND starter = ?2";
            if tx.count(sql, &[&id, &starter])? > 0 {
                return Ok(Enqueued::New(id.clone()));
            }
            if let Some((key, body)) = &request
                && let Some(earlier) = repeat(tx, key, body)?
            {
                return Ok(earlier);
            }
            let sql = format!("SELECT starter FROM runs WHERE {} ORDER BY key LIMIT 1", named());
            let founder = tx.find(&sql, &[&session], Row::take::<Option<String>>)?;
            if founder.is_some_and(|founder| founder.as_ref() != Some(&starter)) {
                return Ok(Enqueued::ForeignSession);
            }
            if queued(tx)? >= max_queued {
                return Ok(Enqueued::QueueFull);
            }
            append.write(tx, None)?;
            tx.execute("UPDATE runs SET starter = ?2 WHERE id = ?1", &[&id, &starter])?;
            add(tx, &id, &fingerprint)?;
            if let Some((key, body)) = &request {
                tx.execute("INSERT INTO submissions VALUES (?1, ?2, ?3)", &[key, body, &id])?;
            }
            Ok(Enqueued::New(id.clone()))
        });
        enqueued.await.inspect(|_| self.0.process.notify())
    }

    /// Queues a run of the service again, for workers with `fingerprint`. Says no if it is
    /// finished, if someone has it, or if it is still a job, which keeps its own fingerprint.
    pub async fn requeue(&self, run: &str, fingerprint: &str) -> Result<bool, StoreError> {
        let (run, fingerprint) = (run.to_owned(), fingerprint.to_owned());
        let queued = self.write(move |tx| {
            let started = "SELECT count(*) FROM runs WHERE id = ?1 AND starter IS NOT NULL";
            let is_free = is_held_now(tx, &run)? == Some(false)
                && tx.count(started, &[&run])? == 1
                && tx.count("SELECT count(*) FROM jobs WHERE run = ?1", &[&run])? == 0;
            if is_free {
                disown(tx, &run)?;
                add(tx, &run, &fingerprint)?;
            }
            Ok(is_free)
        });
        queued.await.inspect(|_| self.0.process.notify())
    }

    /// Ends a tree and withdraws its asks: at once if nobody drives it, or else, if it is a job, by
    /// telling its worker. Any other tree that a live process drives is a conflict.
    pub async fn cancel(&self, run: &str) -> Result<Cancellation, StoreError> {
        let id = run.to_owned();
        let ask = move |tx: &dyn Tx| {
            let held = is_held_now(tx, &id)?;
            // It is due too, in case its worker dies or stops to wait before it has seen this.
            let sql = "UPDATE jobs SET cancelled = 1, due = 0 WHERE run = ?1";
            let is_job = tx.execute(sql, &[&id])? > 0;
            let sql = "SELECT status, starter IS NULL FROM runs WHERE id = ?1";
            let (status, is_direct) = tx
                .find(sql, &[&id], |row| Ok((row.take()?, row.take()?)))?
                .unwrap_or((RunStatus::Finished, false));
            match held {
                Some(true) if is_job => return Ok(Cancellation::Asked),
                Some(true) => return Err(StoreError::Conflict.into()),
                Some(false) if is_job || !status.is_over() => stop(tx, &id, Ending::Cancelled)?,
                // Its own process has stopped it, which leaves its asks open.
                Some(false) if is_direct && status == RunStatus::Cancelled => {
                    withdraw_asks(tx, &id)?
                }
                _ => return Ok(Cancellation::TooLate),
            }
            Ok(Cancellation::Done)
        };
        self.run(Mode::Write(Durability::Power), ask).await.inspect(|_| self.0.process.notify())
    }

    /// How many runs wait for a worker.
    pub async fn queue_length(&self) -> Result<usize, StoreError> {
        self.read(queued).await
    }
}

fn queued(tx: &dyn Tx) -> Result<usize> {
    let sql = "SELECT count(*) FROM runs
               WHERE status = ?1 AND status <> 'finished' AND parent IS NULL";
    tx.count(sql, &[&RunStatus::Queued])
}

/// The answer to a request whose key has been seen.
fn repeat(tx: &dyn Tx, key: &str, body: &str) -> Result<Option<Enqueued>> {
    tx.find("SELECT body, run FROM submissions WHERE key = ?1", &[&key], |row| {
        let is_same = row.take::<String>()? == body;
        Ok(if is_same { Enqueued::Repeated(row.take()?) } else { Enqueued::KeyReused })
    })
}

fn disown(tx: &dyn Tx, run: &str) -> Result<()> {
    tx.execute("UPDATE runs SET owner = NULL, lease = NULL WHERE id = ?1", &[&run]).map(drop)
}

fn add(tx: &dyn Tx, run: &str, fingerprint: &str) -> Result<()> {
    tx.execute("INSERT INTO jobs (run, fingerprint) VALUES (?1, ?2)", &[&run, &fingerprint])?;
    jobs::put_back(tx, run, Timestamp::now())
}
