//! Claims runs from the store and drives each until it stops.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures::future::join_all;
use paddock_agent::StoreError;
use paddock_agent::run::Event;
use paddock_harness::harness::RunHooks;
use paddock_harness::text::counted;
use paddock_harness::{Error, Harness};
use paddock_store::{Claim, Draft};
use tokio::task::{JoinError, JoinSet};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::app::App;
use super::handover::Handover;
use super::setup::Setup;

/// The most runs that are claimed at once.
const MAX_BATCH: usize = 128;

struct Worker {
    app: App,
    runs: JoinSet<()>,
    /// Stops every run at its next safe point. The store queues them again.
    recall: CancellationToken,
    /// The plugins and policy that runs are claimed under.
    fingerprint: Option<String>,
    /// Tells those runs that the fingerprint has changed.
    outdated: CancellationToken,
    /// How many runs to ask for next. On a busy store each claim waits behind all other work, so
    /// one at a time would fall behind. It doubles for as long as runs are found.
    batch: usize,
}

/// Works until the app drains, and then until its runs have stopped.
pub(super) async fn work(app: App) {
    let mut changes = app.store().changes();
    let (runs, recall, outdated) = Default::default();
    let mut worker =
        Worker { app: app.clone(), runs, recall, fingerprint: None, outdated, batch: 1 };
    while !app.draining.is_cancelled() {
        // A claim that is dropped half made comes back by itself.
        if app.draining.run_until_cancelled(worker.claim()).await == Some(true) {
            continue;
        }
        tokio::select! {
            Ok(()) = changes.changed() => {}
            Some(ended) = worker.runs.join_next() => worker.note(ended),
            () = app.draining.cancelled() => {}
        }
    }
    worker.drain().await;
}

impl Worker {
    /// Sets runs going, if there is room. True if more may be ready.
    async fn claim(&mut self) -> bool {
        while let Some(ended) = self.runs.try_join_next() {
            self.note(ended);
        }
        let setup = self.app.setups.current().await;
        self.follow(setup.as_ref().map(|it| it.fingerprint.as_str()));
        let Some(Setup { harness, fingerprint }) = setup else { return false };
        let room = harness.workspace().config.serve.max_runs.saturating_sub(self.runs.len());
        if room == 0 || !self.app.has_model(&harness) {
            return false;
        }
        let (store, mut found) = (self.app.store().clone(), 0);
        for claimed in join_all((0..self.batch.min(room)).map(|_| store.claim(&fingerprint))).await
        {
            match claimed {
                Ok(Some(claim)) => {
                    self.start(harness.clone(), claim);
                    found += 1;
                }
                Err(damage @ StoreError::Damaged { .. }) => {
                    self.app.log.warn_once(format!("a run is set aside: {damage}"));
                    found += 1;
                }
                Err(error) => self.app.log.warn_once(error),
                Ok(None) => {}
            }
        }
        self.batch = (found * 2).clamp(1, MAX_BATCH);
        found > 0
    }

    fn start(&mut self, harness: Harness, claim: Claim) {
        self.app.running.fetch_add(1, Ordering::Relaxed);
        let handover = Arc::new(Handover::new(self.outdated.clone(), claim.cancel.clone()));
        self.runs.spawn(supervise(
            self.app.clone(),
            harness,
            claim.into(),
            handover,
            self.recall.clone(),
        ));
    }

    /// Hands over the runs under way if the plugins or the policy have changed, or no longer load.
    fn follow(&mut self, fingerprint: Option<&str>) {
        if self.fingerprint.as_deref() != fingerprint {
            std::mem::take(&mut self.outdated).cancel();
            self.fingerprint = fingerprint.map(str::to_owned);
        }
    }

    fn note(&self, ended: Result<(), JoinError>) {
        self.app.running.fetch_sub(1, Ordering::Relaxed);
        ended.unwrap_or_else(|cause| self.app.log.warn_once(format!("a run broke off: {cause}")));
    }

    async fn drain(mut self) {
        let grace = Duration::from_secs(self.app.setting(|it| it.drain_seconds));
        if timeout(grace, self.finish()).await.is_err() {
            let runs = counted(self.runs.len(), "run");
            self.app.log.note(&format!("Leaving {runs} for another worker or the next start."));
            self.recall.cancel();
            self.finish().await;
        }
    }

    async fn finish(&mut self) {
        while let Some(ended) = self.runs.join_next().await {
            self.note(ended);
        }
    }
}

/// The run is told to stop and never dropped, so that a side effect gets its reply.
async fn supervise(
    app: App,
    harness: Harness,
    claim: Box<Claim>,
    handover: Arc<Handover>,
    recall: CancellationToken,
) {
    let (id, cancel) = (claim.run.id.clone(), claim.cancel.clone());
    let mut driving = Box::pin(drive(&app, harness, claim, Arc::clone(&handover)));
    let recalled = async {
        recall.cancelled().await;
        cancel.cancel();
    };
    let driven = tokio::select! {
        driven = &mut driving => driven,
        _ = async { tokio::join!(recalled, handover.watch()) } => driving.await,
    };
    if let Err(error) = driven {
        tracing::warn!(run_id = id, %error, "run let go");
        app.log.warn_once(format!("a run was left for the next worker: {error}"));
    }
}

async fn drive(
    app: &App,
    harness: Harness,
    claim: Box<Claim>,
    handover: Arc<Handover>,
) -> Result<(), Error> {
    let draft = app.drafts.list(&claim.run.id);
    let (app, asked, writing) = (app.clone(), draft.writer.clone(), draft.writer.clone());
    let hooks = RunHooks {
        listener: Arc::new(move |piece| writing.send_modify(|draft| draft.text.push_str(piece))),
        observer: Arc::new(move |run, event| {
            if matches!(event, Event::Requested { .. }) && run.start.parent.is_none() {
                asked.send_replace(Draft { request: run.events, text: String::new() });
            }
            handover.observe(run, event);
            app.observe(run, event);
        }),
        cancel: claim.cancel.clone(),
        ..harness.hooks()
    };
    harness.drive_claim(claim, hooks).await
}
