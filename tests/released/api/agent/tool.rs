//! The released items of `paddock_agent::tool`.

use std::error::Error;
use std::fmt::Debug;

use paddock_agent::model::ToolSpec;
use paddock_agent::tool::{Mismatch, Signature, SignatureError, mend_name};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::released::api::checks::{PanicSafe, ThreadSafe, fields, implements};

fields!(Mismatch: { field: String, expected: String, sent: String });
implements!(
    Mismatch: Clone + Debug + PartialEq + Eq + Serialize + DeserializeOwned + ThreadSafe + PanicSafe
);

implements!(Signature: Clone + Debug + ThreadSafe);
const _: fn(&Signature) -> &ToolSpec = Signature::spec;
const _: fn(&Signature) -> &Value = Signature::schema;
const _: fn(&Signature) -> Result<(), SignatureError> = Signature::verify;
const _: fn(&Signature, &Value) -> Result<Value, Vec<Mismatch>> = Signature::check;

fn signature_new(
    name: impl AsRef<str>,
    description: impl Into<String>,
    schema: Value,
) -> Result<Signature, SignatureError> {
    Signature::new(name, description, schema)
}

fields!(SignatureError: { tool: String, problem: String, .. });
implements!(SignatureError: Clone + Debug + PartialEq + Eq + Error + ThreadSafe + PanicSafe);

const _: fn(&str) -> String = mend_name;
