//! The opt-in result cache. A hit is judged and marked as if the call had run.

use jiff::Timestamp;
use paddock_agent::StoreError;
use paddock_agent::run::{Access, Deed, Outcome};
use paddock_policy::{Action, Decision, Marks, Verdict};
use paddock_sandbox::files::Fingerprinter;
use paddock_store::hash_of;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::context::CallContext;
use super::file_marks;
use super::inputs::{self, Fingerprints, Inputs};

#[derive(Serialize, Deserialize)]
struct Entry {
    output: String,
    accesses: Vec<Access>,
    inputs: Fingerprints,
    marks: Marks,
}

/// Ends the call with a cached result if there is one that still holds, and says whether it did.
pub(super) async fn serve(context: &CallContext) -> Result<bool, StoreError> {
    if context.tool().cache_for.is_none() || context.read(|call| !call.exchanges.is_empty()) {
        return Ok(false);
    }
    let Some(entry) = context.services.store.result::<Entry>(&key(context)).await? else {
        return Ok(false);
    };
    let decided_alike = |Access { deed, decision }: &Access| match deed {
        Deed::Action(action) if decision.verdict == Verdict::Allow => {
            context.decide(action).verdict == Verdict::Allow
        }
        _ => true,
    };
    if !entry.accesses.iter().all(decided_alike)
        || inputs::changed(&context.tree(), &entry.inputs, &mut Fingerprinter::default())
            .next()
            .is_some()
    {
        return Ok(false);
    }
    entry.accesses.into_iter().for_each(|Access { deed, decision }| context.note(deed, &decision));
    context.record_unlisted(&entry.output);
    context.mark(&Marks { private: None, untrusted: file_marks::of_reads(context).await? });
    inputs::record(context, &entry.inputs);
    context.mark(&entry.marks);
    context.observe(Outcome::Cached(entry.output));
    Ok(true)
}

/// Keeps the result of a call that changed nothing and asked nobody.
pub(super) async fn keep(
    context: &CallContext,
    inputs: &Inputs,
    output: &str,
    marks: Marks,
) -> Result<(), StoreError> {
    let Some(lifetime) = context.tool().cache_for else { return Ok(()) };
    let (mut accesses, had_effects) =
        context.read(|call| (call.accesses.clone(), call.effects().next().is_some()));
    accesses.retain(|access| access.deed != Deed::Action(Action::Call) && !access.is_summary());
    let Some(inputs) = inputs.complete() else { return Ok(()) };
    let decision = Decision::unlisted_reads();
    let unlisted = context.unlisted.lock().deeds().collect::<Vec<_>>();
    accesses.extend(unlisted.into_iter().map(|deed| Access { deed, decision: decision.clone() }));
    // Which names a listing shows is up to the rules, and they may look at anything in the run.
    let filtered = !context.policy().rules.is_empty()
        && accesses.iter().any(|it| matches!(it.deed, Deed::List(_)));
    let asked = accesses.iter().any(|access| access.decision.verdict == Verdict::Ask);
    if had_effects || asked || filtered {
        return Ok(());
    }
    let entry = Entry { output: output.to_owned(), accesses, inputs, marks };
    let expires = Timestamp::now().checked_add(lifetime).unwrap_or(Timestamp::MAX);
    context.services.store.keep_result(&key(context), &entry, expires).await
}

/// The config holds the policy. Rules may also read the run's variables.
fn key(context: &CallContext) -> String {
    let tool = context.tool();
    let config = context.services.catalog.workspace.config_digest();
    let vars = context.recorder.read(|run| json!(run.start.vars));
    hash_of(json!([config, tool.plugin.digest, tool.name(), context.args, vars]))
}
