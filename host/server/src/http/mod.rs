//! `paddock serve`: the HTTP API, and the worker that drives the runs that it queues.
//!
//! The two meet only in the store. A request queues a run or records an answer; whichever worker
//! claims the run next drives it until it ends or has to wait, and then forgets it.

mod app;
mod approvals;
mod auth;
mod drafts;
mod error;
mod extract;
mod guard;
mod handover;
mod health;
mod listen;
mod metrics;
mod monitoring;
mod openapi;
mod page;
mod paging;
mod promotions;
mod quota;
mod remembered;
mod router;
mod runs;
mod setup;
mod streams;
mod subscription;
mod traces;
mod webhook;
mod worker;
mod workspace;

use std::net::SocketAddr;

use anyhow::Result;
use paddock_harness::Harness;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use self::app::App;
use self::webhook::Webhook;

pub use self::setup::Adoption;

/// A server that has its port and has checked what it can, and does not answer yet.
pub struct Server {
    app: App,
    listener: TcpListener,
}

impl Server {
    /// Listens on `address`. Setting `draining` will make it stop.
    pub async fn bind(
        harness: Harness,
        address: &str,
        adoption: Adoption,
        draining: CancellationToken,
    ) -> Result<Self> {
        listen::raise_open_file_limit(&**harness.workspace().reporter());
        harness.workspace().config.serve.webhook.as_ref().map(Webhook::new).transpose()?;
        let listener = listen::bind(address).await?;
        Ok(Self { app: App::new(harness, adoption, draining)?, listener })
    }

    /// Where it listens.
    pub fn address(&self) -> Result<SocketAddr> {
        Ok(self.listener.local_addr()?)
    }

    /// Serves until it is told to drain, and then until no run is under way here.
    pub async fn run(self) -> Result<()> {
        let Self { app, listener } = self;
        let exporting = app.clone();
        let exporter = tokio::spawn(async move {
            if let Some(traces) = &exporting.traces {
                traces.export_until(&exporting.closing, &exporting.log).await;
            }
        });
        // A burst of connections must not hold up claims, so each has a task of its own.
        let http = tokio::spawn(listen::accept(listener, router::of(&app), app.clone()));
        let background = async {
            tokio::join!(
                app.setups.keep_up(&app.log),
                webhook::deliver(&app),
                app.drafts.share(app.store(), &app.log)
            )
        };
        tokio::select! {
            worked = tokio::spawn(worker::work(app.clone())) => worked?,
            _ = background => {}
        }
        app.closing.cancel();
        http.await?;
        Ok(exporter.await?)
    }
}
