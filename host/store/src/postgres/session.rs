//! The settings that each connection keeps, and the poolers that would lose them.

use std::time::Duration;

use deadpool_postgres::{Hook, HookError};
use tokio_postgres::{Client, Config, Error, SimpleQueryMessage};
use tokio_postgres_rustls::MakeRustlsConnect;

/// Completes "this is …".
pub(super) const POOLER: &str = "a pooler in transaction mode, which loses the session settings that leases \
                                 rely on; use the database's direct URL, or the pooler's session mode";
/// How often two connections must each find their own server process again.
const ROUNDS: usize = 3;

/// Makes the settings on each new connection. A pooler would not pass them on at its start.
pub(super) fn settings(lease: Duration) -> Hook {
    let lease = lease.as_millis();
    let settings = [
        &format!("paddock.lease={lease}"),
        // A worker that freezes within a transaction must not keep its locks.
        &format!("idle_in_transaction_session_timeout={lease}"),
        // An effect follows its record, so a crash must not lose the record.
        "synchronous_commit=on",
        // Every query has an index, and a plan made while a table was small is kept as it grows.
        "enable_seqscan=off",
        "jit=off",
    ];
    let script = settings.map(|setting| format!("SET {setting};")).concat();
    Hook::async_fn(move |client, _| {
        let script = script.clone();
        Box::pin(async move { client.batch_execute(&script).await.map_err(HookError::Backend) })
    })
}

/// Whether a connection has a server process to itself. It sets nothing, since behind a pooler
/// that would reach other clients.
pub(super) async fn is_kept(config: &Config, tls: &MakeRustlsConnect) -> Result<bool, Error> {
    let connect = async || {
        let (client, connection) = config.connect(tls.clone()).await?;
        tokio::spawn(connection);
        Ok(client)
    };
    let (one, other) = tokio::try_join!(connect(), connect())?;
    let first = (process(&one).await?, process(&other).await?);
    for _ in 1..ROUNDS {
        // In the other order, or a pooler that takes turns would give the same answers.
        let (second, one) = (process(&other).await?, process(&one).await?);
        if (one, second) != first {
            return Ok(false);
        }
    }
    Ok(first.0 != first.1)
}

async fn process(client: &Client) -> Result<Option<String>, Error> {
    let messages = client.simple_query("SELECT pg_backend_pid()").await?;
    Ok(messages.iter().find_map(|message| match message {
        SimpleQueryMessage::Row(row) => Some(row.try_get(0).ok()??.to_owned()),
        _ => None,
    }))
}
