//! The connection, for the length of one piece of work.

use rusqlite::CachedStatement;
use rusqlite::types::ValueRef;

use super::owner::Owners;
use crate::error::Result;
use crate::sql::{Dialect, Params, Tx};
use crate::value::{Row, Value};

/// There is one writer at a time, and a lease lasts as long as its process.
const DIALECT: Dialect = Dialect {
    lock: "",
    lock_or_skip: "",
    serialize: "SELECT 1",
    new_lease: "0",
    unexpired: "",
    revision: "SELECT total_changes() || ' ' || data_version FROM pragma_data_version",
};

pub(super) struct Connection<'a> {
    pub sqlite: &'a rusqlite::Connection,
    pub owners: &'a Owners,
}

impl Connection<'_> {
    /// It takes `self`, so that a transaction that failed has been rolled back when it returns.
    pub(super) fn transact<T>(self, work: impl FnOnce(&dyn Tx) -> Result<T>) -> Result<T> {
        self.execute("BEGIN IMMEDIATE", &[])?;
        let done = work(&self)?;
        self.execute("COMMIT", &[])?;
        Ok(done)
    }

    fn prepare(&self, sql: &str, params: Params<'_>) -> Result<CachedStatement<'_>> {
        let mut statement = self.sqlite.prepare_cached(sql)?;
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

impl Drop for Connection<'_> {
    fn drop(&mut self) {
        if !self.sqlite.is_autocommit() {
            let _ = self.sqlite.execute_batch("ROLLBACK");
        }
    }
}

impl Tx for Connection<'_> {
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
        // Text that is no longer UTF-8 is damage to its own row, which whoever reads that reports.
        ValueRef::Text(bytes) => str::from_utf8(bytes).map_or_else(
            |_| Value::Bytes(bytes.to_vec().into()),
            |text| Value::Text(text.to_owned().into()),
        ),
        ValueRef::Blob(bytes) => Value::Bytes(bytes.to_vec().into()),
    })
}
