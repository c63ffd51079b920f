//! The released items of `paddock_agent::knowledge`.

use std::collections::HashSet;
use std::error::Error;
use std::fmt::Debug;
use std::hash::Hash;
use std::path::PathBuf;

use jiff::Timestamp;
use paddock_agent::knowledge::{
    Chunk, Embedder, EmbeddingsConfig, Format, Passage, Places, RerankConfig, Reranker,
    Unavailable, chunks, excerpt, query_terms, terms, version,
};
use paddock_agent::model::Tokenizer;
use paddock_policy::GuestPath;
use reqwest::ClientBuilder;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use url::Url;

use crate::released::api::checks::{PanicSafe, ThreadSafe, fields, implements, sendable, variants};

fields!(Chunk: { heading: String, text: String });
implements!(Chunk: Clone + Debug + PartialEq + Eq + Hash + ThreadSafe + PanicSafe);

implements!(Embedder: Debug + ThreadSafe);
const _: fn(&EmbeddingsConfig, &Places) -> Embedder = Embedder::new;
const _: fn(&Embedder) -> String = Embedder::identity;
const _: fn(&Embedder) -> Option<&str> = Embedder::pending_download;

async fn embedder_query(it: &Embedder, text: &str) -> Result<Vec<f32>, Unavailable> {
    sendable(Embedder::query(it, text)).await
}

async fn embedder_passages(it: &Embedder, texts: &[String]) -> Result<Vec<Vec<f32>>, Unavailable> {
    sendable(Embedder::passages(it, texts)).await
}

fields!(EmbeddingsConfig: {
    model_name: String,
    base_url: Option<Url>,
    api_key_env: Option<String>,
    query_prefix: String,
    passage_prefix: String,
    ..
});
implements!(
    EmbeddingsConfig: Clone + Debug + DeserializeOwned + JsonSchema + ThreadSafe + PanicSafe
);

variants!(Format: { Markdown, Plain, .. });
implements!(Format: Clone + Copy + Debug + PartialEq + Eq + ThreadSafe + PanicSafe);
const _: fn(&str) -> Option<Format> = Format::of;

fields!(Passage: {
    path: GuestPath,
    heading: String,
    text: String,
    version: String,
    modified: Timestamp,
    score: f64,
});
implements!(
    Passage: Clone + Debug + PartialEq + Serialize + DeserializeOwned + ThreadSafe + PanicSafe
);

fields!(Places: { root: PathBuf, cache: PathBuf, http: fn() -> ClientBuilder });
implements!(Places: Clone + Debug + ThreadSafe + PanicSafe);

fields!(RerankConfig: { model_name: String, candidates: usize, .. });
implements!(RerankConfig: Clone + Debug + DeserializeOwned + JsonSchema + ThreadSafe + PanicSafe);

implements!(Reranker: Debug + ThreadSafe);
const _: fn(&RerankConfig, &Places) -> Reranker = Reranker::new;
const _: fn(&Reranker) -> Option<&str> = Reranker::pending_download;

async fn reranker_scores(
    it: &Reranker,
    query: &str,
    texts: Vec<String>,
) -> Result<Vec<f64>, Unavailable> {
    sendable(Reranker::scores(it, query, texts)).await
}

implements!(Unavailable: Clone + Debug + Error + ThreadSafe + PanicSafe);

const _: fn(&str, Format, &Tokenizer) -> Vec<Chunk> = chunks;
const _: fn(&str) -> Vec<String> = query_terms;
const _: fn(&str) -> Vec<String> = terms;
const _: fn(&[u8]) -> String = version;

fn calls_excerpt<'a>(text: &'a str, wanted: &HashSet<String>, max_chars: usize) -> &'a str {
    excerpt(text, wanted, max_chars)
}
