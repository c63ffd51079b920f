//! Rewrites names and schemas into what every provider accepts. One bad tool would otherwise fail
//! every request.

use serde_json::{Map, Value, json};

use super::schema;

const MAX_NAME_CHARS: usize = 64;
/// Providers refuse these at the root. They are still enforced, from the plugin's own schema.
const NOT_AT_ROOT: [&str; 12] = [
    "$schema", "$id", "$ref", "allOf", "anyOf", "oneOf", "not", "if", "then", "else", "enum",
    "const",
];

/// The nearest name that matches `[A-Za-z0-9_-]{1,64}`.
pub fn normalize_name(name: &str) -> String {
    let replace = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
    let name = if name.is_empty() { "_" } else { name };
    name.chars().map(replace).take(MAX_NAME_CHARS).collect()
}

/// A plain object schema that admits whatever `root` admits. `root` has passed `bounds::check`.
pub(super) fn normalize_schema(root: &Value) -> Result<Value, String> {
    let Some(Fields { properties, required }) = fields(root, root) else {
        return Err("does not describe an object, and arguments are always one".into());
    };
    let mut normalized = root.as_object().cloned().unwrap_or_default();
    let before = normalized.len();
    normalized.retain(|keyword, _| !NOT_AT_ROOT.contains(&keyword.as_str()));
    let flattened = normalized.len() < before;
    normalized.insert("type".into(), "object".into());
    normalized.insert("properties".into(), properties.into());
    if required.is_empty() {
        normalized.shift_remove("required");
    } else {
        normalized.insert("required".into(), required.keys().cloned().collect());
    }

    let mut normalized = Value::Object(normalized);
    let dangles =
        |node: &Value| node["$ref"].is_string() && schema::referent(&normalized, node).is_none();
    if flattened && schema::nodes(&normalized).any(|(_, node)| dangles(node)) {
        return Err("refers into a union at its root; move the shared part to `$defs`".into());
    }
    complete(&mut normalized);
    Ok(normalized)
}

struct Fields {
    properties: Map<String, Value>,
    /// An ordered set of names.
    required: Map<String, Value>,
}

/// The fields of all the branches together, or `None` if no object can match.
fn fields(root: &Value, node: &Value) -> Option<Fields> {
    let is_schema = node.is_object() || node == true;
    if !is_schema || (node.get("type").is_some() && !schema::has_type(node, "object")) {
        return None;
    }
    let required = node["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let mut all = Fields {
        properties: node["properties"].as_object().cloned().unwrap_or_default(),
        required: required.map(|name| (name.to_owned(), Value::Null)).collect(),
    };
    let parts = node["allOf"].as_array().into_iter().flatten();
    for part in parts.chain(schema::referent(root, node)) {
        all.add(fields(root, part)?);
    }
    for branches in [&node["anyOf"], &node["oneOf"]].into_iter().filter_map(Value::as_array) {
        all.add(branches.iter().filter_map(|branch| fields(root, branch)).reduce(Fields::or)?);
    }
    Some(all)
}

impl Fields {
    fn add(&mut self, other: Self) {
        for (name, property) in other.properties {
            self.properties.entry(name).or_insert(property);
        }
        self.required.extend(other.required);
    }

    fn or(mut self, other: Self) -> Self {
        self.required.retain(|name, _| other.required.contains_key(name));
        for (name, property) in other.properties {
            let known = self.properties.entry(name).or_insert_with(|| property.clone());
            if let Some(Value::Array(choices)) = known.get_mut("anyOf") {
                choices.push(property);
            } else if *known != property {
                *known = json!({ "anyOf": [known.take(), property] });
            }
        }
        self
    }
}

/// Spells out what providers want spelt out: `true` as `{}`, and the `items` of every array.
fn complete(node: &mut Value) {
    if *node == true {
        *node = json!({});
    }
    let is_array = schema::has_type(node, "array");
    let Value::Object(keywords) = node else { return };
    if is_array {
        keywords.entry("items").or_insert(true.into());
    }
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            ("properties" | "$defs" | "definitions", Value::Object(map)) => {
                map.values_mut().for_each(complete);
            }
            ("allOf" | "anyOf" | "oneOf" | "prefixItems", Value::Array(list)) => {
                list.iter_mut().for_each(complete);
            }
            ("items", sub) | ("additionalProperties", sub @ Value::Object(_)) => complete(sub),
            _ => {}
        }
    }
}
