//! The loop's structured logs. They hold names, sizes and times, and never content.

use std::time::Duration;

use tracing::{info, warn};

use crate::model::{ModelError, Reply};
use crate::run::{CallId, Fit, Outcome, Run};

pub(super) fn context(run: &Run, fit: &Fit) {
    let Fit { budget, tokens, passages, cut_results, dropped_steps, .. } = *fit;
    let (run_id, step) = (&run.id, run.steps.len() + 1);
    info!(%run_id, step, budget, tokens, passages, cut_results, dropped_steps, "context assembled");
}

pub(super) fn model(
    run_id: &str,
    model: &str,
    took: Duration,
    answer: Result<&Reply, &ModelError>,
) {
    let duration_ms = millis(took);
    match answer {
        Ok(Reply { calls, usage, .. }) => {
            let (input_tokens, output_tokens) = usage.map(|it| (it.input, it.output)).unzip();
            info!(
                run_id,
                model,
                duration_ms,
                input_tokens,
                output_tokens,
                calls = calls.len(),
                "model call"
            );
        }
        Err(error) => warn!(run_id, model, duration_ms, %error, "model call"),
    }
}

pub(super) fn call(run: &Run, id: CallId) {
    info!(run_id = %run.id, call = id.0, tool = run.call(id).map(|it| &it.name), "tool call");
}

pub(super) fn result(run: &Run, id: CallId) {
    let Some(call) = run.call(id) else { return };
    let bytes = call.outcome.as_ref().and_then(Outcome::output).map(str::len);
    let took =
        call.ended.zip(call.began).map(|(end, start)| end.duration_since(start).unsigned_abs());
    let (run_id, tool, status) = (&run.id, &call.name, call.status());
    info!(%run_id, call = id.0, tool, %status, bytes, duration_ms = took.map(millis), "tool result");
}

pub(super) fn summary(run: &Run) {
    info!(
        run_id = %run.id,
        status = %run.status(),
        steps = run.steps.len(),
        calls = run.calls.len(),
        tokens = run.tokens(),
        cost = run.cost,
        duration_ms = millis(run.worked),
        "run summary"
    );
}

fn millis(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}
