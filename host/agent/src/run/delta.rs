//! Request bodies stored as changes, so that a run's record grows in step with the run.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// A JSON object, written in terms of the one before it. It knows no provider's format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BodyDelta(Vec<(String, Field)>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Field {
    Same,
    Value(Value),
    Items(Vec<Piece>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Piece {
    /// This range of the earlier array.
    Kept(usize, usize),
    New(Value),
}

impl BodyDelta {
    /// What turns `before` into the object `after`.
    pub fn between(before: &Value, after: &Value) -> Self {
        let fields = after.as_object().into_iter().flatten().map(|(key, new)| {
            let field = match (before.get(key), new) {
                (Some(old), _) if same_json(old, new) => Field::Same,
                (Some(Value::Array(old)), Value::Array(new)) => Field::Items(splice(old, new)),
                _ => Field::Value(new.clone()),
            };
            (key.clone(), field)
        });
        Self(fields.collect())
    }

    /// The object that this describes, given the one before it.
    pub fn apply(&self, mut before: Value) -> Value {
        let fields = self.0.iter().map(|(key, field)| {
            let old = before.get_mut(key).map(Value::take).unwrap_or_default();
            let new = match field {
                Field::Same => old,
                Field::Value(value) => value.clone(),
                Field::Items(pieces) => unsplice(old, pieces),
            };
            (key.clone(), new)
        });
        Value::Object(fields.collect::<Map<_, _>>())
    }
}

/// Unlike `==`, it minds the order of keys, and so needs no hashing.
pub(crate) fn same_json(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.0 == b.0 && same_json(a.1, b.1))
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same_json(a, b))
        }
        _ => a == b,
    }
}

/// Messages keep their order, so each is looked for only after the one found last.
fn splice(old: &[Value], new: &[Value]) -> Vec<Piece> {
    let mut pieces = Vec::new();
    let mut next = 0;
    for item in new {
        let Some(found) = (next..old.len()).find(|&index| same_json(&old[index], item)) else {
            pieces.push(Piece::New(item.clone()));
            continue;
        };
        next = found + 1;
        match pieces.last_mut() {
            Some(Piece::Kept(_, end)) if *end == found => *end = next,
            _ => pieces.push(Piece::Kept(found, next)),
        }
    }
    pieces
}

fn unsplice(old: Value, pieces: &[Piece]) -> Value {
    let mut old = if let Value::Array(items) = old { items } else { Vec::new() };
    let mut new = Vec::new();
    for piece in pieces {
        match piece {
            Piece::Kept(start, end) => {
                new.extend(old.get_mut(*start..*end).into_iter().flatten().map(Value::take));
            }
            Piece::New(item) => new.push(item.clone()),
        }
    }
    Value::Array(new)
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};
    use serde_json::json;

    use super::*;

    #[test]
    fn any_chain_of_bodies_comes_back_exactly() {
        let mut rng = StdRng::seed_from_u64(7);
        let mut before = Value::Null;
        for _ in 0..500 {
            let items: Vec<u8> =
                (0..rng.random_range(0..12)).map(|_| rng.random_range(0..6)).collect();
            let after = match rng.random_range(0..3) {
                0 => json!({ "messages": items, "model": "a" }),
                1 => json!({ "model": "b", "messages": items, "tools": [1] }),
                _ => json!({ "messages": items.len() }),
            };
            let rebuilt = BodyDelta::between(&before, &after).apply(before);
            assert_eq!(rebuilt.to_string(), after.to_string());
            before = after;
        }
    }

    #[test]
    fn the_order_of_keys_comes_back_too() {
        let before = json!({ "messages": [{ "a": 1, "b": 2 }] });
        let after = json!({ "messages": [{ "b": 2, "a": 1 }] });
        assert_eq!(
            BodyDelta::between(&before, &after).apply(before).to_string(),
            after.to_string()
        );
    }

    #[test]
    fn a_sliding_window_stores_only_what_is_new() {
        let before = json!({ "messages": ["system", "task", "one", "two"], "tools": ["calc"] });
        let after = json!({ "messages": ["system", "task", "two", "three"], "tools": ["calc"] });
        assert_eq!(
            json!(BodyDelta::between(&before, &after)),
            json!([
                ["messages", { "items": [{ "kept": [0, 2] }, { "kept": [3, 4] }, { "new": "three" }] }],
                ["tools", "same"]
            ])
        );
    }
}
