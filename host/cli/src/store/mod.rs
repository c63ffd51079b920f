//! The workspace's runs, in SQLite.
//!
//! Statements take microseconds, so they run on the calling thread. The methods are async all the
//! same, because that is the shape of a store across a network.

mod append;
mod memory;
mod open;
mod owner;
mod releases;
mod runs;

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use async_trait::async_trait;
use jiff::Timestamp;
use paddock_agent::run::Record;
use paddock_agent::{Batch, Store, StoreError};
use rusqlite::types::Type;
use rusqlite::{Connection, ErrorCode, Row};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use sha2::{Digest, Sha256};

use self::owner::Owners;
pub(crate) use self::releases::Tally;
pub(crate) use self::runs::{Filter, Session, Summary};

/// One process's connection to the store.
pub(crate) struct Sqlite {
    path: PathBuf,
    connection: Mutex<Connection>,
    owners: Owners,
}

impl Sqlite {
    fn with<T>(
        &self,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>,
    ) -> Result<T, StoreError> {
        let mut connection = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        work(&mut connection).map_err(|error| explain(&self.path, &error))
    }

    /// Every row that `sql` selects.
    fn select<T>(
        &self,
        sql: &str,
        params: impl rusqlite::Params,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>, StoreError> {
        self.with(|db| db.prepare_cached(sql)?.query_map(params, read)?.collect())
    }
}

#[async_trait]
impl Store for Sqlite {
    async fn append(&self, batch: Batch<'_>) -> Result<(), StoreError> {
        let owner = append::takes_ownership(&batch).then(|| self.owners.this()).transpose()?;
        let appended = self.with(|db| append::append(db, &batch, owner))?;
        crate::failpoint::pass();
        if appended { Ok(()) } else { Err(StoreError::Conflict) }
    }

    async fn records(&self, run: &str) -> Result<Vec<Record>, StoreError> {
        let sql = "SELECT record, events FROM runs LEFT JOIN events ON run = key WHERE id = ? ORDER BY seq";
        let rows = self.select(sql, [run], |row| Ok((json(row, 0)?, row.get::<_, i64>(1)?)))?;
        // A run that has lost an event may have lost the record of an effect.
        match rows.first() {
            Some((_, expected)) if *expected != count(rows.len()) => {
                Err(damaged(&self.path, &format!("run {run} lacks some of its events")))
            }
            _ => Ok(rows.into_iter().map(|(record, _)| record).collect()),
        }
    }

    async fn blob(&self, run: &str, name: &str) -> Result<Vec<u8>, StoreError> {
        let sql = "SELECT bytes FROM blobs JOIN runs ON run = key WHERE id = ? AND name = ?";
        let found: Option<Vec<u8>> = self.select(sql, [run, name], |row| row.get(0))?.pop();
        found
            .filter(|bytes| hex::encode(Sha256::digest(bytes)) == name)
            .ok_or_else(|| damaged(&self.path, &format!("run {run} lacks the content {name}")))
    }
}

/// A hash of a JSON value that does not depend on the order of its keys.
pub(crate) fn hash_of(mut value: Value) -> String {
    value.sort_all_objects();
    hex::encode(Sha256::digest(value.to_string()))
}

/// What makes two calls the same call.
pub(crate) fn call_hash(tool: &str, args: &Value) -> String {
    hash_of(serde_json::json!([tool, args]))
}

fn json<T: DeserializeOwned>(row: &Row<'_>, column: usize) -> rusqlite::Result<T> {
    serde_json::from_str(row.get_ref(column)?.as_str()?).map_err(|error| {
        rusqlite::Error::FromSqlConversionFailure(column, Type::Text, error.into())
    })
}

fn to_json(value: &impl Serialize) -> rusqlite::Result<String> {
    serde_json::to_string(value)
        .map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))
}

fn time(row: &Row<'_>, column: usize) -> rusqlite::Result<Timestamp> {
    let millis = row.get(column)?;
    Timestamp::from_millisecond(millis)
        .map_err(|_| rusqlite::Error::IntegralValueOutOfRange(column, millis))
}

/// A count as SQLite holds it.
fn count(number: impl TryInto<i64>) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

fn explain(path: &std::path::Path, error: &rusqlite::Error) -> StoreError {
    let cure = match error.sqlite_error_code() {
        Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => {
            "the disk may be full; free some space and resume the run"
        }
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
            "another program keeps it locked; close that and try again"
        }
        Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => {
            "check that you may write to it and to its folder"
        }
        _ => return damaged(path, error),
    };
    StoreError::Backend(format!("cannot use the store {}: {error}; {cure}", path.display()))
}

fn damaged(path: &std::path::Path, cause: &dyn std::fmt::Display) -> StoreError {
    StoreError::Backend(format!(
        "the store {} is damaged ({cause}); restore it from a backup, or move it away to start afresh",
        path.display()
    ))
}
