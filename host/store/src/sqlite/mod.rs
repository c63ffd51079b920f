//! The store as one file.
//!
//! A small statement takes microseconds, so it runs on the calling thread. Whatever may take longer
//! goes to a thread of its own, and another process's lock is waited out without holding any thread.

mod connection;
mod owner;
mod queue;
mod space;

use std::fmt::Display;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use paddock_agent::{Durability, StoreError};
use parking_lot::Mutex;
use rusqlite::ErrorCode;
use tokio::time::{Instant, sleep};

use self::connection::Connection;
use self::owner::Owners;
use self::queue::Queue;
pub use self::space::release_reserve;
use crate::error::{Fault, Result};
use crate::format::{MIGRATIONS, newer_format};
use crate::sql::{Mode, Tx, Work};

const FILE: &str = "store.db";
/// How long a write waits for those of other processes.
const TIMEOUT: Duration = Duration::from_secs(30);
/// The first and the longest pause between two tries at a file that another process has locked.
const PAUSES: (Duration, Duration) = (Duration::from_millis(1), Duration::from_millis(20));
/// How long an async thread waits for the connection, which is about two small transactions.
const BRIEF_WAIT: Duration = Duration::from_micros(300);

pub(crate) struct Sqlite {
    path: PathBuf,
    connection: Mutex<rusqlite::Connection>,
    queue: Queue,
    pub owners: Owners,
}

impl Sqlite {
    /// Opens the store in the state folder, or creates it.
    pub(crate) fn open(folder: &Path, process: &str) -> Result<Self, StoreError> {
        let path = folder.join(FILE);
        let connection = connect(&path).map_err(|fault| explain(&path, fault))?;
        let owners = Owners::new(folder.join("owners"), process);
        let sqlite = Self { connection: connection.into(), queue: Queue::default(), owners, path };
        sqlite.keep_reserve();
        Ok(sqlite)
    }

    /// Does `work`, and tries again while another process has the file locked.
    pub(crate) async fn run<T: Send + 'static>(
        self: &Arc<Self>,
        mode: Mode,
        work: impl Work<T>,
    ) -> Result<T, StoreError> {
        self.run_within(TIMEOUT, mode, work).await
    }

    pub(crate) async fn run_within<T: Send + 'static>(
        self: &Arc<Self>,
        timeout: Duration,
        mode: Mode,
        work: impl Work<T>,
    ) -> Result<T, StoreError> {
        let (work, deadline) = (Arc::new(work), Instant::now() + timeout);
        let (mut pause, longest) = PAUSES;
        loop {
            let done = match self.try_inline(mode, &*work) {
                Some(done) => done,
                None => {
                    let (this, work) = (Arc::clone(self), Arc::clone(&work));
                    let attempt = move || this.attempt(&this.connection.lock(), mode, &*work);
                    self.queue.run(attempt).await?
                }
            };
            match done {
                Err(fault) if is_busy(&fault) && Instant::now() < deadline => {}
                done => return done.map_err(|fault| self.explain(fault)),
            }
            sleep(pause).await;
            pause = longest.min(pause * 2);
        }
    }

    /// Makes one try on this thread, unless that would hold the thread up.
    pub(crate) fn try_inline<T>(&self, mode: Mode, work: &impl Work<T>) -> Option<Result<T>> {
        let is_quick = matches!(mode, Mode::Read | Mode::Write(Durability::Process));
        let connection = (is_quick && self.queue.is_empty())
            .then(|| self.connection.try_lock_for(BRIEF_WAIT))??;
        Some(self.attempt(&connection, mode, work))
    }

    fn attempt<T>(
        &self,
        sqlite: &rusqlite::Connection,
        mode: Mode,
        work: impl FnOnce(&dyn Tx) -> Result<T>,
    ) -> Result<T> {
        let connection = Connection { sqlite, owners: &self.owners };
        match mode {
            Mode::Read | Mode::Bulk => work(&connection),
            Mode::Write(Durability::Process) | Mode::BulkWrite => connection.transact(work),
            Mode::Write(Durability::Power) => {
                sqlite.pragma_update(None, "synchronous", "FULL")?;
                let done = connection.transact(work);
                sqlite.pragma_update(None, "synchronous", "NORMAL")?;
                done
            }
        }
    }

    pub(crate) fn explain(&self, fault: Fault) -> StoreError {
        explain(&self.path, fault)
    }
}

fn connect(path: &Path) -> Result<rusqlite::Connection> {
    let connection = rusqlite::Connection::open(path)?;
    connection.busy_timeout(TIMEOUT)?;
    connection.set_prepared_statement_cache_capacity(128);
    let format = || -> Result<usize> {
        let found: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
        Ok(found as usize)
    };
    if format()? < MIGRATIONS.len() {
        // SQLite does not wait its turn when it switches to WAL, so processes queue here.
        let _alone = File::create(path.with_extension("guard"))
            .and_then(|guard| guard.lock().map(|()| guard))
            .map_err(|cause| {
                StoreError::Backend(format!("cannot create the store {}: {cause}", path.display()))
            })?;
        for (next, migration) in (1..).zip(MIGRATIONS).skip(format()?) {
            // This takes effect only before the first table is made.
            connection.pragma_update(None, "auto_vacuum", "INCREMENTAL")?;
            connection.pragma_update(None, "journal_mode", "WAL")?;
            connection.execute_batch(&format!(
                "BEGIN IMMEDIATE; {} PRAGMA user_version = {next}; COMMIT;",
                migration.sqlite
            ))?;
        }
    }
    let found = format()?;
    if found > MIGRATIONS.len() {
        return Err(newer_format(&path.display(), found).into());
    }
    connection.pragma_update(None, "synchronous", "NORMAL")?;
    connection.busy_timeout(Duration::ZERO)?;
    Ok(connection)
}

fn is_busy(fault: &Fault) -> bool {
    matches!(fault, Fault::Sqlite(it) if it.sqlite_error_code() == Some(ErrorCode::DatabaseBusy))
}

fn explain(path: &Path, fault: Fault) -> StoreError {
    let code = match &fault {
        Fault::Refused(error) => return error.clone(),
        Fault::Sqlite(error) => error.sqlite_error_code(),
        #[cfg(feature = "postgres")]
        Fault::Postgres(_) => None,
        Fault::Damaged(_) => None,
    };
    let cure = match code {
        Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => {
            "the disk may be full; free some space, as with `paddock runs prune`"
        }
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
            "another program keeps it locked; close that and try again"
        }
        Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => {
            "check that you may write to it and to its folder"
        }
        _ => return damaged(path, &fault),
    };
    StoreError::Backend(format!("cannot use the store {}: {fault}; {cure}", path.display()))
}

fn damaged(path: &Path, cause: &dyn Display) -> StoreError {
    StoreError::Backend(format!(
        "the store {} is damaged ({cause}); restore it from a backup, or move it away to start afresh",
        path.display()
    ))
}
