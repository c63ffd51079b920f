//! Waiting for the store to change, on behalf of a stream or a held request.

use std::convert::Infallible;
use std::time::Duration;

use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures::{Stream, StreamExt};
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

use super::app::App;
use super::auth::Caller;
use super::error::ApiError;
use super::quota::StreamSlot;

/// Each open stream makes all look this much less often, which bounds the load on the store.
const PAUSE_PER_STREAM: Duration = Duration::from_micros(500);
/// How soon a stream notices that its token has been revoked.
const TOKEN_CHECK: Duration = Duration::from_secs(2);

/// One caller's watch on the store. It counts as one of their streams.
pub(super) struct Subscription {
    pub app: App,
    pub caller: Caller,
    changes: watch::Receiver<u64>,
    /// Those that this worker makes to the run which is followed.
    own_changes: Option<watch::Receiver<()>>,
    woken: Instant,
    token_checked: Instant,
    _slot: StreamSlot,
}

impl Subscription {
    pub(super) fn begin(app: &App, caller: &Caller) -> Result<Self, ApiError> {
        let _slot = app.quotas.stream(&caller.name, app.setting(|it| it.max_streams))?;
        let (changes, now) = (app.store().changes(), Instant::now());
        let (app, caller) = (app.clone(), caller.clone());
        Ok(Self { app, caller, changes, own_changes: None, woken: now, token_checked: now, _slot })
    }

    /// Has it wake at once when this worker writes to the tree of `root`.
    pub(super) fn following(self, root: &str) -> Self {
        Self { own_changes: Some(self.app.store().own_changes(root)), ..self }
    }

    /// Waits until the store may have changed. False: the server closes, or the token is revoked.
    pub(super) async fn next_change(&mut self) -> bool {
        let pause = PAUSE_PER_STREAM.mul_f64(self.app.load().streams as f64);
        let any = async {
            sleep_until(self.woken + pause).await;
            self.changes.changed().await.is_ok()
        };
        let own = async { self.own_changes.as_mut()?.changed().await.ok() };
        let changed = async {
            tokio::select! {
                changed = any => changed,
                Some(()) = own => true,
            }
        };
        let changed = self.app.closing.run_until_cancelled(changed).await == Some(true);
        self.woken = Instant::now();
        changed && self.token_holds().await
    }

    async fn token_holds(&mut self) -> bool {
        if self.token_checked.elapsed() < TOKEN_CHECK {
            return true;
        }
        // Dropping the future meanwhile must lose neither the check nor the change.
        self.changes.mark_changed();
        let holds = self.caller.is_still_valid(&self.app).await;
        self.changes.mark_unchanged();
        self.token_checked = Instant::now();
        holds
    }
}

/// The reply that sends `events`.
pub(super) fn respond(events: impl Stream<Item = Event> + Send + 'static) -> Response {
    let events = Sse::new(events.map(Ok::<_, Infallible>)).keep_alive(KeepAlive::default());
    // Without this, nginx holds events back until its buffer is full.
    ([("x-accel-buffering", "no")], events).into_response()
}
