//! What a command line needs to know from a tool's JSON Schema.

use std::fmt::Write;

use serde_json::Value;

/// How many references and alternatives deep a type is looked for. A schema can refer to itself.
const MAX_DEPTH: usize = 4;

/// The input schema of a tool.
pub(crate) struct Schema(Value);

impl Schema {
    /// Text that is not JSON gives a schema that allows anything. The host validates in any case.
    pub(crate) fn parse(text: &str) -> Self {
        Self(serde_json::from_str(text).unwrap_or_default())
    }

    /// Each parameter's name and schema.
    pub(crate) fn parameters(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.0["properties"].as_object().into_iter().flatten()
    }

    /// The parameter that a flag names. `-` and `_` are alike, unless both spellings exist.
    pub(crate) fn parameter(&self, flag: &str) -> Option<(&String, &Value)> {
        let alike = |name: &str| name.replace('-', "_") == flag.replace('-', "_");
        self.parameters().filter(|(name, _)| alike(name)).min_by_key(|(name, _)| *name != flag)
    }

    pub(crate) fn required(&self) -> Vec<&str> {
        strings(&self.0["required"]).collect()
    }

    /// Whether the tool takes parameters that it does not list.
    pub(crate) fn is_open(&self) -> bool {
        match &self.0["additionalProperties"] {
            Value::Null => self.0["properties"].is_null(),
            allowed => allowed != false,
        }
    }

    /// The JSON types that `part` allows besides null. None means any.
    pub(crate) fn types<'a>(&'a self, part: &'a Value) -> Vec<&'a str> {
        let mut types: Vec<&str> = Vec::new();
        for part in self.alternatives(part, MAX_DEPTH) {
            let named = part["type"].as_str().into_iter().chain(strings(&part["type"]));
            for name in named.chain(choices(part).map(|value| -> &str { type_of(value) })) {
                if name != "null" && !types.contains(&name) {
                    types.push(name);
                }
            }
        }
        types
    }

    /// The schema of the items of an array.
    pub(crate) fn items<'a>(&'a self, part: &'a Value) -> &'a Value {
        let mut parts = self.alternatives(part, MAX_DEPTH).into_iter();
        parts.find_map(|part| part.get("items")).unwrap_or(&Value::Null)
    }

    /// What `--help` prints.
    pub(crate) fn help(&self, command: &str, description: &str) -> String {
        let mut text = format!(
            "{}\n\nUsage: {command} --NAME VALUE ..., or {command} 'JSON', or {command} - for JSON \
             on stdin\n",
            description.trim()
        );
        let required = self.required();
        for (name, part) in self.parameters() {
            let parts = self.alternatives(part, MAX_DEPTH).into_iter();
            let values: Vec<String> = parts.flat_map(choices).map(Value::to_string).collect();
            let takes =
                if values.is_empty() { self.types(part).join("|") } else { values.join("|") };
            let _ = write!(text, "  --{name} {}", if takes.is_empty() { "value" } else { &takes });
            if required.contains(&name.as_str()) {
                text.push_str(" (required)");
            }
            if let Some(description) = part["description"].as_str() {
                let _ = write!(text, ": {description}");
            }
            text.push('\n');
        }
        text
    }

    /// `part`, and all that it refers to or offers as an alternative.
    fn alternatives<'a>(&'a self, part: &'a Value, depth: usize) -> Vec<&'a Value> {
        let mut found: Vec<&Value> = vec![part];
        if depth > 0 {
            let target = part["$ref"].as_str().and_then(|to| self.0.pointer(to.strip_prefix('#')?));
            let listed = ["anyOf", "oneOf", "allOf"].into_iter().flat_map(|key| array(&part[key]));
            found.extend(listed.chain(target).flat_map(|part| self.alternatives(part, depth - 1)));
        }
        found
    }
}

/// The name that JSON Schema has for the type of `value`.
pub(crate) fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

fn choices(part: &Value) -> impl Iterator<Item = &Value> {
    array(&part["enum"]).chain(part.get("const"))
}

fn array(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn strings(value: &Value) -> impl Iterator<Item = &str> {
    array(value).filter_map(Value::as_str)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn help_lists_the_parameters() {
        let schema = Schema::parse(
            r##"{"required": ["id"], "$defs": {"Sort": {"enum": ["up", "down"]}}, "properties": {
                "id": {"type": ["integer", "null"], "description": "The order"},
                "loop": {"$ref": "#/properties/loop"},
                "sort": {"$ref": "#/$defs/Sort"}}}"##,
        );
        assert_eq!(
            schema.help("order", "Finds an order."),
            "Finds an order.\n\n\
             Usage: order --NAME VALUE ..., or order 'JSON', or order - for JSON on stdin\n  \
             --id integer (required): The order\n  --loop value\n  --sort \"up\"|\"down\"\n"
        );
    }
}
