//! Runs an admitted call in a fresh instance, and sees it through to its outcome.

use std::sync::Arc;
use std::time::Duration;

use paddock_agent::StoreError;
use paddock_agent::run::Outcome;
use paddock_policy::Marks;
use paddock_sandbox::runtime::{self, Clock, Failure, Success};
use sha2::{Digest, Sha256};

use super::case::Case;
use super::inputs::Inputs;
use super::watch::{Halt, Watch};
use super::{cache, egress, land};

/// The pauses before a read-only call is tried again after a passing fault.
const RETRY_PAUSES: [Duration; 2] = [Duration::from_millis(200), Duration::from_millis(800)];

pub(super) async fn execute(case: &Arc<Case>) -> Result<(), StoreError> {
    if case.read(|call| call.staged.is_some()) {
        return land::resume(case).await;
    }
    if cache::serve(case).await? {
        return Ok(());
    }
    let inputs = &Arc::new(Inputs::for_case(case));
    let mut pauses = RETRY_PAUSES.into_iter();
    loop {
        let watch = Arc::new(Watch::new(Arc::clone(case), Arc::clone(inputs), clock(case)));
        let result = match try_once(&watch).await {
            Ok(result) => result,
            Err(Halt::Store(error)) => return Err(error),
            Err(Halt::Suspended) => return Ok(()),
            Err(Halt::Ended(outcome)) => {
                case.observe(outcome);
                return Ok(());
            }
        };
        if result.is_err()
            && case.tool().read_only
            && case.read(egress::met_passing_fault)
            && let Some(pause) = pauses.next()
        {
            tokio::time::sleep(pause).await;
            case.begin(None);
            continue;
        }
        return conclude(&watch, inputs, result).await;
    }
}

/// Reads again what an earlier try read, if there was one.
fn clock(case: &Case) -> Clock {
    let timeout = case.tool().timeout;
    let readings = case.read(|call| serde_json::from_value(call.clock.clone()?).ok());
    readings.map_or_else(|| Clock::new(timeout), |readings| Clock::replaying(timeout, readings))
}

async fn try_once(watch: &Arc<Watch>) -> Result<Result<Success, Failure>, Halt> {
    let case = &watch.case;
    let (code, call) = prepare(watch).await.map_err(|error| {
        Halt::Ended(case.read(|call| call.cut_short(Outcome::Failed(format!("{error:#}")))))
    })?;
    // Dropping the instance while a side effect is under way would lose its reply.
    let cancelled = async {
        case.cancel.cancelled().await;
        let _ = watch.effect_under_way.subscribe().wait_for(|under_way| !under_way).await;
    };
    let finished = tokio::select! {
        biased;
        finished = code.call(call) => finished,
        () = cancelled => return Err(watch.take_halt().unwrap_or(Halt::Suspended)),
    };
    if !finished.log.is_empty() {
        tracing::debug!(
            run_id = case.recorder.id(),
            call = case.id.0,
            text = finished.log,
            "tool log"
        );
    }
    match watch.take_halt().or_else(|| watch.loose_end().map(Halt::Ended)) {
        Some(halt) => Err(halt),
        None => Ok(finished.result),
    }
}

async fn prepare(watch: &Arc<Watch>) -> anyhow::Result<(runtime::Plugin, runtime::Call)> {
    let case = &watch.case;
    let (tool, plugin) = (case.tool(), &case.tool().plugin);
    let guard = Arc::clone(watch);
    let mut call =
        runtime::Call::new(tool.export.clone(), case.args.clone(), guard, watch.clock.clone());
    let seed = case.read(|call| call.beginning.as_ref().map(|it| Sha256::digest(&it.seed)));
    call.seed = seed.map_or_else(rand::random, Into::into);
    call.limits = plugin.limits;
    call.tree = Some(plugin.tree.clone());
    call.env.clone_from(&plugin.env);
    call.secrets = plugin.secrets()?;
    Ok((plugin.code().await?, call))
}

async fn conclude(
    watch: &Watch,
    inputs: &Inputs,
    result: Result<Success, Failure>,
) -> Result<(), StoreError> {
    let case = &watch.case;
    watch.inherit_from_state().await?;
    let outcome = match result {
        Ok(Success { output, changes }) if !changes.is_empty() => {
            return land::stage(case, output, changes).await;
        }
        Ok(Success { output, .. }) => {
            if watch.is_cacheable() {
                let marks = Marks { private: watch.private_cause(), ..case.taint() };
                cache::keep(case, inputs, &output, marks).await?;
            }
            Outcome::Ok(output)
        }
        Err(failure) => Outcome::Failed(failure.to_string()),
    };
    inputs.record(case);
    case.observe(outcome);
    Ok(())
}
