//! The config's JSON Schema, for editors.

use std::collections::VecDeque;

use schemars::Schema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::Value;

use super::Config;

/// The keys, types and meanings of [`Config`], in the draft that most editors read.
pub fn schema() -> Schema {
    SchemaSettings::draft07()
        .with(|settings| settings.inline_subschemas = true)
        .with_transform(RecursiveTransform(allow_blank_section))
        .with_transform(RecursiveTransform(drop_null_default))
        .into_generator()
        .into_root_schema_for::<Config>()
}

/// The sections that have `key`, such as `loop` or `plugins.NAME`. The top one is empty.
pub(super) fn sections_with(key: &str) -> Vec<String> {
    let (root, mut found) = (schema().to_value(), Vec::new());
    let mut open = VecDeque::from([(Vec::new(), &root)]);
    while let Some((path, node)) = open.pop_front() {
        let node = node.get("items").unwrap_or(node);
        if node["properties"].get(key).is_some() {
            found.push(path.join("."));
        }
        let named = node["properties"].as_object().into_iter().flatten();
        let named = named.map(|(name, child)| (name.as_str(), child));
        let any = node.get("additionalProperties").map(|child| ("NAME", child));
        // The keys of a rule's examples are everyday words, and seldom the ones that were meant.
        let children = named.chain(any).filter(|(name, _)| *name != "examples");
        open.extend(children.map(|(name, child)| ([&path[..], &[name]].concat(), child)));
    }
    found
}

/// A key with nothing after it, such as `calc:`, is an empty section or list.
fn allow_blank_section(schema: &mut Schema) {
    let Some(kind) = schema.get_mut("type") else { return };
    let mut kinds = kind.as_array().cloned().unwrap_or_else(|| vec![kind.clone()]);
    let has = |name: &str| kinds.iter().any(|kind| kind == name);
    if (has("object") || has("array")) && !has("null") {
        kinds.push("null".into());
        *kind = kinds.into();
    }
}

/// An editor would fill it in, and some keys must not be blank.
fn drop_null_default(schema: &mut Schema) {
    if schema.get("default").is_some_and(Value::is_null) {
        schema.remove("default");
    }
}
