//! Hashes that are stored, so their form is part of the format.

use sha2::{Digest, Sha256};

/// A hash of a JSON value that does not depend on the order of its keys.
pub fn hash_of(mut value: serde_json::Value) -> String {
    value.sort_all_objects();
    hex::encode(Sha256::digest(value.to_string()))
}

/// What makes two calls the same call.
pub fn call_hash(tool: &str, args: &serde_json::Value) -> String {
    hash_of(serde_json::json!([tool, args]))
}
