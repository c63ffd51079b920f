//! Who may carry a run on.
//!
//! A tree of runs has one *tenure* at a time, whose name stands in its root's row. Each append
//! checks that name in its own transaction. The gate appends before every side effect, so whoever
//! has been replaced can cause none.

use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use jiff::Timestamp;
use paddock_agent::run::{Event, Record, Status};
use paddock_agent::{Batch, Durability, Store, StoreError};
use tokio_util::sync::CancellationToken;

use super::sql::{self, Tx};
use super::value::Row;
use super::{Backend, Database, queue};

/// How long a job rests after a worker let go of it without stopping it.
const REST: Duration = Duration::from_secs(2);

/// The tenures of this process.
pub(super) struct Tenures {
    process: String,
    count: AtomicU64,
    /// Each with the way to tell it that its run is cancelled.
    living: Mutex<HashMap<String, CancellationToken>>,
}

impl Tenures {
    pub(super) fn new() -> Self {
        let process = hex::encode(rand::random::<[u8; 8]>());
        Self { process, count: AtomicU64::new(0), living: Mutex::default() }
    }

    pub(super) fn process(&self) -> &str {
        &self.process
    }

    pub(super) fn living(&self) -> MutexGuard<'_, HashMap<String, CancellationToken>> {
        self.living.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The SQL for the owner of the row `table`, which is null unless the lease holds.
pub(super) fn holder(tx: &dyn Tx, table: &str) -> String {
    let unexpired = tx.dialect().unexpired;
    format!("CASE WHEN {unexpired}({table}.lease) IS NOT NULL THEN {table}.owner END")
}

/// Reads a [`holder`], and says whether there is one that is alive.
pub(super) fn is_held(tx: &dyn Tx, row: &mut Row) -> sql::Result<bool> {
    let holder: Option<String> = row.take()?;
    Ok(holder.is_some_and(|name| !tx.has_died(name.split('/').next().unwrap_or_default())))
}

/// A tenure, as one append shows it.
#[derive(Clone)]
pub(super) struct Writer {
    pub name: String,
    /// Whether it is new, and may take a tree that nobody has.
    may_take: bool,
}

impl Writer {
    /// Fails unless the tree is theirs, and keeps it so until the transaction ends.
    pub(super) fn fence(&self, tx: &dyn Tx, root: &str) -> sql::Result<()> {
        let (holder, dialect) = (holder(tx, "runs"), tx.dialect());
        let sql = format!("SELECT owner, {holder} FROM runs WHERE id = ?1 {}", dialect.lock);
        let read = |row: &mut Row| Ok((row.take::<Option<String>>()?, is_held(tx, row)?));
        let (owner, held) = tx.find(&sql, &[&root], read)?.unwrap_or_default();
        match (owner.as_ref() == Some(&self.name), self.may_take) {
            (true, _) => {
                // An effect may follow, and it gets a whole lease to leave in.
                let lease = dialect.new_lease;
                let sql =
                    format!("UPDATE runs SET lease = {lease} WHERE id = ?1 AND lease < {lease}");
                tx.execute(&sql, &[&root]).map(drop)
            }
            (false, true) if !held => Ok(()),
            (false, true) => Err(StoreError::Conflict.into()),
            (false, false) => Err(StoreError::Superseded.into()),
        }
    }
}

/// The store, for whoever carries one tree on. Its lease is renewed for as long as it lives.
pub(super) struct Tenure {
    database: Database,
    pub name: String,
    pub cancel: CancellationToken,
    /// Whether it has had its tree. Having lost that, it cannot take it back.
    pub began: AtomicBool,
    /// Whether the store may show it as holding a lease.
    pub holds: AtomicBool,
}

impl Tenure {
    pub(super) fn new(database: &Database) -> Self {
        let tenures = &database.0.tenures;
        let name = format!("{}/{}", tenures.process, tenures.count.fetch_add(1, Relaxed));
        let cancel = CancellationToken::new();
        tenures.living().insert(name.clone(), cancel.clone());
        Self { database: database.clone(), name, cancel, began: false.into(), holds: false.into() }
    }
}

#[async_trait]
impl Store for Tenure {
    async fn append(&self, batch: Batch<'_>) -> Result<(), StoreError> {
        let (database, run) = (&self.database, batch.run);
        database.enlist()?;
        let is_root = run.start.parent.is_none();
        let resumes = is_root && batch.records.iter().any(|it| it.event == Event::Resumed);
        let writer =
            Writer { name: self.name.clone(), may_take: resumes && !self.began.load(Relaxed) };
        let mut asked = Instant::now();
        self.holds.store(true, Relaxed);
        database.append_as(Some(writer), batch).await?;
        self.began.store(true, Relaxed);
        self.holds.store(!is_root || run.status() == Status::Running, Relaxed);

        // This process may have stood still since the commit, and been replaced meanwhile.
        let Backend::Postgres(postgres) = &database.0.backend else { return Ok(()) };
        while batch.durability == Durability::Power && asked.elapsed() > postgres.lease / 2 {
            asked = Instant::now();
            let (writer, root) =
                (Writer { name: self.name.clone(), may_take: false }, run.root().to_owned());
            database.write(move |tx| writer.fence(tx, &root)).await?;
        }
        Ok(())
    }

    async fn records(&self, run: &str) -> Result<Vec<Record>, StoreError> {
        self.database.records(run).await
    }

    async fn blob(&self, run: &str, name: &str) -> Result<Vec<u8>, StoreError> {
        self.database.blob(run, name).await
    }
}

impl Drop for Tenure {
    fn drop(&mut self) {
        self.database.0.tenures.living().remove(&self.name);
        if !*self.holds.get_mut() {
            return;
        }
        // If this fails, the lease runs out or a sweep finds it.
        let (database, name) = (self.database.clone(), std::mem::take(&mut self.name));
        let let_go = move |tx: &dyn Tx| release(tx, &name, super::later(REST));
        if let Backend::Sqlite(sqlite) = &database.0.backend {
            let _ = sqlite.run(Some(Durability::Process), let_go);
        } else if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(async move { database.write(let_go).await });
        }
    }
}

/// Ends the tenure `name`. If its run is a job, that is queued again for `due`.
pub(super) fn release(tx: &dyn Tx, name: &str, due: Timestamp) -> sql::Result<()> {
    let sql = "UPDATE runs SET owner = NULL, lease = NULL
               WHERE owner = ?1 AND lease IS NOT NULL RETURNING id";
    let run: Option<String> = tx.find(sql, &[&name], Row::take)?;
    run.map_or(Ok(()), |run| queue::put_back(tx, &run, due))
}

impl Database {
    /// The store for a recorder that starts or resumes one run, and so comes to own its tree.
    pub(crate) fn tenure(&self) -> Arc<dyn Store> {
        Arc::new(Tenure::new(self))
    }

    /// Whether a live process has the run.
    pub(crate) async fn is_live(&self, run: &str) -> Result<bool, StoreError> {
        Ok(self.summary(run).await?.is_some_and(|run| run.status == "running"))
    }

    /// Makes sure that others can tell that this process is alive.
    pub(super) fn enlist(&self) -> Result<(), StoreError> {
        match &self.0.backend {
            Backend::Sqlite(sqlite) => sqlite.owners.enlist(),
            Backend::Postgres(_) => Ok(()),
        }
    }

    /// Extends the leases of this process. Only PostgreSQL's run out.
    pub(super) async fn renew(self) -> Result<(), StoreError> {
        let names: Vec<_> = self.0.tenures.living().keys().cloned().collect();
        if !names.is_empty() {
            // A row that is locked is being appended to, which renews it too.
            let sql = "UPDATE runs SET lease = new_lease() WHERE key IN (
                           SELECT key FROM runs WHERE owner = ANY (string_to_array(?1, ' '))
                           AND lease IS NOT NULL FOR UPDATE SKIP LOCKED)";
            self.execute(sql, &[&names.join(" ")]).await?;
        }
        self.report_for_work().await
    }
}
