//! JSON Schemas with nothing to spare: every request to the model pays for them in tokens.

use schemars::generate::SchemaSettings;
use schemars::transform::{RecursiveTransform, Transform};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde_json::Value;

/// One parameter of a tool.
pub struct Parameter {
    pub(crate) name: &'static str,
    description: &'static str,
    schema: fn(&mut SchemaGenerator) -> Schema,
    is_optional: fn() -> bool,
}

impl Parameter {
    /// A parameter of type `T`.
    pub const fn new<T>(name: &'static str, description: &'static str) -> Self
    where
        T: JsonSchema + DeserializeOwned,
    {
        Self {
            name,
            description,
            schema: SchemaGenerator::subschema_for::<T>,
            is_optional: || T::deserialize(Value::Null).is_ok(),
        }
    }

    fn property(&self, generator: &mut SchemaGenerator) -> String {
        let mut schema = (self.schema)(generator);
        schema.ensure_object();
        RecursiveTransform(drop_annotations).transform(&mut schema);
        drop_null(&mut schema);
        if !self.description.is_empty() {
            schema.insert("description".into(), self.description.into());
        }
        format!("{}:{}", Value::from(self.name), schema.as_value())
    }
}

/// The schema of a tool's arguments.
///
/// It is put together as text because a `Value` sorts its keys, and models write arguments in the
/// order of the schema: a path should come before the content that goes there.
pub(crate) fn of(parameters: &[Parameter]) -> String {
    let mut generator =
        SchemaSettings::draft2020_12().with(|it| it.inline_subschemas = true).into_generator();
    let properties: Vec<_> = parameters.iter().map(|it| it.property(&mut generator)).collect();
    let required: Vec<_> =
        parameters.iter().filter(|it| !(it.is_optional)()).map(|it| it.name).collect();

    let mut schema = format!(r#"{{"type":"object","properties":{{{}}}"#, properties.join(","));
    if !required.is_empty() {
        schema += &format!(r#","required":{}"#, Value::from(required));
    }
    // Only recursive types, which cannot be inlined, leave definitions behind.
    let definitions = generator.take_definitions(false);
    if !definitions.is_empty() {
        schema += &format!(r#","$defs":{}"#, Value::from(definitions));
    }
    schema + r#","additionalProperties":false}"#
}

/// Drops titles, and formats such as `uint32` that only name a Rust type.
fn drop_annotations(schema: &mut Schema) {
    schema.remove("title");
    let format = schema.get("format").and_then(Value::as_str).unwrap_or_default();
    if ["int", "uint", "float", "double"].iter().any(|number| format.starts_with(number)) {
        schema.remove("format");
    }
}

/// Leaving a parameter out already says null, and some servers refuse a list of types.
fn drop_null(schema: &mut Schema) {
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    if let Some(Value::Array(types)) = schema.get_mut("type") {
        types.retain(|name| name != "null");
        if let [only] = types.as_mut_slice() {
            let only = only.take();
            schema.insert("type".into(), only);
        }
    }
}
