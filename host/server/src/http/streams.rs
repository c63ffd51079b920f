//! Server-sent events. They are read from the store, so any worker can serve any stream.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::time::Duration;

use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures::{Stream, StreamExt, stream};
use paddock_agent::run::Record;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::app::App;
use super::auth::{Caller, Reader};
use super::error::ApiError;
use super::extract::Path;
use super::quota::StreamSlot;
use super::runs::{RunView, is_over};

/// How many events are read at once.
const BATCH: usize = 64;
/// Each open stream makes all look this much less often, which bounds the load on the store.
const PAUSE_PER_STREAM: Duration = Duration::from_micros(500);
/// How soon a stream notices that its token has been revoked.
const TOKEN_CHECK: Duration = Duration::from_secs(2);
const BETWEEN_NOTICES: Duration = Duration::from_millis(250);

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(follow_run)).routes(routes!(follow_changes))
}

/// One caller's watch on the store. It counts as one of their streams.
pub(super) struct Vigil {
    app: App,
    caller: Caller,
    changes: watch::Receiver<u64>,
    woken: Instant,
    token_checked: Instant,
    _slot: StreamSlot,
}

impl Vigil {
    pub(super) fn begin(app: &App, caller: &Caller) -> Result<Self, ApiError> {
        let _slot = app.quotas.stream(&caller.name, app.setting(|it| it.max_streams))?;
        let (changes, now) = (app.store().changes(), Instant::now());
        let (app, caller) = (app.clone(), caller.clone());
        Ok(Self { app, caller, changes, woken: now, token_checked: now, _slot })
    }

    /// Waits until the store may have changed. False: the server closes, or the token is revoked.
    pub(super) async fn next_change(&mut self) -> bool {
        let pause = PAUSE_PER_STREAM.mul_f64(self.app.load().streams as f64);
        let changed = async {
            sleep_until(self.woken + pause).await;
            self.changes.changed().await.is_ok()
        };
        let changed = self.app.closing.run_until_cancelled(changed).await == Some(true);
        self.woken = Instant::now();
        changed && self.token_holds().await
    }

    async fn token_holds(&mut self) -> bool {
        if self.token_checked.elapsed() < TOKEN_CHECK {
            return true;
        }
        self.token_checked = Instant::now();
        self.caller.is_still_valid(&self.app).await
    }
}

/// Follow a run's events
///
/// Each has its number as `id`, its kind as `event`, and the stored record as `data`. The stream
/// stays open while the run waits. Its last event is `end`, with the run as `data`; if it closes
/// without one, connect again with `Last-Event-ID`.
#[utoipa::path(
    get, path = "/v1/runs/{id}/events", tag = "runs",
    params(
        ("id" = String, Path),
        ("Last-Event-ID" = Option<u64>, Header, description = "Leave out the events up to this"),
    ),
    responses((status = OK, body = String, content_type = "text/event-stream", description = "The events")),
)]
async fn follow_run(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<String>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let events = app.summary_for(&caller, &id).await?.events;
    let seen = match headers.get("last-event-id").filter(|it| !it.is_empty()) {
        None => Some(0),
        Some(last) => last.to_str().ok().and_then(|it| it.parse().ok()).filter(|it| *it <= events),
    };
    let seen = seen.ok_or_else(|| {
        ApiError::invalid(format!("Last-Event-ID must be an id of this run's, at most {events}"))
    })?;
    let feed = Feed { vigil: Vigil::begin(&app, &caller)?, id, seen, ready: VecDeque::new() };
    Ok(respond(stream::unfold(Some(feed), async |feed| feed?.next().await)))
}

/// The events of one run, from where a client has got to.
struct Feed {
    vigil: Vigil,
    id: String,
    seen: u64,
    ready: VecDeque<Record>,
}

impl Feed {
    /// The next event, and the feed unless that was the last. A fault just closes the stream.
    async fn next(mut self) -> Option<(Event, Option<Self>)> {
        let (app, caller) = (self.vigil.app.clone(), self.vigil.caller.clone());
        let mut goes_on = true;
        loop {
            if let Some(record) = self.ready.pop_front() {
                self.seen += 1;
                return Some((event_of(self.seen, &record), Some(self)));
            }
            let summary = app.summary_for(&caller, &self.id).await.ok()?;
            if summary.events > self.seen {
                let news = app.store().records_after(&self.id, self.seen, BATCH).await;
                self.ready = news.ok().filter(|news| !news.is_empty())?.into();
                continue;
            }
            // A child that has stopped short may yet be taken up again by its root.
            let is_last = match &summary.parent {
                Some(root) if summary.status != "finished" => {
                    is_over(&app.summary_for(&caller, root).await.ok()?)
                        && app.summary_for(&caller, &self.id).await.ok()?.events == self.seen
                }
                _ => is_over(&summary),
            };
            if is_last {
                let run = app.run_at(&summary).await.ok()?;
                let end = Event::default().event("end").json_data(RunView::new(&summary, &run));
                return Some((end.ok()?, None));
            }
            if !goes_on {
                return None;
            }
            // A server that closes has one more look, for the run that it has just finished.
            goes_on = self.vigil.next_change().await;
            if !goes_on && !app.closing.is_cancelled() {
                return None;
            }
        }
    }
}

fn event_of(number: u64, record: &Record) -> Event {
    let data = json!(record);
    let kind = match &data["event"] {
        Value::Object(tagged) => tagged.keys().next().map(String::as_str),
        bare => bare.as_str(),
    };
    Event::default().id(number.to_string()).event(kind.unwrap_or("message")).data(data.to_string())
}

/// Learn when to read the lists again
///
/// Sends `change` at once, and then whenever a run or an ask may have changed: at most four times
/// a second.
#[utoipa::path(
    get, path = "/v1/changes", tag = "approvals",
    responses((status = OK, body = String, content_type = "text/event-stream", description = "The notices")),
)]
async fn follow_changes(
    State(app): State<App>,
    Reader(caller): Reader,
) -> Result<Response, ApiError> {
    let later = stream::unfold(Vigil::begin(&app, &caller)?, async |mut vigil| {
        sleep(BETWEEN_NOTICES).await;
        vigil.next_change().await.then_some(((), vigil))
    });
    let notices = stream::iter([()]).chain(later);
    Ok(respond(notices.map(|()| Event::default().event("change").data("{}"))))
}

fn respond(events: impl Stream<Item = Event> + Send + 'static) -> Response {
    let events = Sse::new(events.map(Ok::<_, Infallible>)).keep_alive(KeepAlive::default());
    // Without this, nginx holds events back until its buffer is full.
    ([("x-accel-buffering", "no")], events).into_response()
}
