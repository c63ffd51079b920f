//! Opening the store, and its format version.

use std::fs::File;
use std::path::Path;
use std::time::Duration;

use paddock_agent::StoreError;
use rusqlite::Connection;

use super::owner::Owners;
use super::{Sqlite, damaged, explain};

const FILE: &str = "store.db";
/// Kept in `PRAGMA user_version`. It covers the tables and the JSON of the events.
const FORMAT: i64 = 1;
/// How long a write waits for those of other processes.
const PATIENCE: Duration = Duration::from_secs(30);

impl Sqlite {
    /// Opens the store in the state folder, or creates it.
    pub(crate) fn open(folder: &Path) -> Result<Self, StoreError> {
        let path = folder.join(FILE);
        let failed = |error: rusqlite::Error| explain(&path, &error);
        let connection = Connection::open(&path).map_err(failed)?;
        connection.busy_timeout(PATIENCE).map_err(failed)?;
        connection.set_prepared_statement_cache_capacity(32);

        let mut found = format(&connection).map_err(failed)?;
        if found == 0 {
            // SQLite does not wait its turn when it switches to WAL, so processes queue here.
            let _alone = File::create(folder.join("store.guard"))
                .and_then(|guard| guard.lock().map(|()| guard))
                .map_err(|cause| {
                    StoreError::Backend(format!(
                        "cannot create the store {}: {cause}",
                        path.display()
                    ))
                })?;
            found = create(&connection).map_err(failed)?;
        }
        if found != FORMAT {
            return Err(StoreError::Backend(format!(
                "the store {} is from a newer version of Paddock (format {found}; this one reads \
                 {FORMAT}) and was left untouched; upgrade Paddock",
                path.display()
            )));
        }
        connection.pragma_update(None, "synchronous", "NORMAL").map_err(failed)?;
        Ok(Self { connection: connection.into(), owners: Owners::new(folder.join("owners")), path })
    }

    /// Reads the whole store, looking for damage.
    pub(crate) async fn verify(&self) -> Result<(), StoreError> {
        let findings: Vec<String> = self.select("PRAGMA quick_check(1)", [], |row| row.get(0))?;
        findings
            .iter()
            .find(|it| *it != "ok")
            .map_or(Ok(()), |fault| Err(damaged(&self.path, fault)))
    }
}

fn format(connection: &Connection) -> rusqlite::Result<i64> {
    connection.pragma_query_value(None, "user_version", |row| row.get(0))
}

fn create(connection: &Connection) -> rusqlite::Result<i64> {
    if format(connection)? == 0 {
        connection.pragma_update(None, "journal_mode", "WAL")?;
        let tables = include_str!("schema.sql");
        connection.execute_batch(&format!(
            "BEGIN IMMEDIATE; {tables} PRAGMA user_version = {FORMAT}; COMMIT;"
        ))?;
    }
    format(connection)
}
