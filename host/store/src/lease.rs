//! Taking, renewing and releasing the lease on a tree of runs. [`crate::fence`] checks it.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use jiff::Timestamp;
use paddock_agent::run::{Event, Record, Status};
use paddock_agent::{Batch, Durability, Store, StoreError};
use tokio_util::sync::CancellationToken;

use crate::database::{Backend, Database, later};
use crate::error::Result;
use crate::fence::Writer;
use crate::jobs;
use crate::sql::{Mode, Tx};
use crate::status::RunStatus;
use crate::value::Row;

/// How long a job rests after a worker let go of it without stopping it.
const RETRY_DELAY: Duration = Duration::from_secs(2);

/// The store, for whoever drives one tree. The lease is renewed until this is dropped.
pub(crate) struct LeasedStore {
    database: Database,
    pub name: String,
    pub cancel: CancellationToken,
    /// True once the lease was acquired. A lost lease is never taken again.
    pub began: AtomicBool,
    /// True while the store may still show the lease, which must then be released.
    pub holds: AtomicBool,
}

impl LeasedStore {
    pub(crate) fn new(database: &Database) -> Self {
        let cancel = CancellationToken::new();
        let name = database.0.process.add_lease(cancel.clone());
        Self { database: database.clone(), name, cancel, began: false.into(), holds: false.into() }
    }
}

#[async_trait]
impl Store for LeasedStore {
    async fn append(&self, batch: Batch<'_>) -> Result<(), StoreError> {
        let (database, run) = (&self.database, batch.run);
        database.announce_process()?;
        let is_root = run.start.parent.is_none();
        let resumes = is_root && batch.records.iter().any(|it| it.event == Event::Resumed);
        let writer =
            Writer { name: self.name.clone(), may_take: resumes && !self.began.load(Relaxed) };
        let mut asked = Instant::now();
        self.holds.store(true, Relaxed);
        database.append_as(Some(writer), batch).await?;
        self.began.store(true, Relaxed);
        self.holds.store(!is_root || run.status() == Status::Running, Relaxed);
        if let Some(followers) = database.0.process.followed.lock().get(run.root()) {
            followers.send_replace(());
        }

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

impl Drop for LeasedStore {
    fn drop(&mut self) {
        self.database.0.process.leases.lock().remove(&self.name);
        if !*self.holds.get_mut() {
            return;
        }
        // If this fails, the lease runs out or a sweep finds it.
        let (database, name) = (self.database.clone(), std::mem::take(&mut self.name));
        let let_go = move |tx: &dyn Tx| release(tx, &name, later(RETRY_DELAY));
        let is_released = matches!(&database.0.backend, Backend::Sqlite(sqlite)
            if matches!(sqlite.try_inline(Mode::Write(Durability::Process), &let_go), Some(Ok(()))));
        if !is_released && let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(async move { database.write(let_go).await });
        }
    }
}

/// Ends the lease `name`. If its run is a job, that is queued again for `due`.
pub(crate) fn release(tx: &dyn Tx, name: &str, due: Timestamp) -> Result<()> {
    let sql = "UPDATE runs SET owner = NULL, lease = NULL
               WHERE owner = ?1 AND lease IS NOT NULL RETURNING id";
    let run: Option<String> = tx.find(sql, &[&name], Row::take)?;
    run.map_or(Ok(()), |run| jobs::put_back(tx, &run, due))
}

impl Database {
    /// The store for a recorder that starts or resumes one run, and so comes to own its tree.
    pub fn leased(&self) -> Arc<dyn Store> {
        Arc::new(LeasedStore::new(self))
    }

    /// Whether a live process has the run.
    pub async fn is_live(&self, run: &str) -> Result<bool, StoreError> {
        Ok(self.summary(run).await?.is_some_and(|run| run.status == RunStatus::Running))
    }

    /// Extends the leases of this process. Only PostgreSQL's run out.
    pub(crate) async fn renew(self) -> Result<(), StoreError> {
        let names: Vec<_> = self.0.process.leases.lock().keys().cloned().collect();
        if !names.is_empty() {
            // A row that is locked is being appended to, which renews it too.
            let sql = "UPDATE runs SET lease = new_lease() WHERE key IN (
                           SELECT key FROM runs WHERE owner = ANY (string_to_array(?1, ' '))
                           AND lease IS NOT NULL FOR UPDATE SKIP LOCKED)";
            self.execute(sql, &[&names.join(" ")]).await?;
        }
        self.heartbeat().await
    }
}
