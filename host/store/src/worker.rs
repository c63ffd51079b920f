//! Taking up the runs of the service, and noticing those that a worker has left behind.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use jiff::Timestamp;
use paddock_agent::run::{Ending, Run};
use paddock_agent::{Observer, Recorder, StoreError, load};
use tokio_util::sync::CancellationToken;

use crate::damage::stop;
use crate::database::Database;
use crate::drafts;
use crate::error::Result;
use crate::fence::{Writer, holder, is_held};
use crate::lease::{LeasedStore, release};
use crate::sql::{Dialect, Tx};
use crate::value::Row;

/// A run that is this process's to drive. If this or its recorder is dropped before the run has
/// stopped, the run is queued again.
pub struct Claim {
    /// The top of its tree, with its children.
    pub run: Run,
    /// Set when someone cancels the run. If the worker sets it, the run stops and is queued again.
    pub cancel: CancellationToken,
    lease: LeasedStore,
}

impl Claim {
    /// The writing end of the run.
    pub async fn resume(self, observer: Observer) -> Result<Arc<Recorder>, StoreError> {
        Ok(Recorder::resume(Arc::new(self.lease), self.run, observer).await?.into())
    }
}

impl Database {
    /// Takes the job that has been ready for longest, of those that were queued under `fingerprint`.
    /// One whose record is damaged is set aside, and is the error.
    pub async fn claim(&self, fingerprint: &str) -> Result<Option<Claim>, StoreError> {
        self.register_worker(fingerprint).await?;
        let lease = LeasedStore::new(self);
        let (name, fingerprint) = (lease.name.clone(), fingerprint.to_owned());
        let taken = self.write(move |tx| take(tx, &name, &fingerprint)).await?;
        let Some((id, cancelled)) = taken else { return Ok(None) };
        lease.began.store(true, Relaxed);
        lease.holds.store(true, Relaxed);
        if cancelled {
            lease.cancel.cancel();
        }
        let loaded = load(self, &id).await;
        if let Err(damage @ StoreError::Damaged { .. }) = &loaded {
            let writer = Writer { name: lease.name.clone(), may_take: false };
            let ending = Ending::Failed { error: damage.to_string(), fallback: None };
            self.write(move |tx| {
                writer.fence(tx, &id).and_then(|()| stop(tx, &id, ending.clone()))
            })
            .await?;
        }
        Ok(Some(Claim { run: loaded?, cancel: lease.cancel.clone(), lease }))
    }

    /// Makes this process a worker for the jobs that were queued under `fingerprint`.
    pub async fn register_worker(&self, fingerprint: &str) -> Result<(), StoreError> {
        self.announce_process()?;
        if self.0.process.fingerprint.lock().replace(fingerprint.to_owned()).as_deref()
            != Some(fingerprint)
        {
            self.start_polling();
            self.heartbeat().await?;
            self.clone().sweep().await?;
        }
        Ok(())
    }

    /// The fingerprints that some jobs need and no live worker has, each with its number of jobs.
    pub async fn orphans(&self) -> Result<Vec<(String, usize)>, StoreError> {
        self.read(|tx| {
            let sql = "SELECT fingerprint, count(*) FROM jobs GROUP BY fingerprint";
            let mut needed = tx.select(sql, &[], |row| Ok((row.take()?, row.take()?)))?;
            let served = fingerprints(tx)?;
            needed.retain(|(fingerprint, _)| !served.contains(fingerprint));
            Ok(needed)
        })
        .await
    }

    /// Hands the jobs of one fingerprint to the workers of another.
    pub async fn adopt(&self, from: &str, to: &str) -> Result<(), StoreError> {
        self.execute("UPDATE jobs SET fingerprint = ?2 WHERE fingerprint = ?1", &[&from, &to]).await
    }

    /// Lets others see which jobs this process would take, if it takes any.
    pub(crate) async fn heartbeat(&self) -> Result<(), StoreError> {
        let Some(fingerprint) = self.0.process.fingerprint.lock().clone() else { return Ok(()) };
        let process = self.0.process.name.clone();
        self.write(move |tx| {
            let sql = format!(
                "INSERT INTO workers VALUES (?1, ?2, {})
                 ON CONFLICT (owner) DO UPDATE SET fingerprint = ?2, lease = excluded.lease",
                tx.dialect().new_lease
            );
            tx.execute(&sql, &[&process, &fingerprint]).map(drop)
        })
        .await
    }

    /// Passes on requests to cancel the runs that this process has.
    pub(crate) async fn forward_cancellations(&self) -> Result<(), StoreError> {
        let sql = "SELECT (SELECT owner FROM runs WHERE id = run) FROM jobs WHERE cancelled = 1";
        let owners: Vec<Option<String>> = self.select(sql, &[], Row::take).await?;
        let living = self.0.process.leases.lock();
        owners.iter().flatten().filter_map(|it| living.get(it)).for_each(CancellationToken::cancel);
        Ok(())
    }

    /// Queues the jobs whose workers are gone, and forgets those workers and the expired asks.
    pub(crate) async fn sweep(self) -> Result<(), StoreError> {
        let database = self.clone();
        self.write(move |tx| {
            drafts::delete_stale(tx)?;
            let (holder, now) = (holder(tx, "it"), Timestamp::now());
            let read = |row: &mut Row| Ok((row.take::<String>()?, is_held(tx, row)?));
            let this = &database.0.process;
            let was_dropped =
                |name: &str| name.starts_with(&this.name) && !this.leases.lock().contains_key(name);
            let leased = format!("SELECT owner, {holder} FROM runs it WHERE lease IS NOT NULL");
            for (name, held) in tx.select(&leased, &[], read)? {
                if held && !was_dropped(&name) {
                    continue;
                }
                // It may have been renewed since.
                let sql = format!("{leased} AND owner = ?1 {}", tx.dialect().lock_or_skip);
                let locked = tx.find(&sql, &[&name], read)?;
                if locked.is_some_and(|(_, held)| !held || was_dropped(&name)) {
                    release(tx, &name, now)?;
                }
            }
            let workers =
                tx.select(&format!("SELECT owner, {holder} FROM workers it"), &[], read)?;
            for (process, _) in workers.iter().filter(|(_, alive)| !alive) {
                tx.execute("DELETE FROM workers WHERE owner = ?1", &[process])?;
            }
            tx.execute("DELETE FROM asks WHERE expires < ?1", &[&now]).map(drop)
        })
        .await
    }
}

/// The fingerprints of the workers that are alive.
pub(crate) fn fingerprints(tx: &dyn Tx) -> Result<Vec<String>> {
    let sql = format!("SELECT {}, fingerprint FROM workers", holder(tx, "workers"));
    let read = |row: &mut Row| is_held(tx, row)?.then(|| row.take()).transpose();
    Ok(tx.select(&sql, &[], read)?.into_iter().flatten().collect())
}

/// Gives the next job to the lease `name`. Returns its run, and whether that is to be cancelled.
fn take(tx: &dyn Tx, name: &str, fingerprint: &str) -> Result<Option<(String, bool)>> {
    let (Dialect { lock_or_skip, new_lease, .. }, now) = (tx.dialect(), Timestamp::now());
    let read = |row: &mut Row| Ok((row.take::<String>()?, row.take()?));
    let jobs = "SELECT run, cancelled FROM jobs JOIN runs ON id = run";
    let sql = format!("{jobs} WHERE owner = ?1 AND lease IS NOT NULL");
    if let Some(taken_before) = tx.find(&sql, &[&name], read)? {
        return Ok(Some(taken_before));
    }
    let sql = format!(
        "{jobs} WHERE fingerprint = ?1 AND due <= ?2 AND lease IS NULL
         ORDER BY due LIMIT 1 {lock_or_skip}"
    );
    let Some((run, cancelled)) = tx.find(&sql, &[&fingerprint, &now], read)? else {
        return Ok(None);
    };
    let sql = format!(
        "UPDATE runs SET status = 'running', owner = ?2, lease = {new_lease} WHERE id = ?1"
    );
    tx.execute(&sql, &[&run, &name])?;
    // The worker will see every answer and expiry up to now, so only later ones are news.
    let sql =
        "UPDATE jobs SET due = (SELECT min(expires) FROM asks WHERE root = ?1 AND expires > ?2)
               WHERE run = ?1 AND cancelled = 0";
    tx.execute(sql, &[&run, &now])?;
    Ok(Some((run, cancelled)))
}
