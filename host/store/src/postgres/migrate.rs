//! Creates the tables, or brings them up to this version's format.

use paddock_agent::StoreError;

use super::connection::Connection;
use crate::error::Result;
use crate::format::{MIGRATIONS, newer_format};
use crate::sql::Tx;
use crate::value::Row;

/// Of processes that start at once, one does the work and the others wait for it.
pub(super) fn migrate(connection: &Connection, name: &str) -> Result<()> {
    let tx: &dyn Tx = connection;
    if format(tx, name)? == MIGRATIONS.len() {
        return Ok(());
    }
    connection.transact(|| {
        tx.serialize()?;
        let found = format(tx, name)?;
        if found == 0 {
            check_server(tx, name)?;
            connection.script("CREATE TABLE paddock_format AS SELECT 0 AS format")?;
            connection.script(include_str!("leases.sql"))?;
        }
        MIGRATIONS[found..].iter().try_for_each(|it| connection.script(it.postgres))?;
        connection.script(&format!("UPDATE paddock_format SET format = {}", MIGRATIONS.len()))
    })
}

/// The stored format, which is 0 if there are no tables yet. A newer one is an error.
fn format(tx: &dyn Tx, name: &str) -> Result<usize> {
    let sql = "SELECT count(*) FROM pg_tables
               WHERE tablename = 'paddock_format' AND schemaname = current_schema()";
    let found = match tx.count(sql, &[])? {
        0 => 0,
        _ => tx.count("SELECT format FROM paddock_format", &[])?,
    };
    if found > MIGRATIONS.len() { Err(newer_format(&name, found).into()) } else { Ok(found) }
}

fn check_server(tx: &dyn Tx, name: &str) -> Result<()> {
    let sql = "SELECT current_setting('server_encoding') = 'UTF8'
               AND current_setting('server_version_num')::int >= 130000";
    if tx.find(sql, &[], Row::take)? == Some(true) {
        return Ok(());
    }
    Err(StoreError::Backend(format!(
        "the store {name} must be on PostgreSQL 13 or later, in a database that was created with \
         ENCODING 'UTF8'"
    ))
    .into())
}
