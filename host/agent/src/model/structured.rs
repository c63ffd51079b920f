//! What a server is sent of an output schema. The answer is checked against all of it in any case.

use serde_json::{Map, Value, json};

use super::codec::Codec;
use super::conversation::Prompt;
use super::settings::Settings;

/// The lowest limits of OpenAI's and Anthropic's strict modes. The first also ends a recursion.
const MAX_DEPTH: usize = 10;
const MAX_VALUES: usize = 1_000;
const MAX_OPTIONAL: usize = 24;
const MAX_UNIONS: usize = 16;

pub(super) struct Structured {
    pub schema: Value,
    pub is_strict: bool,
}

/// `None` if the server would refuse it, or could then call no tool.
pub(super) fn for_server(
    schema: &Value,
    codec: Codec,
    settings: &Settings,
    prompt: &Prompt<'_>,
) -> Option<Structured> {
    let whole = || Structured { schema: schema.clone(), is_strict: false };
    let mut reduction = Reduction { root: schema, values: 0, optional: 0, unions: 0 };
    let mut strict = |most_optional| {
        let schema = reduction.reduce(schema, 0).filter(|it| it["type"] == "object")?;
        let fits = reduction.optional <= most_optional && reduction.unions <= MAX_UNIONS;
        fits.then_some(Structured { schema, is_strict: true })
    };
    match (codec, settings.quirks.response_format) {
        (Codec::Embedded, _) | (_, Some(false)) => None,
        (Codec::Anthropic, _) => strict(MAX_OPTIONAL),
        _ if settings.strict_schemas => {
            strict(0).or_else(|| (schema["type"] == "object").then(whole))
        }
        // A local server's grammar would shut out tool calls.
        (_, Some(true)) if prompt.tools.is_empty() => Some(whole()),
        _ => None,
    }
}

/// Makes a schema of the keywords that the strict modes share, with each reference written out.
struct Reduction<'a> {
    root: &'a Value,
    /// Subschemas and values of enums.
    values: usize,
    optional: usize,
    unions: usize,
}

impl Reduction<'_> {
    fn reduce(&mut self, node: &Value, depth: usize) -> Option<Value> {
        self.values += 1 + node["enum"].as_array().map_or(0, Vec::len);
        let is_beyond =
            ["allOf", "prefixItems", "patternProperties"].iter().any(|it| node.get(it).is_some());
        if depth >= MAX_DEPTH || self.values > MAX_VALUES || is_beyond {
            return None;
        } else if let Some(reference) = node["$ref"].as_str() {
            return self.reduce(self.root.pointer(reference.strip_prefix('#')?)?, depth + 1);
        }
        let kept = ["type", "enum", "const", "description"].into_iter();
        let mut reduced: Map<_, _> =
            kept.filter_map(|key| Some((key.to_owned(), node.get(key)?.clone()))).collect();
        let has_type = |name: &str| {
            node["type"] == name
                || node["type"].as_array().is_some_and(|it| it.contains(&name.into()))
        };
        self.unions += usize::from(node["type"].is_array());
        match node.get("anyOf").or(node.get("oneOf")) {
            Some(branches) if node.get("type").is_none() => {
                self.unions += 1;
                let branches = branches.as_array()?.iter().map(|it| self.reduce(it, depth + 1));
                reduced.insert("anyOf".to_owned(), branches.collect::<Option<_>>()?);
            }
            None if node.get("type").is_some() => {}
            _ => return None,
        }
        if has_type("array") {
            reduced.insert("items".to_owned(), self.reduce(node.get("items")?, depth + 1)?);
        }
        if has_type("object") {
            reduced.extend(self.fields(node, depth)?);
        }
        Some(reduced.into())
    }

    /// `None` for an object that is meant to have fields of any name.
    fn fields(&mut self, node: &Value, depth: usize) -> Option<[(String, Value); 3]> {
        let fields = node["properties"]
            .as_object()
            .filter(|_| node.get("additionalProperties").is_none_or(|it| it == false))?;
        let required = node["required"].as_array().cloned().unwrap_or_default();
        required.iter().try_for_each(|name| fields.get(name.as_str()?).map(drop))?;
        self.optional += fields.len().saturating_sub(required.len());
        let fields =
            fields.iter().map(|(name, field)| Some((name.clone(), self.reduce(field, depth + 1)?)));
        let fields = [
            ("properties", fields.collect::<Option<_>>()?),
            ("required", required.into()),
            ("additionalProperties", json!(false)),
        ];
        Some(fields.map(|(key, value)| (key.to_owned(), value)))
    }
}
