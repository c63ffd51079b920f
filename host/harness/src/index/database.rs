//! The index's file. Each operation connects anew, so the file may be deleted at any time.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use rusqlite::{Connection, ErrorCode, OpenFlags};

const FILE: &str = "index.db";
/// Kept in `PRAGMA user_version`. It covers the tables, and how text becomes chunks and terms.
const FORMAT: i64 = 2;
const TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Debug)]
pub(super) struct Database {
    path: PathBuf,
}

/// The right to change files and chunks, which one process holds at a time.
pub(super) struct WriteLock<'a> {
    database: &'a Database,
    _guard: File,
}

impl Database {
    pub(super) fn new(state_folder: &Path) -> Self {
        Self { path: state_folder.join(FILE) }
    }

    /// Runs `query` on one state of the index. If there is no index yet, it finds nothing.
    pub(super) fn read<T: Default>(
        &self,
        query: impl FnOnce(&Connection) -> Result<T>,
    ) -> Result<T> {
        let Some(mut connection) = self.connect()? else { return Ok(T::default()) };
        let snapshot = connection.transaction()?;
        query(&snapshot).with_context(|| self.cure())
    }

    /// Connects, if there is an index in today's format.
    pub(super) fn connect(&self) -> Result<Option<Connection>> {
        if !self.path.exists() {
            return Ok(None);
        }
        let open = || -> rusqlite::Result<(Connection, i64)> {
            let connection = self.open(OpenFlags::default() - OpenFlags::SQLITE_OPEN_CREATE)?;
            let format = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
            Ok((connection, format))
        };
        match open().with_context(|| self.cure())? {
            (connection, FORMAT) => Ok(Some(connection)),
            (_, ..FORMAT) => Ok(None),
            (_, newer) => bail!(
                "the index {} is from a newer version of Paddock (format {newer}; this one reads \
                 {FORMAT}) and was left untouched; upgrade Paddock, or run `paddock index --rebuild`",
                self.path.display()
            ),
        }
    }

    /// Waits until no other process is changing the index.
    pub(super) fn write_lock(&self) -> Result<WriteLock<'_>> {
        let path = self.path.with_extension("guard");
        let guard = File::create(&path).and_then(|guard| guard.lock().map(|()| guard));
        let guard = guard.with_context(|| format!("cannot lock {}", path.display()))?;
        Ok(WriteLock { database: self, _guard: guard })
    }

    pub(super) fn cure(&self) -> String {
        format!(
            "cannot use the index {} (`paddock index --rebuild` makes a new one)",
            self.path.display()
        )
    }

    fn open(&self, flags: OpenFlags) -> rusqlite::Result<Connection> {
        let connection = Connection::open_with_flags(&self.path, flags)?;
        connection.busy_timeout(TIMEOUT)?;
        // The text of a file that becomes hidden must not linger in free pages.
        connection.execute_batch(
            "PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA synchronous = NORMAL;",
        )?;
        Ok(connection)
    }
}

impl WriteLock<'_> {
    /// Connects, after making a new index if there is none in today's format.
    pub(super) fn connect(&self) -> Result<Connection> {
        if let Some(connection) = self.database.connect()? {
            return Ok(connection);
        }
        self.discard()?;
        // It is made aside, so that no reader meets a file that is not yet in WAL mode.
        let draft = Database { path: self.database.path.with_extension("new") };
        remove(&draft.path)?;
        let tables = include_str!("schema.sql");
        draft.open(OpenFlags::default())?.execute_batch(&format!(
            "BEGIN; {tables} PRAGMA user_version = {FORMAT}; COMMIT; PRAGMA journal_mode = WAL;"
        ))?;
        fs::rename(&draft.path, &self.database.path)?;
        Ok(self.database.open(OpenFlags::default())?)
    }

    pub(super) fn discard(&self) -> Result<()> {
        remove(&self.database.path)
    }
}

fn remove(database: &Path) -> Result<()> {
    for suffix in ["", "-wal", "-shm", "-journal"] {
        let mut path = database.to_owned();
        path.as_mut_os_string().push(suffix);
        if let Err(cause) = fs::remove_file(&path)
            && cause.kind() != ErrorKind::NotFound
        {
            bail!("cannot remove {}: {cause}", path.display());
        }
    }
    Ok(())
}

/// Whether `error` says that the file is broken, so that only a new one will do.
pub(super) fn is_damage(error: &anyhow::Error) -> bool {
    let code = error.downcast_ref().and_then(rusqlite::Error::sqlite_error_code);
    matches!(code, Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
}
