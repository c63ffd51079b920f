//! Puts the fragments of a Chat Completions stream together.
//!
//! The specification says that `index` tells calls apart. Servers leave it out, send 0 for every
//! call, repeat the name in every fragment or invent an id for each, so no one field decides.

use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use super::{arguments, check_parts};
use crate::model::conversation::ToolCall;
use crate::model::fault::Fault;
use crate::model::json::{append, fields, filled, string};

#[derive(Default)]
pub(super) struct Calls(Vec<Partial>);

#[derive(Default)]
struct Partial {
    index: Option<u64>,
    id: Option<String>,
    name: String,
    arguments: String,
    /// The server sent the arguments as JSON, not as text.
    parsed: bool,
    unknown: Map<String, Value>,
}

struct Fragment<'a> {
    index: Option<u64>,
    id: Option<&'a str>,
    name: Option<&'a str>,
    arguments: String,
}

impl Calls {
    /// `whole` says that this is an entire call and no fragment.
    pub(super) fn add(&mut self, delta: &Value, whole: bool) -> Result<(), Fault> {
        let function = delta.get("function").unwrap_or(delta);
        let sent = &function["arguments"];
        let parsed = !sent.is_string() && !sent.is_null();
        let fragment = Fragment {
            index: delta["index"].as_u64(),
            id: filled(&delta["id"]),
            name: filled(&function["name"]),
            arguments: if parsed { sent.to_string() } else { string(sent).into() },
        };
        let position = self.continued_by(&fragment).filter(|_| !whole).unwrap_or_else(|| {
            self.0.push(Partial { index: fragment.index, ..Partial::default() });
            self.0.len() - 1
        });
        check_parts(self.0.len())?;

        let call = &mut self.0[position];
        call.parsed |= parsed;
        call.extend(fragment);
        keep_unknown(
            &mut call.unknown,
            delta,
            &["index", "id", "type", "function", "name", "arguments"],
        );
        let mut within = Map::new();
        keep_unknown(&mut within, &delta["function"], &["name", "arguments"]);
        if !within.is_empty() {
            merge(&mut call.unknown, "function", &within.into());
        }
        Ok(())
    }

    fn continued_by(&self, fragment: &Fragment<'_>) -> Option<usize> {
        let same_index = |call: &Partial| fragment.index.is_none() || call.index == fragment.index;
        let same_id = |call: &Partial| fragment.id.is_some() && call.id.as_deref() == fragment.id;
        let last = |test: &dyn Fn(&Partial) -> bool| self.0.iter().rposition(test);
        let position =
            last(&|call| same_index(call) && same_id(call)).or_else(|| last(&same_index));
        // A nameless fragment under a new index belongs to a call that is still open.
        let stray = fragment.name.is_none() && fragment.id.is_none();
        let position = position.or_else(|| {
            self.0.len().checked_sub(1).filter(|&at| stray && !is_closed(&self.0[at].arguments))
        })?;
        (!self.0[position].is_followed_by(fragment)).then_some(position)
    }

    /// Each call with its unknown fields. `cut` says that the reply did not reach its own end.
    pub(super) fn finish(
        mut self,
        cut: bool,
    ) -> impl Iterator<Item = (ToolCall, Map<String, Value>)> {
        self.0.retain(|call| !call.name.is_empty() || !call.arguments.is_empty());
        let count = self.0.len();
        self.0.into_iter().enumerate().map(move |(at, call)| {
            let parsed = call.parsed.then(|| serde_json::from_str(&call.arguments).ok()).flatten();
            let arguments =
                arguments(parsed.unwrap_or(call.arguments.into()), cut && at + 1 == count);
            (ToolCall { name: call.name, arguments, wire_id: call.id }, call.unknown)
        })
    }
}

impl Partial {
    /// Whether the fragment starts another call.
    fn is_followed_by(&self, fragment: &Fragment<'_>) -> bool {
        let Some(name) = fragment.name.filter(|_| !self.name.is_empty()) else { return false };
        let (same_id, other_id) = match (self.id.as_deref(), fragment.id) {
            (Some(ours), Some(theirs)) => (ours == theirs, ours != theirs),
            _ => (false, false),
        };
        let opens = fragment.arguments.trim_start().starts_with('{');
        if name != self.name {
            // Unless the name itself comes in pieces.
            return fragment.id.is_some() || fragment.index.is_none() || !self.arguments.is_empty();
        }
        if other_id && (fragment.arguments.is_empty() || is_closed(&fragment.arguments)) {
            return true;
        }
        let is_recap = same_id && fragment.arguments == self.arguments;
        let is_header = fragment.index.is_none() && !same_id;
        (other_id || opens || is_header) && !is_recap && is_closed(&self.arguments)
    }

    fn extend(&mut self, fragment: Fragment<'_>) {
        self.id = self.id.take().or(fragment.id.map(str::to_owned));
        if let Some(name) = fragment.name.filter(|&name| name != self.name) {
            self.name.push_str(name);
        }
        // Some servers open with `{}`, and some send all that they have so far each time.
        let restates = self.arguments == "{}"
            || (self.arguments.len() > 2
                && fragment.arguments.starts_with(&self.arguments)
                && fragment.name.is_some());
        if restates && fragment.arguments.starts_with('{') {
            self.arguments.clear();
        }
        self.arguments.push_str(&fragment.arguments);
    }
}

fn is_closed(arguments: &str) -> bool {
    arguments.trim_end().ends_with('}') && serde_json::from_str::<IgnoredAny>(arguments).is_ok()
}

/// Adds the fields of `delta` that are not `known` to `kept`, as the whole message would have them.
pub(super) fn keep_unknown(kept: &mut Map<String, Value>, delta: &Value, known: &[&str]) {
    for (key, value) in fields(delta).filter(|(key, _)| !known.contains(&key.as_str())) {
        merge(kept, key, value);
    }
}

fn merge(kept: &mut Map<String, Value>, key: &str, value: &Value) {
    let is_prose =
        matches!(key, "text" | "summary") || key.starts_with("reasoning") && !key.ends_with("_id");
    match (kept.get_mut(key), value) {
        (_, Value::Null) => {}
        // A label is repeated in every fragment, and prose goes on.
        (Some(earlier), Value::String(_)) if earlier == value && !is_prose => {}
        (_, Value::String(more)) => append(kept, key, more),
        (Some(Value::Object(earlier)), Value::Object(_)) => keep_unknown(earlier, value, &[]),
        (Some(Value::Array(earlier)), Value::Array(more)) => {
            for item in more {
                match earlier.last_mut() {
                    Some(Value::Object(last)) if continues_reasoning(last, item) => {
                        keep_unknown(last, item, &[])
                    }
                    _ => earlier.push(item.clone()),
                }
            }
        }
        _ => drop(kept.insert(key.into(), value.clone())),
    }
}

/// OpenRouter streams one block of `reasoning_details` as many, and signs only their sum.
fn continues_reasoning(last: &Map<String, Value>, item: &Value) -> bool {
    let same = |key| last.get(key) == item.get(key);
    let signed = last.get("signature").and_then(filled).is_some();
    matches!(string(&item["type"]), "reasoning.text" | "reasoning.summary")
        && same("type")
        && same("index")
        && !signed
}
