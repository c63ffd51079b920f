//! What is known of particular servers.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use url::Url;

use super::quirks::{MaxTokensField, Quirks};

/// A known server.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Preset {
    /// OpenAI.
    Openai,
    /// Anthropic.
    Anthropic,
    /// Google's Gemini API.
    Gemini,
    /// DeepSeek.
    Deepseek,
    /// Alibaba's DashScope.
    #[serde(alias = "dashscope")]
    Qwen,
    /// OpenRouter.
    Openrouter,
    /// Ollama, on this machine.
    Ollama,
    /// llama.cpp's server, on this machine.
    #[serde(rename = "llama.cpp", alias = "llama-cpp", alias = "llamacpp")]
    LlamaCpp,
    /// A model that runs inside Paddock, with no server.
    Local,
}

/// Where replies come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Provider {
    /// OpenAI's Chat Completions API, which most servers offer.
    OpenaiCompatible,
    /// OpenAI's Responses API.
    OpenaiResponses,
    /// Anthropic's Messages API.
    Anthropic,
    /// A file of replies.
    Script,
}

impl Preset {
    /// The preset whose server `url` names. llama.cpp's port is too common to tell by.
    pub(super) fn of_url(url: &Url) -> Option<Self> {
        use Preset::{Anthropic, Deepseek, Gemini, Ollama, Openai, Openrouter, Qwen};
        let host = url.host_str().unwrap_or_default();
        let is_qwen = host.ends_with(".maas.aliyuncs.com")
            || matches!(host, "dashscope-intl.aliyuncs.com" | "dashscope-us.aliyuncs.com");
        [Openai, Anthropic, Gemini, Deepseek, Qwen, Openrouter, Ollama]
            .into_iter()
            .find(|preset| {
                Url::parse(preset.base_url()).is_ok_and(|own| own.origin() == url.origin())
            })
            .or((is_qwen && url.scheme() == "https").then_some(Qwen))
    }

    /// Whether its models run on the user's own machines.
    pub(super) fn is_self_hosted(self) -> bool {
        matches!(self, Self::Ollama | Self::LlamaCpp | Self::Local)
    }

    pub(super) fn provider(self) -> Provider {
        if self == Self::Anthropic { Provider::Anthropic } else { Provider::OpenaiCompatible }
    }

    pub(super) fn base_url(self) -> &'static str {
        match self {
            Self::Openai => "https://api.openai.com/v1",
            Self::Anthropic => "https://api.anthropic.com",
            Self::Gemini => "https://generativelanguage.googleapis.com/v1beta/openai",
            Self::Deepseek => "https://api.deepseek.com/v1",
            Self::Qwen => "https://dashscope.aliyuncs.com/compatible-mode/v1",
            Self::Openrouter => "https://openrouter.ai/api/v1",
            Self::Ollama => "http://127.0.0.1:11434/v1",
            Self::LlamaCpp => "http://127.0.0.1:8080/v1",
            Self::Local => "",
        }
    }

    pub(super) fn key_variable(self) -> Option<&'static str> {
        match self {
            Self::Openai => Some("OPENAI_API_KEY"),
            Self::Anthropic => Some("ANTHROPIC_API_KEY"),
            Self::Gemini => Some("GEMINI_API_KEY"),
            Self::Deepseek => Some("DEEPSEEK_API_KEY"),
            Self::Qwen => Some("DASHSCOPE_API_KEY"),
            Self::Openrouter => Some("OPENROUTER_API_KEY"),
            Self::Ollama | Self::LlamaCpp | Self::Local => None,
        }
    }

    pub(super) fn quirks(self) -> Quirks {
        let plain =
            Quirks { max_tokens_field: Some(MaxTokensField::MaxTokens), ..Quirks::default() };
        match self {
            Self::Openai => Quirks {
                max_tokens_field: Some(MaxTokensField::MaxCompletionTokens),
                response_format: Some(true),
                schema_unions: Some(false),
                ..plain
            },
            Self::Gemini => {
                // Google's documented stand-in for calls that another model made.
                let signature = json!({ "thought_signature": "skip_thought_signature_validator" });
                let defaults = [("extra_content".into(), json!({ "google": signature }))];
                Quirks { call_defaults: Some(defaults.into_iter().collect()), ..plain }
            }
            Self::Deepseek => {
                let defaults = [("reasoning_content".into(), json!(""))];
                Quirks { message_defaults: Some(defaults.into_iter().collect()), ..plain }
            }
            Self::Ollama | Self::LlamaCpp => Quirks { response_format: Some(true), ..plain },
            Self::Anthropic | Self::Qwen | Self::Openrouter | Self::Local => plain,
        }
    }
}
