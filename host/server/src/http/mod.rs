//! `paddock serve`: the HTTP API, and the worker that drives the runs that it queues.
//!
//! The two meet only in the store. A request queues a run or records an answer; whichever worker
//! claims the run next drives it until it ends or has to wait, and then forgets it.

mod agents;
mod app;
mod approvals;
mod auth;
mod error;
mod extract;
mod guard;
mod handover;
mod health;
mod listen;
mod metrics;
mod openapi;
mod page;
mod paging;
mod quota;
mod router;
mod runs;
mod setup;
mod streams;
pub(crate) mod tokens;
mod traces;
mod webhook;
mod worker;
mod workspace;

use std::net::SocketAddr;

use anyhow::Result;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use self::app::App;
pub(crate) use self::setup::Adoption;
use self::webhook::Webhook;
use crate::harness::Harness;

/// A server that has its port and has checked what it can, and does not answer yet.
pub(crate) struct Server {
    app: App,
    listener: TcpListener,
}

impl Server {
    /// Listens on `address`. Setting `draining` will make it stop.
    pub(crate) async fn bind(
        harness: Harness,
        address: &str,
        adoption: Adoption,
        draining: CancellationToken,
    ) -> Result<Self> {
        listen::raise_open_file_limit();
        harness.workspace().config.serve.webhook.as_ref().map(Webhook::new).transpose()?;
        let listener = listen::bind(address).await?;
        Ok(Self { app: App::new(harness, adoption, draining)?, listener })
    }

    pub(crate) fn address(&self) -> Result<SocketAddr> {
        Ok(self.listener.local_addr()?)
    }

    /// Serves until it is told to drain, and then until no run is under way here.
    pub(crate) async fn run(self) -> Result<()> {
        let Self { app, listener } = self;
        let exporting = app.clone();
        let exporter = tokio::spawn(async move {
            if let Some(traces) = &exporting.traces {
                traces.export_until(&exporting.closing).await;
            }
        });
        // A burst of connections must not hold up claims, so each has a task of its own.
        let http = tokio::spawn(listen::accept(listener, router::of(&app), app.clone()));
        let chores = async { tokio::join!(app.setups.keep_up(), webhook::deliver(&app)) };
        tokio::select! {
            worked = tokio::spawn(worker::work(app.clone())) => worked?,
            _ = chores => {}
        }
        app.closing.cancel();
        http.await?;
        Ok(exporter.await?)
    }
}
