//! What the policy is told of a call. `retrieval.rs` makes its own situation, for passages.

use std::sync::Arc;

use paddock_agent::run::{Call, CallId, Run};
use paddock_policy::{Action, Caller, PastCall, Policy, Situation};
use serde_json::Value;

use crate::catalog::{Catalog, Tool};

/// What the policy knows when it judges an action of `call`, remembered answers aside.
pub(super) fn situation<'a>(
    run: &'a Run,
    call: CallId,
    tool: &'a Tool,
    args: &'a Value,
    earlier_calls: &'a [PastCall],
) -> Situation<'a> {
    let approved = run.approvals_of(call).filter(|approval| approval.granted()).any(|approval| {
        approval.ask.attempt().is_some_and(|it| {
            it.action == Action::Call && it.digest == tool.plugin.digest && it.args == *args
        })
    });
    Situation {
        caller: Caller {
            plugin: &tool.plugin.name,
            digest: &tool.plugin.digest,
            tool: tool.name(),
            args,
            schema: tool.signature.schema(),
            read_only: tool.read_only,
            approved,
        },
        marks: &run.marks,
        vars: &run.start.vars,
        calls: earlier_calls,
        user_words: &run.user_words,
        remembered: &[],
    }
}

/// The policy that knows the results before `call`, if a rule for its `tool` looks at those.
pub(super) fn policy_for(catalog: &Catalog, run: &Run, call: CallId, tool: &str) -> Arc<Policy> {
    match catalog.policy.reads_results(tool) {
        true => catalog.policy.with_results(run.results_before(call)).into(),
        false => Arc::clone(&catalog.policy),
    }
}

/// Puts a past call before today's policy, as things stood in `run`. `None` if its tool is gone
/// or no longer takes its arguments.
pub fn judge_past_call<T>(
    catalog: &Catalog,
    run: &Run,
    call: &Call,
    judge: impl FnOnce(&Policy, &Situation<'_>) -> T,
) -> Option<T> {
    let tool = catalog.tool(&call.name)?;
    let (args, earlier) = (tool.signature.check(call.args()?).ok()?, run.calls_before(call.id));
    let policy = policy_for(catalog, run, call.id, &call.name);
    Some(judge(&policy, &situation(run, call.id, tool, &args, &earlier)))
}
