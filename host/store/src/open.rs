//! Opening the store, and checking that it works.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use paddock_agent::{Durability, StoreError};

use crate::database::{Backend, Database, Shared};
use crate::error::Fault;
use crate::postgres::Postgres;
use crate::process::Process;
use crate::sql::{Mode, Tx, Work};
use crate::sqlite::Sqlite;
use crate::store_url::StoreUrl;
use crate::value::Row;

const PROBE_TIMEOUT: Duration = Duration::from_secs(2);
/// More than the start of a run writes, so that a run can start where the probe fits.
const PROBE_BYTES: usize = 128 << 10;

impl Database {
    /// Opens the SQLite store in the state folder, or creates it.
    pub fn open(folder: &Path) -> Result<Self, StoreError> {
        let process = Process::new();
        let backend = Backend::Sqlite(Sqlite::open(folder, &process.name)?.into());
        Ok(Self(Arc::new(Shared { backend, process })))
    }

    /// Connects to PostgreSQL, and brings the tables up to date. Paths in `url` start at `root`.
    pub async fn connect(url: &StoreUrl, root: &Path) -> Result<Self, StoreError> {
        let postgres = Postgres::connect(&url.0, root).await?;
        let (lease, backend) = (postgres.lease, Backend::Postgres(postgres));
        let database = Self(Arc::new(Shared { backend, process: Process::new() }));
        database.every(lease / 3, Self::renew);
        Ok(database)
    }

    /// Looks for damage: in SQLite, by reading it all. PostgreSQL sees to that itself.
    pub async fn verify(&self) -> Result<(), StoreError> {
        if let Backend::Postgres(_) = self.0.backend {
            return self.check_ready().await;
        }
        self.run(Mode::Bulk, |tx| {
            match tx.find("PRAGMA quick_check(1)", &[], Row::take::<String>)? {
                Some(finding) if finding != "ok" => Err(Fault::Damaged(finding)),
                _ => Ok(()),
            }
        })
        .await
    }

    /// Fails unless a run could be stored now. It writes only where there is reason to doubt that.
    pub async fn check_ready(&self) -> Result<(), StoreError> {
        let write_failed = &self.0.process.write_failed;
        let is_cramped = matches!(&self.0.backend, Backend::Sqlite(it) if it.is_low_on_space());
        if !(is_cramped || write_failed.load(Relaxed)) {
            let read = |tx: &dyn Tx| tx.rows("SELECT max(key) FROM runs", &[]).map(drop);
            return self.probe(Mode::Read, read).await;
        }
        // An expired result is never served, and goes with the next that is cached.
        let write = |tx: &dyn Tx| {
            let filler =
                hex::encode(Vec::from_iter(rand::random_iter::<u8>().take(PROBE_BYTES / 2)));
            let sql = "INSERT INTO results VALUES ('probe', 0, ?1)
                       ON CONFLICT (key) DO UPDATE SET entry = ?1";
            tx.execute(sql, &[&filler]).map(drop)
        };
        self.probe(Mode::Write(Durability::Process), write).await?;
        write_failed.store(false, Relaxed);
        Ok(())
    }

    async fn probe(&self, mode: Mode, work: impl Work<()>) -> Result<(), StoreError> {
        match &self.0.backend {
            Backend::Sqlite(sqlite) => sqlite.run_within(PROBE_TIMEOUT, mode, work).await,
            Backend::Postgres(postgres) => postgres.run_within(PROBE_TIMEOUT, mode, work).await,
        }
    }
}
