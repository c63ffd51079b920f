//! One connection, used from a thread that may block.

use std::cell::Cell;
use std::error::Error;

use bytes::BytesMut;
use deadpool_postgres::Client;
use futures::executor::block_on;
use tokio_postgres::Statement;
use tokio_postgres::types::{FromSql, IsNull, ToSql, Type, to_sql_checked};

use crate::error::Result;
use crate::sql::{Dialect, Params, Tx};
use crate::value::{Row, Value};

/// `new_lease` and `unexpired` are defined in `leases.sql`. The lock's number is "paddock" in ASCII.
const DIALECT: Dialect = Dialect {
    lock: "FOR UPDATE",
    lock_or_skip: "FOR UPDATE SKIP LOCKED",
    serialize: "SELECT 1 FROM pg_advisory_xact_lock(31632281201238891)",
    new_lease: "new_lease()",
    unexpired: "unexpired",
    revision: "SELECT pg_current_snapshot()::text",
};

/// PostgreSQL's text cannot hold U+0000, so this begins a pair that stands for that, or for itself.
/// JSON has neither character, and so is stored as it is.
const ESCAPE: char = '\u{1}';

pub(super) struct Connection {
    client: Client,
    in_transaction: Cell<bool>,
}

impl Connection {
    pub(super) fn new(client: Client) -> Self {
        Self { client, in_transaction: Cell::new(false) }
    }

    pub(super) fn transact<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.in_transaction.set(true);
        self.script("BEGIN ISOLATION LEVEL READ COMMITTED")?;
        let done = work()?;
        self.script("COMMIT")?;
        self.in_transaction.set(false);
        Ok(done)
    }

    /// Runs statements that have no parameters.
    pub(super) fn script(&self, sql: &str) -> Result<()> {
        Ok(block_on(self.client.batch_execute(sql))?)
    }

    fn prepare(&self, sql: &str) -> Result<Statement> {
        Ok(block_on(self.client.prepare_cached(&sql.replace('?', "$")))?)
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        // This fails only on a broken connection, which the pool does not hand out again.
        if self.in_transaction.get() {
            let _ = self.script("ROLLBACK");
        }
    }
}

impl Tx for Connection {
    fn rows(&self, sql: &str, params: Params<'_>) -> Result<Vec<Row>> {
        let values: Vec<_> = params.iter().map(|param| param.value()).collect();
        let values: Vec<_> = values.iter().map(|value| value as &(dyn ToSql + Sync)).collect();
        let rows = block_on(self.client.query(&self.prepare(sql)?, &values))?;
        let read =
            |row: tokio_postgres::Row| (0..row.len()).map(|at| Ok(row.try_get(at)?)).collect();
        rows.into_iter().map(read).collect()
    }

    fn execute(&self, sql: &str, params: Params<'_>) -> Result<u64> {
        let values = params.iter().map(|param| param.value());
        Ok(block_on(self.client.execute_raw(&self.prepare(sql)?, values))?)
    }

    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn has_died(&self, _: &str) -> bool {
        false
    }
}

type Converted<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

impl ToSql for Value<'_> {
    fn to_sql(&self, kind: &Type, out: &mut BytesMut) -> Converted<IsNull> {
        match self {
            Self::Null => Ok(IsNull::Yes),
            Self::Integer(number) => number.to_sql_checked(kind, out),
            Self::Real(number) => number.to_sql_checked(kind, out),
            Self::Text(text) if text.contains(['\0', ESCAPE]) => {
                text.replace(ESCAPE, "\u{1}1").replace('\0', "\u{1}0").to_sql_checked(kind, out)
            }
            Self::Text(text) => text.to_sql_checked(kind, out),
            Self::Bytes(bytes) => bytes.to_sql_checked(kind, out),
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

impl FromSql<'_> for Value<'static> {
    fn from_sql(kind: &Type, raw: &[u8]) -> Converted<Self> {
        Ok(match *kind {
            Type::BOOL => Self::Integer(bool::from_sql(kind, raw)?.into()),
            Type::INT4 => Self::Integer(i32::from_sql(kind, raw)?.into()),
            Type::INT8 => Self::Integer(i64::from_sql(kind, raw)?),
            Type::FLOAT8 => Self::Real(f64::from_sql(kind, raw)?),
            Type::BYTEA => Self::Bytes(raw.to_vec().into()),
            _ => {
                let text = <&str>::from_sql(kind, raw)?;
                Self::Text(text.replace("\u{1}0", "\0").replace("\u{1}1", "\u{1}").into())
            }
        })
    }

    fn from_sql_null(_: &Type) -> Converted<Self> {
        Ok(Self::Null)
    }

    fn accepts(kind: &Type) -> bool {
        [Type::BOOL, Type::INT4, Type::INT8, Type::FLOAT8, Type::BYTEA, Type::TEXT].contains(kind)
    }
}
