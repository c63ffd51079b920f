//! The structure of a JSON Schema: where its subschemas are, and what each applies to.

use serde_json::Value;

/// What a subschema judges, relative to the value that its parent judges.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach<'a> {
    Same,
    Property(&'a str),
    AnyProperty,
    PropertyNames,
    Item(usize),
    AnyItem,
}

/// The target of the schema's `$ref`, if that is a plain pointer into `root`.
pub(super) fn referent<'a>(root: &'a Value, schema: &Value) -> Option<&'a Value> {
    let pointer = schema.get("$ref")?.as_str()?.strip_prefix('#')?;
    // The validator would decode the escape, and so might follow it elsewhere than we do.
    root.pointer(pointer).filter(|_| !pointer.contains('%'))
}

/// Every subschema that validation may apply, in any draft, except through `$ref`.
pub(super) fn subschemas(schema: &Value) -> Vec<(Reach<'_>, &Value)> {
    let mut found = Vec::new();
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        let list = value.as_array().into_iter().flatten();
        let map = value.as_object().into_iter().flatten();
        match keyword.as_str() {
            "allOf" | "anyOf" | "oneOf" => found.extend(list.map(|sub| (Reach::Same, sub))),
            "not" | "if" | "then" | "else" => found.push((Reach::Same, value)),
            "dependentSchemas" | "dependencies" => {
                found.extend(map.map(|(_, sub)| (Reach::Same, sub)));
            }
            "properties" => found.extend(map.map(|(name, sub)| (Reach::Property(name), sub))),
            "patternProperties" => found.extend(map.map(|(_, sub)| (Reach::AnyProperty, sub))),
            "additionalProperties" | "unevaluatedProperties" => {
                found.push((Reach::AnyProperty, value));
            }
            "propertyNames" => found.push((Reach::PropertyNames, value)),
            "items" | "prefixItems" if value.is_array() => {
                found.extend(list.enumerate().map(|(index, sub)| (Reach::Item(index), sub)));
            }
            "items" | "additionalItems" | "unevaluatedItems" | "contains" => {
                found.push((Reach::AnyItem, value));
            }
            _ => {}
        }
    }
    found
}

/// The regular expressions of the schema itself.
pub(super) fn patterns(schema: &Value) -> impl Iterator<Item = &str> {
    let for_keys = schema["patternProperties"].as_object().into_iter().flatten();
    schema["pattern"].as_str().into_iter().chain(for_keys.map(|(pattern, _)| pattern.as_str()))
}

/// How often the validator may go over the subschemas: `unevaluated*` goes over them again.
pub(super) fn passes(schema: &Value) -> usize {
    let again = |keyword| 2 * usize::from(schema.get(keyword).is_some());
    1 + again("unevaluatedProperties") + again("unevaluatedItems")
}

/// Whether `type` is, or lists, the given one.
pub(super) fn has_type(schema: &Value, name: &str) -> bool {
    match &schema["type"] {
        Value::Array(types) => types.iter().any(|listed| listed == name),
        single => single == name,
    }
}

/// Every value in `root` with its depth. It does not recurse, so any depth is safe.
pub(super) fn nodes(root: &Value) -> impl Iterator<Item = (usize, &Value)> {
    let mut stack = vec![(0, root)];
    std::iter::from_fn(move || {
        let (depth, value) = stack.pop()?;
        match value {
            Value::Array(items) => stack.extend(items.iter().map(|item| (depth + 1, item))),
            Value::Object(map) => stack.extend(map.values().map(|item| (depth + 1, item))),
            _ => {}
        }
        Some((depth, value))
    })
}

/// The bytes of a string, or of an object's keys.
pub(super) fn own_bytes(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len(),
        Value::Object(map) => map.keys().map(String::len).sum(),
        _ => 0,
    }
}
