//! The settings of the two models.

use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

/// `context.rag.embeddings:`
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct EmbeddingsConfig {
    /// The endpoint's name for the model or, without an endpoint, a hub name or a folder.
    #[serde(alias = "model")]
    pub model_name: String,
    /// An OpenAI-compatible endpoint. It is sent all the indexed text, and every query.
    #[schemars(with = "Option<String>")]
    pub base_url: Option<Url>,
    /// The variable that holds the endpoint's key. Without it, no key is sent.
    pub api_key_env: Option<String>,
    /// Goes before each query, as some models expect.
    #[serde(default)]
    pub query_prefix: String,
    /// Goes before each indexed text, as some models expect.
    #[serde(default)]
    pub passage_prefix: String,
}

/// `context.rag.rerank:`
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct RerankConfig {
    /// A cross-encoder's hub name or folder.
    #[serde(alias = "model")]
    pub model_name: String,
    /// How many of the best passages it reads, if the search asks for fewer.
    #[serde(default = "default_candidates")]
    pub candidates: usize,
}

fn default_candidates() -> usize {
    8
}
