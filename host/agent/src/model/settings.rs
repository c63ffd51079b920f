//! What goes into every request to one model.

use super::quirks::Quirks;

/// What goes into every request, whatever the conversation.
#[derive(Clone, Debug, Default)]
pub(super) struct Settings {
    pub model: String,
    /// Marks this model's echoes.
    pub source: String,
    pub temperature: Option<f64>,
    pub max_tokens: Option<u32>,
    pub quirks: Quirks,
    pub caching: Caching,
    /// Whether a reply's schema must keep to what OpenAI's and Anthropic's strict modes take.
    pub strict_schemas: bool,
    /// Whether the history is encoded as version 0.1.0 did, for a replay of one of its runs.
    pub is_v1: bool,
}

/// What a request says so that its prompt is cached.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Caching {
    /// Nothing: the server caches by itself, or not at all.
    #[default]
    Automatic,
    /// OpenAI's `prompt_cache_key`.
    Key,
    /// Anthropic's `cache_control` marks.
    Marks,
}
