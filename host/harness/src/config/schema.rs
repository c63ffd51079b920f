//! The config's JSON Schema, for editors.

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
