//! Server-sent events. They are read from the store, so any worker can serve any stream.

use std::collections::VecDeque;
use std::time::Duration;

use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::Response;
use axum::response::sse::Event;
use futures::{StreamExt, stream};
use paddock_agent::StoreError;
use paddock_agent::run::Record;
use paddock_store::RunStatus;
use serde_json::{Value, json};
use tokio::time::sleep;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::app::App;
use super::auth::{Caller, Reader};
use super::error::ApiError;
use super::extract::Path;
use super::runs::RunView;
use super::subscription::{Subscription, respond};

/// How many events are read at once.
const BATCH: usize = 64;
const BETWEEN_NOTICES: Duration = Duration::from_millis(250);

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(follow_run)).routes(routes!(follow_changes))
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
    responses((status = OK, body = Value, content_type = "text/event-stream", description = "The events")),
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
    let feed = Feed {
        subscription: Subscription::begin(&app, &caller)?,
        id,
        seen,
        ready: VecDeque::new(),
    };
    Ok(respond(stream::unfold(Some(feed), async |feed| feed?.next().await)))
}

/// The events of one run, from where a client has got to.
struct Feed {
    subscription: Subscription,
    id: String,
    seen: u64,
    ready: VecDeque<Record>,
}

impl Feed {
    /// The next event, and the feed unless that was the last. A fault just closes the stream.
    async fn next(mut self) -> Option<(Event, Option<Self>)> {
        let (app, caller) = (self.subscription.app.clone(), self.subscription.caller.clone());
        let mut goes_on = true;
        loop {
            if let Some(record) = self.ready.pop_front() {
                self.seen += 1;
                return Some((event_of(self.seen, &record), Some(self)));
            }
            let summary = app.summary_for(&caller, &self.id).await.ok()?;
            if summary.events > self.seen {
                let news = app.store().records_after(&self.id, self.seen, BATCH).await;
                match news {
                    // What cannot be read is skipped, so that the stream still comes to its end.
                    Err(StoreError::Damaged { .. }) => self.seen = summary.events,
                    news => self.ready = news.ok().filter(|news| !news.is_empty())?.into(),
                }
                continue;
            }
            // A child that has stopped short may yet be taken up again by its root.
            let is_last = match &summary.parent {
                Some(root) if summary.status != RunStatus::Finished => {
                    app.summary_for(&caller, root).await.ok()?.status.is_over()
                        && app.summary_for(&caller, &self.id).await.ok()?.events == self.seen
                }
                _ => summary.status.is_over(),
            };
            if is_last {
                let run = app.run_at(&summary).await.ok()?;
                let end =
                    Event::default().event("end").json_data(RunView::new(&app, &summary, &run));
                return Some((end.ok()?, None));
            }
            if !goes_on {
                return None;
            }
            // A server that closes has one more look, for the run that it has just finished.
            goes_on = self.subscription.next_change().await;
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
    responses((status = OK, body = Value, content_type = "text/event-stream", description = "The notices")),
)]
async fn follow_changes(
    State(app): State<App>,
    Reader(caller): Reader,
) -> Result<Response, ApiError> {
    let later = stream::unfold(Subscription::begin(&app, &caller)?, async |mut subscription| {
        sleep(BETWEEN_NOTICES).await;
        subscription.next_change().await.then_some(((), subscription))
    });
    let notices = stream::iter([()]).chain(later);
    Ok(respond(notices.map(|()| Event::default().event("change").data("{}"))))
}
