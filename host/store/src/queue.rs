//! The runs of the service: putting them in the queue, and taking them out of it for good.
//!
//! Each is a *job* until it ends. A job is ready when it is due and nobody has it.

use jiff::Timestamp;
use paddock_agent::run::{Ending, Event, Record, Run, Start, Status};
use paddock_agent::{Durability, Recorder, StoreError};
use serde_json::json;

use super::append::Append;
use super::events::stored;
use super::lease::{holder, is_held};
use super::sql::{self, Tx};
use super::value::{Row, from_json};
use super::{Database, hash_of};

/// Who asks for a run, and on what terms.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Submission<'a> {
    /// The token's name.
    pub starter: &'a str,
    /// The plugins and policy that a worker must have.
    pub fingerprint: &'a str,
    pub idempotency: Option<Idempotency<'a>>,
    pub max_queued: usize,
}

/// What makes two requests of one token the same request.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Idempotency<'a> {
    pub key: &'a str,
    /// A digest of what was asked for.
    pub body: &'a str,
}

/// What became of a [`Submission`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Enqueued {
    /// It is this run.
    New(String),
    /// An earlier request with its key and body started this run.
    Repeated(String),
    /// Its key came with another body before.
    KeyReused,
    /// Someone else began its session.
    ForeignSession,
    QueueFull,
}

/// What became of a request to cancel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cancellation {
    /// Nobody had the run, and it has ended.
    Done,
    /// Its worker will hear of it.
    Asked,
    /// The run is not a job.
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
    pub(crate) async fn repeated(
        &self,
        submission: Submission<'_>,
    ) -> Result<Option<Enqueued>, StoreError> {
        let Some(request) = submission.idempotency else { return Ok(None) };
        let (key, body) = request.of(submission.starter);
        self.read(move |tx| repeat(tx, &key, &body)).await
    }

    /// Stores the start of a run, for a worker to claim.
    pub(crate) async fn enqueue(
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
            tx.take_turn()?;
            let sql = "SELECT count(*) FROM runs WHERE id = ?1 AND starter = ?2";
            if tx.count(sql, &[&id, &starter])? > 0 {
                return Ok(Enqueued::New(id.clone()));
            }
            if let Some((key, body)) = &request
                && let Some(earlier) = repeat(tx, key, body)?
            {
                return Ok(earlier);
            }
            let sql = "SELECT starter FROM runs WHERE session = ?1 ORDER BY key LIMIT 1";
            let founder = tx.find(sql, &[&session], Row::take::<Option<String>>)?;
            if founder.is_some_and(|founder| founder.as_ref() != Some(&starter)) {
                return Ok(Enqueued::ForeignSession);
            }
            if count(tx, "queued")? >= max_queued {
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
        enqueued.await.inspect(|_| self.0.watch.ring())
    }

    /// Queues a run of the service again, for workers with `fingerprint`. Says no if it is
    /// finished, if someone has it, or if it is still a job, which keeps its own fingerprint.
    pub(crate) async fn requeue(&self, run: &str, fingerprint: &str) -> Result<bool, StoreError> {
        let (run, fingerprint) = (run.to_owned(), fingerprint.to_owned());
        let queued = self.write(move |tx| {
            let is_free = is_held_now(tx, &run)? == Some(false)
                && tx.count("SELECT count(*) FROM jobs WHERE run = ?1", &[&run])? == 0;
            if is_free {
                disown(tx, &run)?;
                add(tx, &run, &fingerprint)?;
            }
            Ok(is_free)
        });
        queued.await.inspect(|_| self.0.watch.ring())
    }

    /// Ends a job: at once if nobody has it, and otherwise by telling its worker.
    pub(crate) async fn cancel(&self, run: &str) -> Result<Cancellation, StoreError> {
        let id = run.to_owned();
        let ask = move |tx: &dyn Tx| {
            let held = is_held_now(tx, &id)?;
            // It is due too, in case its worker dies or stops to wait before it has seen this.
            let sql = "UPDATE jobs SET cancelled = 1, due = 0 WHERE run = ?1";
            if tx.execute(sql, &[&id])? == 0 {
                Ok(Cancellation::TooLate)
            } else if held == Some(false) {
                stop(tx, &id).map(|()| Cancellation::Done)
            } else {
                Ok(Cancellation::Asked)
            }
        };
        self.run(Some(Durability::Power), ask).await.inspect(|_| self.0.watch.ring())
    }

    /// How many runs wait for a worker.
    pub(crate) async fn queue_length(&self) -> Result<usize, StoreError> {
        self.count("queued").await
    }

    /// How many trees have this status, which is any but `finished`.
    pub(crate) async fn count(&self, status: &str) -> Result<usize, StoreError> {
        let status = status.to_owned();
        self.read(move |tx| count(tx, &status)).await
    }
}

fn count(tx: &dyn Tx, status: &str) -> sql::Result<usize> {
    let sql = "SELECT count(*) FROM runs
               WHERE status = ?1 AND status <> 'finished' AND parent IS NULL";
    tx.count(sql, &[&status])
}

/// The answer to a request whose key has been seen.
fn repeat(tx: &dyn Tx, key: &str, body: &str) -> sql::Result<Option<Enqueued>> {
    tx.find("SELECT body, run FROM submissions WHERE key = ?1", &[&key], |row| {
        let is_same = row.take::<String>()? == body;
        Ok(if is_same { Enqueued::Repeated(row.take()?) } else { Enqueued::KeyReused })
    })
}

/// Whether someone has this unfinished run of the service, which stays so for the transaction.
fn is_held_now(tx: &dyn Tx, run: &str) -> sql::Result<Option<bool>> {
    let (holder, lock) = (holder(tx, "runs"), tx.dialect().lock);
    let sql = format!(
        "SELECT {holder} FROM runs
         WHERE id = ?1 AND starter IS NOT NULL AND status <> 'finished' {lock}"
    );
    tx.find(&sql, &[&run], |row| is_held(tx, row))
}

fn stop(tx: &dyn Tx, id: &str) -> sql::Result<()> {
    let mut run = Run::fold(id, []);
    for record in stored(tx, id, 0, usize::MAX)? {
        run.apply(&from_json(&record)?);
    }
    let last = Record::now(Event::Stopped(Ending::Cancelled));
    run.apply(&last);
    Append::new(&run, &[last], &[])?.write(tx, None)
}

fn disown(tx: &dyn Tx, run: &str) -> sql::Result<()> {
    tx.execute("UPDATE runs SET owner = NULL, lease = NULL WHERE id = ?1", &[&run]).map(drop)
}

fn add(tx: &dyn Tx, run: &str, fingerprint: &str) -> sql::Result<()> {
    tx.execute("INSERT INTO jobs (run, fingerprint) VALUES (?1, ?2)", &[&run, &fingerprint])?;
    put_back(tx, run, Timestamp::now())
}

/// Queues `run` for `due`, if it is a job.
pub(super) fn put_back(tx: &dyn Tx, run: &str, due: Timestamp) -> sql::Result<()> {
    if tx.execute("UPDATE jobs SET due = ?2 WHERE run = ?1", &[&run, &due])? > 0 {
        tx.execute("UPDATE runs SET status = 'queued' WHERE id = ?1", &[&run])?;
    }
    Ok(())
}

/// Makes `root` due no later than `due`, if it is a job. It locks the row either way, so that a
/// claim comes wholly before this transaction or wholly after it.
pub(super) fn wake(tx: &dyn Tx, root: &str, due: Timestamp) -> sql::Result<()> {
    let sql = "UPDATE jobs SET due = CASE WHEN due < ?2 THEN due ELSE ?2 END WHERE run = ?1";
    tx.execute(sql, &[&root, &due]).map(drop)
}

/// Keeps the job of `root`, if it has one, in step with its new `status`.
pub(super) fn follow(tx: &dyn Tx, root: &str, status: Status) -> sql::Result<()> {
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
