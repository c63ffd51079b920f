//! What a run did, step by step.

use axum::Json;
use axum::extract::State;
use paddock_agent::Store;
use paddock_harness::view::timeline;
use serde_json::{Value, json};

use crate::http::app::App;
use crate::http::auth::Caller;
use crate::http::error::ApiError;
use crate::http::extract::Path;

/// Show a run's steps, calls, asks and children
#[utoipa::path(
    get, path = "/v1/runs/{id}/timeline", tag = "runs", params(("id" = String, Path)),
    responses((status = OK, body = Object, description = "What `paddock runs show --json` prints")),
)]
pub(super) async fn show_timeline(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<String>,
) -> Result<Json<Value>, ApiError> {
    let summary = app.summary_for(&caller, &id).await?;
    let mut timeline = timeline::to_json(&app.run_at(&summary).await?);
    timeline["status"] = summary.status.name().into();
    let harness = app.harness();
    let servers = harness.workspace().config.plugins.iter().filter(|(_, it)| it.mcp.is_some());
    if let names @ [_, ..] = &servers.map(|(name, _)| name).collect::<Vec<_>>()[..] {
        timeline["mcp_servers"] = json!(names);
    }
    if let Some(root) = &summary.parent {
        let root = app.summary_for(&caller, root).await?;
        timeline["title"] = timeline::title_of(&id, &app.run_at(&root).await?).into();
        timeline["parent_task"] = root.task.into();
    }
    Ok(Json(timeline))
}

/// Show the exact request of a step
#[utoipa::path(
    get, path = "/v1/runs/{id}/steps/{step}", tag = "runs",
    params(("id" = String, Path), ("step" = usize, Path, description = "Counted from 1")),
    responses((status = OK, body = Object, description = "The body that the model got, as `request`")),
)]
pub(super) async fn show_request(
    State(app): State<App>,
    caller: Caller,
    Path((id, step)): Path<(String, usize)>,
) -> Result<Json<Value>, ApiError> {
    app.summary_for(&caller, &id).await?;
    let request = timeline::request_of(&app.store().records(&id).await?, step);
    let request = request.ok_or_else(|| {
        ApiError::not_found(format!("run {id} has no step {step}; its timeline lists them"))
    })?;
    Ok(Json(json!({ "step": step, "request": request })))
}
