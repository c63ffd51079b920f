//! The harness inside an axum app, with a tool of the app's own. See docs/embedding.md.
//!
//! Anyone who reaches this app may approve. A real one needs its own sign-in.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Json, Router};
use paddock_harness::{Answer, ApprovalView, Error, Harness, Report, RustTool, Task};
use serde::Deserialize;

#[derive(Deserialize, schemars::JsonSchema)]
struct Booking {
    /// How many people are coming.
    guests: u32,
}

#[derive(Deserialize)]
struct NewRun {
    task: String,
}

#[derive(Deserialize)]
struct Decision {
    approve: bool,
}

type Reply<T> = Result<Json<T>, (StatusCode, String)>;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let folder = std::env::args().nth(1).unwrap_or_else(|| "examples/notes".to_owned());
    let listener = tokio::net::TcpListener::bind("127.0.0.1:3000").await?;
    let app = app(&folder).await?;
    println!("Listening on http://{}", listener.local_addr()?);
    Ok(axum::serve(listener, app).await?)
}

pub(crate) async fn app(folder: &str) -> Result<Router, Error> {
    let seats = Arc::new(AtomicU32::new(0));
    let book = RustTool::new("book_table", "Books a table.", move |Booking { guests }| {
        let seats = Arc::clone(&seats);
        async move {
            let before = seats.fetch_add(guests, Ordering::Relaxed);
            Ok(format!("Booked for {guests}, beside {before} other guests."))
        }
    });
    let harness = Harness::builder().workspace(folder).tool(book.trusted()).open().await?;
    Ok(Router::new()
        .route("/runs", post(run))
        .route("/approvals", get(approvals))
        .route("/approvals/{id}", post(answer))
        .with_state(harness))
}

async fn run(State(harness): State<Harness>, Json(new): Json<NewRun>) -> Reply<Report> {
    harness.run(Task::new(new.task)).await.map(Json).map_err(refusal)
}

async fn approvals(State(harness): State<Harness>) -> Reply<Vec<ApprovalView>> {
    harness.approvals().await.map(Json).map_err(refusal)
}

/// Answers an ask, and goes on with its run.
async fn answer(
    State(harness): State<Harness>,
    Path(id): Path<String>,
    Json(Decision { approve }): Json<Decision>,
) -> Reply<Report> {
    let ask = harness.approval(&id).await.map_err(refusal)?;
    let answer = if approve { Answer::Approve } else { Answer::Deny(None) };
    harness.answer_as("a user of the app", &id, answer).await.map_err(refusal)?;
    harness.resume(&ask.run_id).await.map(Json).map_err(refusal)
}

fn refusal(error: Error) -> (StatusCode, String) {
    let status = match error {
        Error::Invalid(_) => StatusCode::BAD_REQUEST,
        Error::NotFound(_) => StatusCode::NOT_FOUND,
        Error::Unanswerable(_) => StatusCode::CONFLICT,
        _ => StatusCode::INTERNAL_SERVER_ERROR,
    };
    (status, error.to_string())
}
