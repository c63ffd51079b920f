//! The store as one file. Statements take microseconds, so they run on the calling thread.

use std::fmt::Display;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use paddock_agent::{Durability, StoreError};
use rusqlite::types::ValueRef;
use rusqlite::{CachedStatement, Connection, ErrorCode};

use super::owner::Owners;
use super::sql::{Dialect, Fault, Params, Result, Tx};
use super::value::{Row, Value};
use super::{MIGRATIONS, newer_format};

const FILE: &str = "store.db";
/// How long a write waits for those of other processes.
const PATIENCE: Duration = Duration::from_secs(30);

/// There is one writer at a time, and a lease lasts as long as its process.
const DIALECT: Dialect = Dialect {
    lock: "",
    lock_or_skip: "",
    take_turn: "SELECT 1",
    new_lease: "0",
    unexpired: "",
    revision: "SELECT total_changes() || ' ' || data_version FROM pragma_data_version",
};

pub(super) struct Sqlite {
    path: PathBuf,
    connection: Mutex<Connection>,
    pub owners: Owners,
}

impl Sqlite {
    /// Opens the store in the state folder, or creates it.
    pub(super) fn open(folder: &Path, process: &str) -> std::result::Result<Self, StoreError> {
        let path = folder.join(FILE);
        let connection = connect(&path).map_err(|fault| explain(&path, fault))?;
        let owners = Owners::new(folder.join("owners"), process);
        Ok(Self { connection: connection.into(), owners, path })
    }

    /// Does `work`: in a transaction if it writes, and so has a `durability`.
    pub(super) fn run<T>(
        &self,
        durability: Option<Durability>,
        work: impl FnOnce(&dyn Tx) -> Result<T>,
    ) -> Result<T> {
        let connection = &*self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        let link = Link { connection, owners: &self.owners };
        match durability {
            None => work(&link),
            Some(Durability::Process) => link.transact(work),
            Some(Durability::Power) => {
                connection.pragma_update(None, "synchronous", "FULL")?;
                let done = link.transact(work);
                connection.pragma_update(None, "synchronous", "NORMAL")?;
                done
            }
        }
    }

    pub(super) fn verify(&self) -> Result<()> {
        let check = |tx: &dyn Tx| tx.find("PRAGMA quick_check(1)", &[], Row::take::<String>);
        let finding = self.run(None, check)?.filter(|finding| finding != "ok");
        finding.map_or(Ok(()), |finding| Err(Fault::Damaged(finding)))
    }

    /// Gives the room of deleted rows back to the disk.
    pub(super) fn shrink(&self) -> Result<()> {
        self.run(None, |tx| tx.execute("VACUUM", &[]).map(drop))
    }

    pub(super) fn explain(&self, fault: Fault) -> StoreError {
        explain(&self.path, fault)
    }
}

fn connect(path: &Path) -> Result<Connection> {
    let connection = Connection::open(path)?;
    connection.busy_timeout(PATIENCE)?;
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
        for (next, changes) in (1..).zip(MIGRATIONS).skip(format()?) {
            connection.pragma_update(None, "journal_mode", "WAL")?;
            connection.execute_batch(&format!(
                "BEGIN IMMEDIATE; {changes} PRAGMA user_version = {next}; COMMIT;"
            ))?;
        }
    }
    let found = format()?;
    if found > MIGRATIONS.len() {
        return Err(newer_format(&path.display(), found).into());
    }
    connection.pragma_update(None, "synchronous", "NORMAL")?;
    Ok(connection)
}

struct Link<'a> {
    connection: &'a Connection,
    owners: &'a Owners,
}

impl Link<'_> {
    /// It takes `self`, so that a transaction that failed has been rolled back when it returns.
    fn transact<T>(self, work: impl FnOnce(&dyn Tx) -> Result<T>) -> Result<T> {
        self.execute("BEGIN IMMEDIATE", &[])?;
        let done = work(&self)?;
        self.execute("COMMIT", &[])?;
        Ok(done)
    }

    fn prepare(&self, sql: &str, params: Params<'_>) -> Result<CachedStatement<'_>> {
        let mut statement = self.connection.prepare_cached(sql)?;
        for (number, param) in (1_usize..).zip(params) {
            let value = param.value();
            let value = match &value {
                Value::Null => ValueRef::Null,
                Value::Integer(number) => ValueRef::Integer(*number),
                Value::Real(number) => ValueRef::Real(*number),
                Value::Text(text) => ValueRef::Text(text.as_bytes()),
                Value::Bytes(bytes) => ValueRef::Blob(bytes),
            };
            statement.raw_bind_parameter(number, value)?;
        }
        Ok(statement)
    }
}

impl Drop for Link<'_> {
    fn drop(&mut self) {
        if !self.connection.is_autocommit() {
            let _ = self.connection.execute_batch("ROLLBACK");
        }
    }
}

impl Tx for Link<'_> {
    fn rows(&self, sql: &str, params: Params<'_>) -> Result<Vec<Row>> {
        let mut statement = self.prepare(sql, params)?;
        let width = statement.column_count();
        let read = |row: &rusqlite::Row<'_>| (0..width).map(|at| column(row, at)).collect();
        Ok(statement.raw_query().mapped(read).collect::<rusqlite::Result<_>>()?)
    }

    fn execute(&self, sql: &str, params: Params<'_>) -> Result<u64> {
        Ok(self.prepare(sql, params)?.raw_execute()? as u64)
    }

    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn has_died(&self, process: &str) -> bool {
        !self.owners.is_alive(process)
    }
}

fn column(row: &rusqlite::Row<'_>, at: usize) -> rusqlite::Result<Value<'static>> {
    Ok(match row.get_ref(at)? {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => Value::Integer(number),
        ValueRef::Real(number) => Value::Real(number),
        ValueRef::Text(_) => Value::Text(row.get::<_, String>(at)?.into()),
        ValueRef::Blob(bytes) => Value::Bytes(bytes.to_vec().into()),
    })
}

fn explain(path: &Path, fault: Fault) -> StoreError {
    let code = match &fault {
        Fault::Refused(error) => return error.clone(),
        Fault::Sqlite(error) => error.sqlite_error_code(),
        Fault::Postgres(_) | Fault::Damaged(_) => None,
    };
    let cure = match code {
        Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => {
            "the disk may be full; free some space and resume the run"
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
