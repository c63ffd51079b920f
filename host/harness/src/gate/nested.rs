//! The calls that a running tool makes of others: which it may make, and how many.

use std::sync::atomic::Ordering::Relaxed;

use paddock_agent::run::{Call, Deed, Outcome};
use paddock_agent::{Halt, too_deep};
use paddock_policy::{Decision, nearest};
use paddock_sandbox::CallableTool;
use serde_json::Value;

use super::guard::CallGuard;
use crate::catalog::Tool;

impl CallGuard {
    pub(super) fn callable_tools(&self) -> Vec<CallableTool> {
        let tools = self.context.services.catalog.tools.iter();
        let describe = |tool: &Tool| {
            let (description, schema) =
                (&tool.signature.spec().description, tool.signature.schema());
            CallableTool::new(tool.name().to_owned(), description.clone(), schema.to_string())
        };
        tools.filter(|tool| self.refusal_to_call(tool).is_none()).map(describe).collect()
    }

    /// The output of `name` or else, for the guest, why there is none.
    pub(super) async fn call_nested(
        &self,
        name: &str,
        arguments: &str,
    ) -> Result<Result<String, String>, Halt> {
        let context = &self.context;
        let ordinal = self.nested_calls.load(Relaxed);
        let (tool, arguments) = match self.check_nested(name, arguments, ordinal) {
            Ok(checked) => checked,
            Err(problem) => return Ok(Err(problem)),
        };
        let nested = context.nested.as_ref().ok_or(Halt::Waiting)?;
        self.nested_calls.fetch_add(1, Relaxed);
        self.used_commands.store(true, Relaxed);
        // The arguments are this plugin's words, and may hold all that it has seen.
        self.inherit_marks().await?;
        context.mark(&context.taint());
        // For a restart to make the same calls. One that only reads may differ, and is not repeated.
        if !tool.read_only {
            self.note_clock();
        }
        // Meanwhile this call does not count as running, or 32 of them could wait for one another.
        let paused = self.clock.pause();
        let result =
            nested.call(ordinal, name, arguments).await.inspect_err(|_| self.note_clock())?;
        paused.resume().await;
        context.update_earlier_calls();
        Ok(result)
    }

    fn check_nested(
        &self,
        name: &str,
        text: &str,
        ordinal: usize,
    ) -> Result<(&Tool, Value), String> {
        let Some(tool) = self.context.services.catalog.tool(name) else {
            let known = self.callable_tools();
            let nearest = nearest(&format!("{name:.64}"), known.iter().map(|it| it.name.as_str()));
            let hint = nearest.first().map(|it| format!("; did you mean {it}?"));
            return Err(format!("there is no tool {name:.64}{}", hint.unwrap_or_default()));
        };
        if let Some(decision) = self.refusal_to_call(tool).or_else(|| self.over_limit(ordinal)) {
            self.context.note(Deed::Other(format!("call {name}")), &decision);
            return Err(decision.reason);
        }
        match serde_json::from_str(text) {
            Ok(arguments) if too_deep(&arguments) => {
                Err("the arguments are nested too deeply".into())
            }
            Ok(arguments @ Value::Object(_)) => Ok((tool, arguments)),
            Ok(_) => Err("the arguments must be a JSON object".to_owned()),
            Err(error) => Err(format!("the arguments are not JSON: {error}")),
        }
    }

    fn refusal_to_call(&self, tool: &Tool) -> Option<Decision> {
        let (context, name) = (&self.context, tool.name());
        if !context.policy().may_call(context.plugin(), name, &tool.plugin.name) {
            return Some(Decision::call_not_granted(name));
        }
        let reason = match &context.nested {
            None => "tools are calling one another too deeply; call it directly".to_owned(),
            Some(nested) if !nested.allows(name) => format!("this run may not use {name}"),
            Some(_) if context.tool().read_only && !tool.read_only => {
                format!("{} says that it is read-only, and {name} is not", context.tool().name())
            }
            Some(_) => return None,
        };
        Some(Decision::refused_by_sandbox(reason))
    }

    /// A new call counts against the limit of its caller, and of every caller above that.
    fn over_limit(&self, ordinal: usize) -> Option<Decision> {
        let context = &self.context;
        let met_limit = |call: &Call| {
            let limit = context.services.catalog.tool(&call.name)?.plugin.limits.calls;
            (call.descendants >= limit as usize).then(|| {
                let name = &call.name;
                format!("{name} has made {limit} calls; raise its plugin's `limits.calls`")
            })
        };
        let reason = context.recorder.read(|run| {
            let own = run.call(context.id).filter(|call| ordinal >= call.nested.len())?;
            std::iter::once(own).chain(run.callers(context.id)).find_map(met_limit)
        });
        reason.map(Decision::refused_by_sandbox)
    }

    /// The outcome of a try that has ended without reaching a call by which an earlier try acted.
    pub(super) fn skipped_nested_effect(&self) -> Option<Outcome> {
        let made = self.nested_calls.load(Relaxed);
        self.context.recorder.read(|run| {
            let call = run.call(self.context.id)?;
            call.diverged().filter(|_| run.nested_calls(call).skip(made).any(Call::may_have_acted))
        })
    }
}
