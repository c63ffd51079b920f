//! `GET /v1/runs/{id}/stream`

use std::collections::{HashMap, VecDeque};

use axum::extract::State;
use axum::response::Response;
use axum::response::sse;
use futures::stream;
use paddock_agent::run::{Event, Phase, Run, Status};
use paddock_agent::workflow::Move;
use paddock_harness::Report;
use paddock_harness::view::stream::{Stream, StreamEvent};
use paddock_store::Draft;
use serde_json::json;
use tokio::sync::watch;

use crate::http::app::App;
use crate::http::auth::Caller;
use crate::http::error::ApiError;
use crate::http::extract::Path;
use crate::http::subscription::{Subscription, respond};

/// How many stored events are read at once.
const BATCH: usize = 256;

/// Stream a run's answer, with its calls, results and asks
///
/// Each server-sent event has a `StreamEvent` as `data`, and its `type` as `event`. The stream stays
/// open while the run waits. If it closes without `end`, connect again: it begins anew with `start`.
#[utoipa::path(
    get, path = "/v1/runs/{id}/stream", tag = "runs", params(("id" = String, Path)),
    responses((status = OK, body = Value, content_type = "text/event-stream", description = "The events")),
)]
pub(super) async fn stream_run(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<String>,
) -> Result<Response, ApiError> {
    if let Some(root) = app.summary_for(&caller, &id).await?.parent {
        return Err(ApiError::conflict(format!("run {id} is a part of run {root}; name that one")));
    }
    let feed = Feed {
        subscription: Subscription::begin(&app, &caller)?.following(&id),
        root: Run::fold(id, []),
        children: HashMap::new(),
        request: 0,
        stream: Stream::new(&app.harness().workspace().config),
        ready: VecDeque::new(),
        is_over: false,
    };
    Ok(respond(stream::unfold(feed, async |mut feed| {
        let data = json!(feed.next().await?);
        let event = sse::Event::default().event(data["type"].as_str()?).data(data.to_string());
        Some((event, feed))
    })))
}

/// One client's way through a tree of runs.
struct Feed {
    subscription: Subscription,
    root: Run,
    /// Each child as far as it has been read, by its id.
    children: HashMap<String, Run>,
    /// The number of the root's latest request, or 0 if that has failed.
    request: u64,
    stream: Stream,
    ready: VecDeque<StreamEvent>,
    /// Whether nothing follows what is ready.
    is_over: bool,
}

impl Feed {
    /// A fault just closes the stream.
    async fn next(&mut self) -> Option<StreamEvent> {
        let app = self.subscription.app.clone();
        while self.ready.is_empty() && !self.is_over {
            let mut local = app.drafts.watch(&self.root.id);
            if self.root.events > 0 {
                // A piece of a local draft needs no look at the store.
                if local.as_mut().is_some_and(|draft| self.take(&draft.borrow_and_update())) {
                    break;
                }
                tokio::select! {
                    Some(()) = changed(&mut local) => continue,
                    // A server that closes has one more look, for the run that it has just finished.
                    goes_on = self.subscription.next_change() => self.is_over = !goes_on,
                }
                if self.is_over && !app.closing.is_cancelled() {
                    return None;
                }
            }
            self.read_store(&app).await.ok()?;
        }
        self.ready.pop_front()
    }

    async fn read_store(&mut self, app: &App) -> Result<(), ApiError> {
        let summary = app.summary_for(&self.subscription.caller, &self.root.id).await?;
        while self.root.events < summary.events {
            let records = app.store().records_after(&self.root.id, self.root.events, BATCH).await?;
            if records.is_empty() {
                return Err(ApiError::not_found("the run has been pruned"));
            }
            for record in records {
                // What a child has done comes before what its root makes of that.
                if matches!(record.event, Event::Moved(Move::Spent { .. }) | Event::Stopped(_)) {
                    self.read_children(app).await?;
                }
                self.root.apply(&record);
                match record.event {
                    Event::Requested { .. } => self.request = self.root.events,
                    Event::Faltered { .. } | Event::Resumed => self.request = 0,
                    _ => {}
                }
                self.ready.extend(self.stream.observe(&self.root, &record.event));
            }
        }
        self.read_children(app).await?;
        if summary.status.is_over() && summary.events == self.root.events {
            let report = Report::of(&app.run_at(&summary).await?).with_status(summary.status);
            self.ready.push_back(StreamEvent::End { run: report.into() });
            self.is_over = true;
        } else if self.is_thinking() && app.drafts.watch(&self.root.id).is_none() {
            match app.store().draft(&self.root.id).await? {
                None => app.store().want_drafts(&self.root.id).await?,
                Some(draft) => drop(self.take(&draft)),
            }
        }
        Ok(())
    }

    async fn read_children(&mut self, app: &App) -> Result<(), ApiError> {
        for child in &self.root.family.children {
            let run =
                self.children.entry(child.id.clone()).or_insert_with(|| Run::fold(&child.id, []));
            while run.status() != Status::Finished {
                let records = app.store().records_after(&run.id, run.events, BATCH).await?;
                for record in &records {
                    run.apply(record);
                    self.ready.extend(self.stream.observe(run, &record.event));
                }
                if records.len() < BATCH {
                    break;
                }
            }
        }
        Ok(())
    }

    fn is_thinking(&self) -> bool {
        self.request > 0 && self.root.phase() == Phase::Thinking
    }

    /// Gives what is new in `draft`, if that is of the reply which is awaited. Says whether anything was.
    fn take(&mut self, draft: &Draft) -> bool {
        if draft.request == self.request && self.is_thinking() {
            self.ready.extend(self.stream.catch_up(&draft.text));
        }
        !self.ready.is_empty()
    }
}

async fn changed(draft: &mut Option<watch::Receiver<Draft>>) -> Option<()> {
    draft.as_mut()?.changed().await.ok()
}
