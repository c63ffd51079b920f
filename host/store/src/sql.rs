//! What the queries need of a back end. They are written once, in the SQL that both understand.

use paddock_agent::Durability;

use crate::error::Result;
use crate::value::{Param, Row};

pub(crate) type Params<'a> = &'a [&'a dyn Param];

/// The pieces of SQL in which the back ends differ.
pub(crate) struct Dialect {
    /// Keeps the selected rows from other writers until the transaction ends.
    pub lock: &'static str,
    /// The same, and passes over rows that another transaction has.
    pub lock_or_skip: &'static str,
    /// A statement that waits until every transaction that ran it earlier has ended.
    pub serialize: &'static str,
    /// The value of a lease that begins now.
    pub new_lease: &'static str,
    /// Applied to a lease, a function that is null once the lease has run out.
    pub unexpired: &'static str,
    /// A statement whose text changes whenever anyone has written.
    pub revision: &'static str,
}

/// A piece of work for either back end.
pub(crate) trait Work<T>: Fn(&dyn Tx) -> Result<T> + Send + Sync + 'static {}

impl<T, F: Fn(&dyn Tx) -> Result<T> + Send + Sync + 'static> Work<T> for F {}

/// What a piece of work does, which decides its transaction and, on SQLite, its thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    /// Reads a few rows, outside a transaction.
    Read,
    /// Goes through many rows or pages, outside a transaction.
    Bulk,
    /// Writes a few rows in a transaction.
    Write(Durability),
    /// Writes many rows or bytes in a transaction.
    BulkWrite,
}

impl Mode {
    pub(crate) fn writes(self) -> bool {
        matches!(self, Self::Write(_) | Self::BulkWrite)
    }
}

/// A connection, for the length of one piece of work.
pub(crate) trait Tx {
    fn rows(&self, sql: &str, params: Params<'_>) -> Result<Vec<Row>>;

    /// Returns how many rows it changed.
    fn execute(&self, sql: &str, params: Params<'_>) -> Result<u64>;

    fn dialect(&self) -> &'static Dialect;

    /// Whether the back end knows, without a lease, that this process has ended.
    fn has_died(&self, process: &str) -> bool;
}

impl dyn Tx + '_ {
    pub(crate) fn select<T>(
        &self,
        sql: &str,
        params: Params<'_>,
        mut read: impl FnMut(&mut Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.rows(sql, params)?.iter_mut().map(&mut read).collect()
    }

    /// For a statement that selects at most one row.
    pub(crate) fn find<T>(
        &self,
        sql: &str,
        params: Params<'_>,
        read: impl FnOnce(&mut Row) -> Result<T>,
    ) -> Result<Option<T>> {
        self.rows(sql, params)?.first_mut().map(read).transpose()
    }

    /// For a statement that selects one `count(*)`.
    pub(crate) fn count(&self, sql: &str, params: Params<'_>) -> Result<usize> {
        Ok(self.find(sql, params, Row::take)?.unwrap_or_default())
    }

    /// Makes this transaction the only one of those that call this.
    pub(crate) fn serialize(&self) -> Result<()> {
        self.rows(self.dialect().serialize, &[]).map(drop)
    }
}

/// A `WHERE` clause that names only the conditions in use, so that each choice gets its own plan.
#[derive(Default)]
pub(crate) struct Conditions<'a> {
    clauses: Vec<String>,
    params: Vec<&'a dyn Param>,
}

impl<'a> Conditions<'a> {
    /// Adds `test`, such as `status = ?`, if there is a value for it.
    pub(crate) fn and(mut self, test: &str, value: Option<&'a impl Param>) -> Self {
        if let Some(value) = value {
            self.params.push(value);
            self.clauses
                .push(format!("AND {}", test.replace('?', &format!("?{}", self.params.len()))));
        }
        self
    }

    /// Runs `head`, which ends within a `WHERE`, with these conditions.
    pub(crate) fn select<T>(
        mut self,
        tx: &dyn Tx,
        head: &str,
        order: &str,
        limit: &'a usize,
        read: impl FnMut(&mut Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.params.push(limit);
        let (clauses, last) = (self.clauses.join(" "), self.params.len());
        tx.select(&format!("{head} {clauses} ORDER BY {order} LIMIT ?{last}"), &self.params, read)
    }
}
