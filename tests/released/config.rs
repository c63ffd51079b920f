//! The released keys of `paddock.yaml`.

use serde_json::Value;

use super::{branches, entries, items};
use crate::support::Workspace;

/// Whether `schema` has `key`, and allows each of `words` as its value.
fn has(schema: &Value, key: &str, words: &[&str]) -> bool {
    let mut found = branches(schema, schema);
    for step in key.replace("[]", ".[]").split('.') {
        let below = found.into_iter().filter_map(|parent| match step {
            "*" => parent.get("additionalProperties"),
            "[]" => parent.get("items"),
            name => parent["properties"].get(name),
        });
        found = below.flat_map(|child| branches(schema, child)).collect();
    }
    let values = || found.iter().flat_map(|it| items(&it["enum"]).chain([&it["const"]]));
    !found.is_empty() && words.iter().all(|word| values().any(|value| value == word))
}

#[test]
fn the_schema_has_every_released_key() {
    let schema = Workspace::new().run(["schema"]).succeeds().json();
    assert!(!has(&schema, "rules[].gone", &[]) && !has(&schema, "rules[].then", &["gone"]));

    let keys = entries(include_str!("config.txt"));
    let missing = Vec::from_iter(keys.filter(|words| !has(&schema, words[0], &words[1..])));
    assert!(missing.is_empty(), "{missing:?}");
}

#[test]
fn the_released_spellings_that_the_schema_leaves_out_still_load() {
    for config in [
        "context: { long_results: summarize }",
        "context: { rag: { embeddings: { model: ./embedder }, rerank: { model: ./reranker } } }",
        "model: { preset: dashscope }",
        "model: { preset: llama-cpp }",
        "model: { preset: llamacpp }",
        "unlisted_tools: false",
        "unlisted_tools: true",
    ] {
        Workspace::new().config(config).run(["policy", "check"]).succeeds();
    }
}
