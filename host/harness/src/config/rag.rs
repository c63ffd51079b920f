//! `context.rag`: what is indexed, and how it is searched.

use paddock_agent::knowledge::{EmbeddingsConfig, RerankConfig};
use paddock_policy::GuestPath;
use schemars::JsonSchema;
use serde::Deserialize;

use super::check::Section;
use super::or_default;

/// `context.rag:`
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RagConfig {
    /// The folders and files that are indexed, as guests name them.
    #[serde(deserialize_with = "or_default")]
    pub sources: Vec<GuestPath>,
    /// How many passages enter the context without a tool call.
    pub top_k: usize,
    /// The longest passage, in characters.
    pub max_section_chars: usize,
    /// A model that finds passages by meaning.
    pub embeddings: Option<EmbeddingsConfig>,
    /// A model that puts the best passages in order.
    pub rerank: Option<RerankConfig>,
}

impl Default for RagConfig {
    fn default() -> Self {
        Self {
            sources: Vec::new(),
            top_k: 3,
            max_section_chars: 1200,
            embeddings: None,
            rerank: None,
        }
    }
}

impl RagConfig {
    /// The most passages that one search gives.
    pub const MAX_PASSAGES: usize = 100;

    pub(super) fn check(&self, mut section: Section<'_>) {
        section.range("top_k", Some(self.top_k), 0..=Self::MAX_PASSAGES);
        section.range("max_section_chars", Some(self.max_section_chars), 20..=100_000);
        for source in self.sources.iter().filter(|source| source.as_str().contains('*')) {
            let cure = "name a folder or a file, and use `hide` to leave things out";
            section.report("sources", format!("the source `{source}` is a pattern; {cure}"));
        }
        let candidates = self.rerank.as_ref().map(|rerank| rerank.candidates);
        section.enter("rerank").range("candidates", candidates, 1..=Self::MAX_PASSAGES);
        if let Some(embeddings) = &self.embeddings {
            check_endpoint(embeddings, section.enter("embeddings"));
        }
    }
}

fn check_endpoint(embeddings: &EmbeddingsConfig, mut section: Section<'_>) {
    match &embeddings.base_url {
        Some(url) if !matches!(url.scheme(), "http" | "https") => {
            section.report("base_url", "`base_url` must be a URL such as http://127.0.0.1:8080/v1");
        }
        Some(url) if !url.username().is_empty() || url.password().is_some() => {
            let cure = "put the key in a variable and name that in `api_key_env`";
            section.report("base_url", format!("`base_url` holds a user name or password; {cure}"));
        }
        None if embeddings.api_key_env.is_some() => {
            section
                .report("api_key_env", "a local model takes no key; add the endpoint's `base_url`");
        }
        _ => {}
    }
}
