//! How servers that speak the same API differ.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

/// One record of a server's habits. The config's values win over the preset's, and those over
/// what is known of the model's family.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Quirks {
    /// What Chat Completions calls the output cap here. By default `max_tokens`.
    pub max_tokens_field: Option<MaxTokensField>,
    /// Whether the default temperature is sent. By default it is, unless the model is hosted.
    pub temperature: Option<bool>,
    /// Whether to ask for a stream. By default, yes.
    pub stream: Option<bool>,
    /// Whether to ask for token counts with `stream_options`. By default, yes.
    pub stream_usage: Option<bool>,
    /// Whether the text protocol holds replies to a JSON schema. By default it does not.
    pub response_format: Option<bool>,
    /// Whether that schema may be a union, with a branch for each tool. By default it may.
    pub schema_unions: Option<bool>,
    /// Whether reasoning and unknown fields are sent back. By default they are.
    pub echo: Option<bool>,
    /// Whether the Responses API is asked for encrypted reasoning. By default it is.
    pub encrypted_reasoning: Option<bool>,
    /// Whether the vendor's cache marks or cache key are sent. By default they are.
    pub prompt_cache: Option<bool>,
    /// Fields that every Chat Completions message of the model must have, if it came without them.
    pub message_defaults: Option<Map<String, Value>>,
    /// The same for the first call in a message.
    pub call_defaults: Option<Map<String, Value>>,
}

/// The two names of the output cap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum MaxTokensField {
    /// The older, which OpenAI's reasoning models reject.
    MaxTokens,
    /// The newer, which many other servers ignore.
    MaxCompletionTokens,
}

/// OpenAI's reasoning models, by the start of their names.
const REASONING: &[&str] = &["o1", "o3", "o4", "gpt-5", "gpt-6", "codex-"];
/// Other families that are run by their vendors, so that a server nearby is only a gateway.
const HOSTED: &[&str] = &["claude", "gemini", "grok", "deepseek-flash", "deepseek-v4", "kimi-k2-5"];
/// Models that reject a request for encrypted reasoning, since they have none.
const NO_REASONING: &[&str] = &["gpt-3", "gpt-4", "chatgpt-"];

/// Whether the model of that name can only be one that a vendor hosts.
pub(super) fn is_hosted_family(name: &str) -> bool {
    let qwen_tier =
        name.starts_with("qwen") && ["-max", "-plus", "-flash"].iter().any(|it| name.contains(it));
    qwen_tier || [REASONING, HOSTED, NO_REASONING].iter().any(|families| is_among(name, families))
}

/// Whether `name` starts as one of `families` does.
pub(super) fn is_among(name: &str, families: &[&str]) -> bool {
    // Gateways write `anthropic/claude-opus-4.7` or `us.anthropic.claude-opus-4-7`.
    let name = name.rsplit('/').next().unwrap_or(name);
    let name = name.rsplit("anthropic.").next().unwrap_or(name).replace('.', "-");
    families.iter().any(|family| name.starts_with(family))
}

impl Quirks {
    /// What a model's name gives away, behind any gateway.
    pub(super) fn of_model(name: &str) -> Self {
        let among = |families: &[&str]| is_among(name, families);
        Self {
            max_tokens_field: among(REASONING).then_some(MaxTokensField::MaxCompletionTokens),
            encrypted_reasoning: among(NO_REASONING).then_some(false),
            ..Self::default()
        }
    }

    /// Fills the gaps from `other`.
    pub(super) fn or(self, other: Self) -> Self {
        Self {
            max_tokens_field: self.max_tokens_field.or(other.max_tokens_field),
            temperature: self.temperature.or(other.temperature),
            stream: self.stream.or(other.stream),
            stream_usage: self.stream_usage.or(other.stream_usage),
            response_format: self.response_format.or(other.response_format),
            schema_unions: self.schema_unions.or(other.schema_unions),
            echo: self.echo.or(other.echo),
            encrypted_reasoning: self.encrypted_reasoning.or(other.encrypted_reasoning),
            prompt_cache: self.prompt_cache.or(other.prompt_cache),
            message_defaults: self.message_defaults.or(other.message_defaults),
            call_defaults: self.call_defaults.or(other.call_defaults),
        }
    }
}
