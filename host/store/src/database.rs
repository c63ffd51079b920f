//! The connection to the store, and the few ways in which queries use it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use jiff::Timestamp;
use paddock_agent::{Durability, StoreError};

use crate::error::{Fault, Result};
use crate::postgres::Postgres;
use crate::process::Process;
use crate::sql::{Mode, Params, Tx, Work};
use crate::sqlite::Sqlite;
use crate::value::{Param, Row, Value};

/// From this many bytes on, parsing, hashing or writing them is too slow for an async thread.
pub(crate) const LARGE: usize = 256 << 10;

/// One process's connection to the store. Clones share it.
#[derive(Clone)]
pub struct Database(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub backend: Backend,
    pub process: Process,
}

pub(crate) enum Backend {
    Sqlite(Arc<Sqlite>),
    Postgres(Postgres),
}

impl Database {
    pub(crate) async fn run<T: Send + 'static>(
        &self,
        mode: Mode,
        work: impl Work<T>,
    ) -> Result<T, StoreError> {
        let done = match &self.0.backend {
            Backend::Sqlite(sqlite) => sqlite.run(mode, work).await,
            Backend::Postgres(postgres) => postgres.run(mode, work).await,
        };
        if mode.writes() && matches!(done, Err(StoreError::Backend(_))) {
            self.0.process.write_failed.store(true, Relaxed);
        }
        done
    }

    /// Does `work` outside a transaction.
    pub(crate) async fn read<T: Send + 'static>(
        &self,
        work: impl Work<T>,
    ) -> Result<T, StoreError> {
        self.run(Mode::Read, work).await
    }

    /// Does `work` in a transaction.
    pub(crate) async fn write<T: Send + 'static>(
        &self,
        work: impl Work<T>,
    ) -> Result<T, StoreError> {
        self.run(Mode::Write(Durability::Process), work).await
    }

    /// Runs one statement, which may also write, and reads each row that it returns.
    pub(crate) async fn select<T>(
        &self,
        sql: &'static str,
        params: Params<'_>,
        read: impl FnMut(&mut Row) -> Result<T>,
    ) -> Result<Vec<T>, StoreError> {
        let values: Vec<Value<'_>> = params.iter().map(|it| it.value().into_owned()).collect();
        let run = move |tx: &dyn Tx| {
            tx.rows(sql, &values.iter().map(|value| value as &dyn Param).collect::<Vec<_>>())
        };
        let rows: Result<_> = self.read(run).await?.iter_mut().map(read).collect();
        rows.map_err(|fault| self.explain(fault))
    }

    /// Runs one statement that returns nothing.
    pub(crate) async fn execute(
        &self,
        sql: &'static str,
        params: Params<'_>,
    ) -> Result<(), StoreError> {
        self.select(sql, params, |_| Ok(())).await.map(drop)
    }

    /// Does `work` on `bytes` bytes: on a blocking thread if they are many.
    pub(crate) async fn compute<T: Send + 'static>(
        &self,
        bytes: usize,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T, StoreError> {
        let done = match bytes {
            ..LARGE => work(),
            _ => tokio::task::spawn_blocking(work).await.unwrap_or_else(|it| Err(it.into())),
        };
        done.map_err(|fault| self.explain(fault))
    }

    pub(crate) fn explain(&self, fault: Fault) -> StoreError {
        match &self.0.backend {
            Backend::Sqlite(sqlite) => sqlite.explain(fault),
            Backend::Postgres(postgres) => postgres.explain(fault),
        }
    }

    /// Makes sure that others can tell that this process is alive.
    pub(crate) fn announce_process(&self) -> Result<(), StoreError> {
        match &self.0.backend {
            Backend::Sqlite(sqlite) => sqlite.owners.announce_process(),
            Backend::Postgres(_) => Ok(()),
        }
    }
}

/// The moment that is `pause` from now.
pub(crate) fn later(pause: Duration) -> Timestamp {
    Timestamp::now().checked_add(pause).unwrap_or(Timestamp::MAX)
}
