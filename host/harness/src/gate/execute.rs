//! Runs an authorized call in a fresh instance, and sees it through to its outcome.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use paddock_agent::run::Outcome;
use paddock_agent::{Halt, StoreError};
use paddock_policy::Marks;
use paddock_sandbox::runtime::{self, Clock, Failure, Success};
use sha2::{Digest, Sha256};

use super::context::CallContext;
use super::guard::CallGuard;
use super::inputs::Inputs;
use super::land::Conflict;
use super::{cache, egress, land, mcp, rust_call, scratch};
use crate::mcp::{LocalServer, Server};

/// One delay for each retry of a read-only call after a transient network error.
const RETRY_DELAYS: [Duration; 2] = [Duration::from_millis(200), Duration::from_millis(800)];

/// How often a call starts again because others changed its files first. Each time one of them
/// has landed, so this many calls can edit one line at once.
const MAX_CONFLICTS: usize = 100;

/// What runs under a call's guard.
enum Code<'a> {
    Component(runtime::Plugin),
    Server(&'a LocalServer),
}

pub(super) async fn execute(context: &Arc<CallContext>) -> Result<(), StoreError> {
    if context.read(|call| call.staged.is_some()) {
        context.update_earlier_calls();
        return land::resume(context).await;
    }
    if cache::serve(context).await? {
        return Ok(());
    }
    let inputs = &Arc::new(Inputs::for_call(context));
    if let Some(tool) = context.tool().in_rust() {
        return rust_call::execute(context, tool, inputs).await;
    }
    if let Some(Server::Remote(server)) = context.tool().plugin.server.as_deref() {
        let ended = Box::pin(mcp::execute_remote(context, server)).await;
        return context.record_halt(ended.map_or_else(|halt| halt, Halt::Ended));
    }
    let (mut pauses, mut conflicts) = (RETRY_DELAYS.into_iter(), 0);
    loop {
        let guard =
            Arc::new(CallGuard::new(Arc::clone(context), Arc::clone(inputs), clock(context)));
        let result = match try_once(&guard).await {
            Ok(result) => result,
            Err(halt) => return context.record_halt(halt),
        };
        if result.is_err()
            && context.tool().read_only
            && context.read(egress::failed_transiently)
            && let Some(pause) = pauses.next()
        {
            tokio::time::sleep(pause).await;
            // A new seed drops the recorded replies, so that the requests are sent again.
            context.begin(None);
            continue;
        }
        let Err(Conflict(path)) = conclude(&guard, inputs, result).await? else { return Ok(()) };
        conflicts += 1;
        if conflicts > MAX_CONFLICTS
            || guard.used_commands.load(Relaxed)
            || !may_start_again(context)
        {
            context.observe(Outcome::Conflict(path.to_string()));
            return Ok(());
        }
        context.begin(None);
    }
}

/// Whether a call whose changes could not be merged may run again on the files as they are now.
/// A standard tool takes a moment, so that is as if it had come a moment later. Another may have
/// run for long, and would overwrite what a person wrote meanwhile; so would one that has waited.
fn may_start_again(context: &CallContext) -> bool {
    context.tool().plugin.is_standard()
        && context.read(|call| call.exchanges.is_empty())
        && context.recorder.read(|run| run.approvals_of(context.id).next().is_none())
}

/// On a restart, the clock first replays the values that the earlier attempt saw.
fn clock(context: &CallContext) -> Clock {
    let timeout = context.tool().timeout;
    let readings = context.read(|call| serde_json::from_value(call.clock.clone()?).ok());
    readings.map_or_else(|| Clock::new(timeout), |readings| Clock::replaying(timeout, readings))
}

async fn try_once(guard: &Arc<CallGuard>) -> Result<Result<Success, Failure>, Halt> {
    let context = &guard.context;
    let (code, call) = prepare(guard).await.map_err(|error| {
        Halt::Ended(context.read(|call| call.cut_short(Outcome::Failed(format!("{error:#}")))))
    })?;
    // Dropping the instance while a side effect is under way would lose its reply.
    let cancelled = async {
        context.cancel.cancelled().await;
        let _ = guard.effect_under_way.subscribe().wait_for(|under_way| !under_way).await;
    };
    let finished = tokio::select! {
        biased;
        finished = run(guard, code, call) => Some(finished),
        () = cancelled => None,
    };
    let success = finished.as_ref().and_then(|it| it.as_ref().ok());
    context.record_unlisted(success.map_or("", |it| &it.output));
    // Even the outcome of a call that was halted may hold words that it has read.
    guard.inherit_marks().await?;
    let finished = finished.ok_or_else(|| guard.take_halt().unwrap_or(Halt::Waiting))?;

    let unresolved = || guard.unresolved_effect().or_else(|| guard.skipped_nested_effect());
    match guard.take_halt().or_else(|| unresolved().map(Halt::Ended)) {
        Some(halt) => Err(halt),
        None => Ok(finished),
    }
}

async fn run(guard: &CallGuard, code: Code<'_>, call: runtime::Call) -> Result<Success, Failure> {
    let finished = match code {
        Code::Component(plugin) => plugin.call(call).await,
        Code::Server(server) => return Box::pin(mcp::call_local(guard, server, call)).await,
    };
    if !finished.log.is_empty() {
        let CallContext { recorder, id, .. } = &*guard.context;
        tracing::debug!(run_id = recorder.id(), call = id.0, text = finished.log, "tool log");
    }
    finished.result
}

async fn prepare(guard: &Arc<CallGuard>) -> anyhow::Result<(Code<'_>, runtime::Call)> {
    let context = &guard.context;
    let (tool, plugin) = (context.tool(), &context.tool().plugin);
    let mut call = runtime::Call::new(
        tool.export.clone(),
        context.args.clone(),
        Arc::clone(guard) as _,
        guard.clock.clone(),
    );
    let seed = context.read(|call| call.beginning.as_ref().map(|it| Sha256::digest(&it.seed)));
    call.seed = seed.map_or_else(rand::random, Into::into);
    call.limits = plugin.limits;
    call.tree = Some(context.tree());
    call.scratch = plugin.is_shell() || scratch::has_scratch(context);
    call.dotted_scratch = plugin.is_shell();
    call.held = context.services.stage.clone().map(|stage| Arc::new(move || stage.get().held) as _);
    call.programs.clone_from(&plugin.programs);
    if let Some(programs) = &mut call.programs {
        // Rules may show each run other files by its variables.
        programs.cache_key += &context.recorder.read(|run| format!("{:?}", run.start.vars));
    }
    call.env.clone_from(&plugin.env);
    call.secrets = plugin.secrets()?;
    match plugin.server.as_deref() {
        Some(Server::Local(server)) => Ok((Code::Server(server), call)),
        _ => Ok((Code::Component(plugin.code().await?), call)),
    }
}

async fn conclude(
    guard: &CallGuard,
    inputs: &Inputs,
    result: Result<Success, Failure>,
) -> Result<Result<(), Conflict>, StoreError> {
    let context = &guard.context;
    let outcome = match result {
        Ok(Success { output, changes }) if !changes.is_empty() => {
            return land::stage(context, output, changes).await;
        }
        Ok(Success { output, .. }) => {
            if guard.is_cacheable() {
                let marks = Marks { private: guard.private_cause(), ..context.taint() };
                cache::keep(context, inputs, &output, marks).await?;
            }
            Outcome::Ok(output)
        }
        Err(Failure::Conflict(path)) => return Ok(Err(Conflict(path))),
        Err(failure) => Outcome::Failed(failure.to_string()),
    };
    inputs.record(context);
    context.observe(outcome);
    Ok(Ok(()))
}
