//! The store on a PostgreSQL server, which workers on many machines can share.

mod address;
mod connection;
mod migrate;
mod session;

use std::error::Error;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use deadpool_postgres::{HookError, Manager, Pool, PoolError};
use paddock_agent::StoreError;
use tokio::time::{Instant, sleep, timeout_at};
use tokio_postgres::error::SqlState;

use self::address::Address;
use self::connection::Connection;
use crate::error::{Fault, Result};
use crate::sql::{Mode, Work};

/// How long a piece of work may take, with all its attempts. It outlasts a server's restart.
const TIMEOUT: Duration = Duration::from_secs(60);
const PAUSES: (Duration, Duration) = (Duration::from_millis(25), Duration::from_millis(500));

#[derive(Clone)]
pub(crate) struct Postgres {
    pool: Pool,
    /// What messages call it. It has no password in it.
    name: Arc<str>,
    pub lease: Duration,
}

impl Postgres {
    pub(crate) fn check(url: &str) -> Result<(), String> {
        Address::parse(url).map(drop)
    }

    pub(crate) async fn connect(url: &str, root: &Path) -> Result<Self, StoreError> {
        let address = Address::parse(url).map_err(StoreError::Backend)?;
        let tls = address.tls(root).map_err(StoreError::Backend)?;
        let Address { config, name, lease, connections, .. } = address;
        let pool = Pool::builder(Manager::new(config.clone(), tls.clone()));
        let pool = pool.post_create(session::settings(lease)).max_size(connections).build();
        let pool = pool.map_err(|cause| StoreError::Backend(cause.to_string()))?;
        let postgres = Self { pool, name: name.into(), lease };

        // A wrong address is the likelier fault here, so there is one attempt.
        let name = Arc::clone(&postgres.name);
        let is_kept = tokio::time::timeout(TIMEOUT, session::is_kept(&config, &tls)).await;
        if !is_kept
            .map_err(|_| postgres.silent(TIMEOUT))?
            .map_err(|it| postgres.explain(it.into()))?
        {
            return Err(StoreError::Backend(format!("the store {name} is {}", session::POOLER)));
        }
        let migrate = Arc::new(move |connection: &Connection| migrate::migrate(connection, &name));
        let migrated = tokio::time::timeout(TIMEOUT, postgres.attempt(migrate)).await;
        migrated.map_err(|_| postgres.silent(TIMEOUT))?.map_err(|it| postgres.explain(it))?;
        Ok(postgres)
    }

    /// Does `work`, and tries again after a transient fault.
    pub(crate) async fn run<T: Send + 'static>(
        &self,
        mode: Mode,
        work: impl Work<T>,
    ) -> Result<T, StoreError> {
        self.run_within(TIMEOUT, mode, work).await
    }

    pub(crate) async fn run_within<T: Send + 'static>(
        &self,
        timeout: Duration,
        mode: Mode,
        work: impl Work<T>,
    ) -> Result<T, StoreError> {
        let work = move |connection: &Connection| match mode.writes() {
            true => connection.transact(|| work(connection)),
            false => work(connection),
        };
        self.retry(timeout, work).await
    }

    /// It is a task of its own, so that no lock or connection waits for its caller to be polled.
    async fn retry<T: Send + 'static>(
        &self,
        timeout: Duration,
        work: impl Fn(&Connection) -> Result<T> + Send + Sync + 'static,
    ) -> Result<T, StoreError> {
        let (this, work) = (self.clone(), Arc::new(work));
        let attempts = tokio::spawn(async move {
            let (mut pause, longest) = PAUSES;
            let deadline = Instant::now() + timeout;
            loop {
                let attempt = timeout_at(deadline, this.attempt(Arc::clone(&work))).await;
                match attempt.map_err(|_| this.silent(timeout))? {
                    Err(fault) if is_transient(&fault) && Instant::now() + pause * 2 < deadline => {
                        tracing::debug!(%fault, "trying the store again");
                        sleep(pause).await;
                        pause = longest.min(pause * 2);
                    }
                    done => return done.map_err(|fault| this.explain(fault)),
                }
            }
        });
        attempts.await.map_err(|cause| self.cut_short(&cause))?
    }

    async fn attempt<T: Send + 'static>(
        &self,
        work: Arc<impl Fn(&Connection) -> Result<T> + Send + Sync + 'static>,
    ) -> Result<T> {
        let client = self.pool.get().await.map_err(|error| match error {
            PoolError::Backend(error) | PoolError::PostCreateHook(HookError::Backend(error)) => {
                Fault::Postgres(error)
            }
            other => self.cut_short(&other).into(),
        })?;
        let done = tokio::task::spawn_blocking(move || work(&Connection::new(client))).await;
        done.map_err(|cause| self.cut_short(&cause))?
    }

    pub(crate) fn explain(&self, fault: Fault) -> StoreError {
        let name = &self.name;
        let error = match fault {
            Fault::Refused(error) => return error,
            Fault::Postgres(error) => error,
            damage => {
                return StoreError::Backend(format!(
                    "the store {name} is damaged ({damage}); restore it from a backup"
                ));
            }
        };
        let cure = match error.code().map(SqlState::code) {
            Some("28000" | "28P01") => "check the user, and the password in PGPASSWORD or the URL",
            Some("3D000") => "create that database first",
            Some("42501") => "make the user the owner of the database",
            Some("53300") => "lower `connections` in the URL, or raise the server's limit",
            Some(_) => "see the server's log",
            None => {
                "check that the server is up, and the URL's host, `sslmode` and `sslrootcert`, \
                     and PGPASSWORD"
            }
        };
        // A server's further details may quote what was stored.
        let cause = match (error.as_db_error(), error.source()) {
            (Some(refusal), _) => refusal.message().to_owned(),
            (None, Some(source)) => format!("{error}: {source}"),
            (None, None) => error.to_string(),
        };
        StoreError::Backend(format!("cannot use the store {name}: {cause}; {cure}"))
    }

    fn silent(&self, timeout: Duration) -> StoreError {
        let (name, seconds) = (&self.name, timeout.as_secs());
        StoreError::Backend(format!(
            "the store {name} did not answer within {seconds} seconds; check the server and its load"
        ))
    }

    fn cut_short(&self, cause: &dyn Error) -> StoreError {
        StoreError::Backend(format!("work on the store {} was cut short: {cause}", self.name))
    }
}

/// Whether the connection broke, the server is restarting or full, or transactions collided.
fn is_transient(fault: &Fault) -> bool {
    let Fault::Postgres(error) = fault else { return false };
    match error.code().map(SqlState::code) {
        Some(code) => ["08", "25P03", "40", "53300", "57P0"].iter().any(|it| code.starts_with(it)),
        None => error.is_closed() || error.source().is_some_and(|it| it.is::<std::io::Error>()),
    }
}
