//! The opt-in result cache. A hit is judged and marked as if the call had run.

use jiff::Timestamp;
use paddock_agent::StoreError;
use paddock_agent::run::{Access, Deed, Outcome};
use paddock_policy::{Action, Marks, Verdict};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::case::Case;
use super::inputs::{self, Fingerprints, Inputs};
use crate::store::hash_of;

#[derive(Serialize, Deserialize)]
struct Entry {
    output: String,
    accesses: Vec<Access>,
    inputs: Fingerprints,
    marks: Marks,
}

/// Ends the call with a cached result if there is one that still holds, and says whether it did.
pub(super) async fn serve(case: &Case) -> Result<bool, StoreError> {
    if case.tool().cache_for.is_none() || case.read(|call| !call.exchanges.is_empty()) {
        return Ok(false);
    }
    let Some(entry) = case.services.store.result::<Entry>(&key(case)).await? else {
        return Ok(false);
    };
    let decided_alike = |Access { deed, decision }: &Access| match deed {
        Deed::Action(action) if decision.verdict == Verdict::Allow => {
            case.decide(action, &[]).verdict == Verdict::Allow
        }
        _ => true,
    };
    if !entry.accesses.iter().all(decided_alike)
        || inputs::changed(&case.tool().plugin.tree, &entry.inputs).next().is_some()
    {
        return Ok(false);
    }
    entry.accesses.into_iter().for_each(|Access { deed, decision }| case.note(deed, &decision));
    inputs::record(case, &entry.inputs);
    case.mark(&entry.marks);
    case.observe(Outcome::Cached(entry.output));
    Ok(true)
}

/// Keeps the result of a call that changed nothing and asked nobody.
pub(super) async fn keep(
    case: &Case,
    inputs: &Inputs,
    output: &str,
    marks: Marks,
) -> Result<(), StoreError> {
    let Some(lifetime) = case.tool().cache_for else { return Ok(()) };
    let (mut accesses, had_effects) =
        case.read(|call| (call.accesses.clone(), call.effects().next().is_some()));
    accesses.retain(|access| access.deed != Deed::Action(Action::Call));
    // Which names a listing shows is up to the rules, and they may look at anything in the run.
    let filtered = !case.policy().rules.is_empty()
        && accesses.iter().any(|it| matches!(it.deed, Deed::List(_)));
    let asked = accesses.iter().any(|access| access.decision.verdict == Verdict::Ask);
    let Some(inputs) = inputs.complete().filter(|_| !had_effects && !asked && !filtered) else {
        return Ok(());
    };
    let entry = Entry { output: output.to_owned(), accesses, inputs, marks };
    let expires = Timestamp::now().checked_add(lifetime).unwrap_or(Timestamp::MAX);
    case.services.store.keep_result(&key(case), &entry, expires).await
}

/// The config holds the policy. Rules may also read the run's variables.
fn key(case: &Case) -> String {
    let tool = case.tool();
    let config = case.services.catalog.workspace.config_digest();
    let vars = case.recorder.read(|run| json!(run.start.vars));
    hash_of(json!([config, tool.plugin.digest, tool.name(), case.args, vars]))
}
