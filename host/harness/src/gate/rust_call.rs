//! Runs an authorized call of a tool that is written in Rust.
//!
//! One that may have an effect is recorded as a request to `rust:NAME` before it starts.

use paddock_agent::run::{Event, Outcome};
use paddock_agent::{Halt, StoreError};
use tokio::task::JoinSet;
use tokio::time::timeout;
use url::Url;

use super::context::CallContext;
use super::inputs::Inputs;
use super::{cache, opaque};
use crate::rust_tool::{RustCall, RustTool, ToolError};

pub(super) async fn execute(
    context: &CallContext,
    tool: &RustTool,
    inputs: &Inputs,
) -> Result<(), StoreError> {
    let outcome = match tool.call(context.args.clone()) {
        Err(cause) => Ok(Outcome::Failed(format!("the arguments do not fit: {cause}"))),
        Ok(call) if tool.info.read_only => read(context, call, inputs).await,
        Ok(call) => act(context, call).await,
    };
    match outcome {
        Ok(outcome) => context.observe(outcome),
        Err(halt) => context.record_halt(halt)?,
    }
    Ok(())
}

/// The call changes nothing, so it may be dropped at any point.
async fn read(context: &CallContext, call: RustCall, inputs: &Inputs) -> Result<Outcome, Halt> {
    // A task of its own keeps a panic from the run. Dropping the set aborts it.
    let mut task = JoinSet::new();
    task.spawn(call);
    let running = finish(context, async { task.join_next().await?.ok() });
    let ended = context.cancel.run_until_cancelled(running).await.ok_or(Halt::Waiting)?;
    let outcome = ended.unwrap_or_else(Outcome::Failed);
    if let Outcome::Ok(output) = &outcome {
        cache::keep(context, inputs, output, context.taint()).await?;
    }
    Ok(outcome)
}

/// The call is never dropped, not even after its timeout, since it may be halfway through an effect.
async fn act(context: &CallContext, call: RustCall) -> Result<Outcome, Halt> {
    let CallContext { recorder, id, cancel, .. } = context;
    if opaque::was_sent(context) {
        return Ok(Outcome::Unknown("the call has run, and its result was lost".to_owned()));
    }
    if cancel.is_cancelled() {
        return Err(Halt::Waiting);
    }
    let name = context.tool().name();
    let url = Url::parse(&format!("rust:{name}"));
    let url = url.map_err(|cause| Halt::Ended(Outcome::Failed(cause.to_string())))?;
    opaque::record_sending(context, url).await?;

    let outcome = finish(context, async { tokio::spawn(call).await.ok() })
        .await
        .map_err(|why| Halt::Ended(Outcome::Unknown(why)))?;
    let reply = opaque::reply(context, matches!(outcome, Outcome::Ok(_)));
    recorder.record(Event::Received(*id, reply));
    Ok(outcome)
}

/// What the call returned, or else why it did not return. `task` gives `None` after a panic.
async fn finish(
    context: &CallContext,
    task: impl Future<Output = Option<Result<String, ToolError>>>,
) -> Result<Outcome, String> {
    let tool = context.tool();
    let ended = timeout(tool.timeout, task).await;
    let ended =
        ended.map_err(|_| format!("the tool took over {} s", tool.timeout.as_secs_f64()))?;
    let returned = ended.ok_or("the tool panicked")?.map_err(|error| error.to_string());
    let (Ok(text) | Err(text)) = &returned;
    let limit = tool.plugin.limits.output_kb;
    if text.len() > limit as usize * 1024 {
        return Ok(Outcome::Failed(format!("the tool ran, but its result is over {limit} KiB")));
    }
    Ok(returned.map_or_else(Outcome::Failed, Outcome::Ok))
}
