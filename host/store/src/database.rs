//! The workspace's runs, in SQLite or PostgreSQL.
//!
//! Each query is a plain function of a [`Tx`], which either back end can run. PostgreSQL runs it
//! again when the connection is lost, so it must be safe to repeat after its own commit.

mod append;
mod asks;
mod events;
mod lease;
#[path = "gate_state.rs"]
mod memory;
mod owner;
mod postgres;
mod prune;
mod queue;
mod refusals;
mod releases;
mod runs;
mod sessions;
mod sql;
mod sqlite;
mod tokens;
mod value;
mod watch;
mod worker;

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use paddock_agent::{Durability, StoreError};
use sha2::{Digest, Sha256};

pub(crate) use self::asks::Announcement;
use self::lease::Tenures;
use self::postgres::Postgres;
pub(crate) use self::postgres::StoreUrl;
pub(crate) use self::queue::{Cancellation, Enqueued, Idempotency, Submission};
pub(crate) use self::refusals::Refusal;
pub(crate) use self::releases::Tally;
pub(crate) use self::runs::{Filter, STATUSES, Summary};
pub(crate) use self::sessions::Session;
use self::sql::{Fault, Params, Tx};
use self::sqlite::Sqlite;
pub(crate) use self::tokens::{Role, Token};
use self::value::{Param, Row};
use self::watch::Watch;
pub(crate) use self::worker::Claim;

/// What turns each format into the next. A format covers the tables and the JSON in them.
const MIGRATIONS: [&str; 1] = [include_str!("schema.sql")];

/// One process's connection to the store. Clones share it.
#[derive(Clone)]
pub(crate) struct Database(Arc<Shared>);

struct Shared {
    backend: Backend,
    tenures: Tenures,
    watch: Watch,
}

enum Backend {
    Sqlite(Sqlite),
    Postgres(Postgres),
}

/// A piece of work for either back end.
trait Work<T>: Fn(&dyn Tx) -> sql::Result<T> + Send + Sync + 'static {}
impl<T, F: Fn(&dyn Tx) -> sql::Result<T> + Send + Sync + 'static> Work<T> for F {}

impl Database {
    /// Opens the SQLite store in the state folder, or creates it.
    pub(crate) fn open(folder: &Path) -> Result<Self, StoreError> {
        let tenures = Tenures::new();
        Ok(Self::new(Backend::Sqlite(Sqlite::open(folder, tenures.process())?), tenures))
    }

    /// Connects to PostgreSQL, and brings the tables up to date. Paths in `url` start at `root`.
    pub(crate) async fn connect(url: &StoreUrl, root: &Path) -> Result<Self, StoreError> {
        let postgres = Postgres::connect(url, root).await?;
        let lease = postgres.lease;
        let database = Self::new(Backend::Postgres(postgres), Tenures::new());
        database.every(lease / 3, Self::renew);
        Ok(database)
    }

    fn new(backend: Backend, tenures: Tenures) -> Self {
        Self(Arc::new(Shared { backend, tenures, watch: Watch::default() }))
    }

    /// Looks for damage: in SQLite, by reading it all. A server sees to that itself.
    pub(crate) async fn verify(&self) -> Result<(), StoreError> {
        match &self.0.backend {
            Backend::Sqlite(sqlite) => sqlite.verify().map_err(|fault| sqlite.explain(fault)),
            Backend::Postgres(_) => self.ping().await,
        }
    }

    /// Whether the store answers right now.
    pub(crate) async fn ping(&self) -> Result<(), StoreError> {
        let touch = |tx: &dyn Tx| tx.rows("SELECT max(key) FROM runs", &[]).map(drop);
        match &self.0.backend {
            Backend::Sqlite(_) => self.read(touch).await,
            Backend::Postgres(postgres) => postgres.run_briefly(touch).await,
        }
    }

    async fn run<T: Send + 'static>(
        &self,
        durability: Option<Durability>,
        work: impl Work<T>,
    ) -> Result<T, StoreError> {
        match &self.0.backend {
            Backend::Sqlite(sqlite) => {
                sqlite.run(durability, work).map_err(|it| sqlite.explain(it))
            }
            Backend::Postgres(postgres) => postgres.run(durability.is_some(), work).await,
        }
    }

    /// Does `work` outside a transaction.
    async fn read<T: Send + 'static>(&self, work: impl Work<T>) -> Result<T, StoreError> {
        self.run(None, work).await
    }

    /// Does `work` in a transaction.
    async fn write<T: Send + 'static>(&self, work: impl Work<T>) -> Result<T, StoreError> {
        self.run(Some(Durability::Process), work).await
    }

    /// Runs one statement, which may also write, and reads each row that it returns.
    async fn select<T>(
        &self,
        sql: &'static str,
        params: Params<'_>,
        read: impl FnMut(&mut Row) -> sql::Result<T>,
    ) -> Result<Vec<T>, StoreError> {
        let values: Vec<_> = params.iter().map(|param| param.value().into_owned()).collect();
        let run = move |tx: &dyn Tx| {
            tx.rows(sql, &values.iter().map(|value| value as &dyn Param).collect::<Vec<_>>())
        };
        let rows: sql::Result<_> = self.read(run).await?.iter_mut().map(read).collect();
        rows.map_err(|fault| self.explain(fault))
    }

    /// Runs one statement that returns nothing.
    async fn execute(&self, sql: &'static str, params: Params<'_>) -> Result<(), StoreError> {
        self.select(sql, params, |_| Ok(())).await.map(drop)
    }

    fn explain(&self, fault: Fault) -> StoreError {
        match &self.0.backend {
            Backend::Sqlite(sqlite) => sqlite.explain(fault),
            Backend::Postgres(postgres) => postgres.explain(fault),
        }
    }
}

/// A hash of a JSON value that does not depend on the order of its keys.
pub(crate) fn hash_of(mut value: serde_json::Value) -> String {
    value.sort_all_objects();
    hex::encode(Sha256::digest(value.to_string()))
}

/// What makes two calls the same call.
pub(crate) fn call_hash(tool: &str, args: &serde_json::Value) -> String {
    hash_of(serde_json::json!([tool, args]))
}

/// The moment that is `pause` from now.
fn later(pause: Duration) -> Timestamp {
    Timestamp::now().checked_add(pause).unwrap_or(Timestamp::MAX)
}

fn newer_format(store: &dyn Display, found: usize) -> StoreError {
    StoreError::Backend(format!(
        "the store {store} is from a newer version of Paddock (format {found}; this one reads {}) \
         and was left untouched; upgrade Paddock",
        MIGRATIONS.len()
    ))
}
