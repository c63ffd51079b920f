//! What a request holds where the config is silent.

use serde_json::{Map, Value};

use super::codec::Codec;
use super::config::{ModelConfig, ToolProtocol};
use super::embedded;
use super::encoder::Encoder;
use super::preset::{Preset, Provider};
use super::quirks::{Quirks, is_among};
use super::server::Server;
use super::settings::{Caching, Settings};

/// For a model that the user runs. Hosted models refuse a temperature, or work best at their own.
const TEMPERATURE: f64 = 0.2;
/// Anthropic's API has no default of its own, and its cap covers thinking too.
const ANTHROPIC_MAX_TOKENS: u32 = 16_384;
/// A hosted API refuses a prompt that is too long, so a guess that is too high does no harm.
const HOSTED_WINDOW: u32 = 128_000;
/// A server of the user's may cut a prompt silently.
pub(crate) const SELF_HOSTED_WINDOW: u32 = 32_768;
/// Vertex AI wants this in the body, in place of the header and the model's name.
const VERTEX_VERSION: &str = "vertex-2023-10-16";
/// Fields that Chat Completions has and Responses refuses.
const CHAT_ONLY_FIELDS: [&str; 12] = [
    "frequency_penalty",
    "logit_bias",
    "logprobs",
    "max_completion_tokens",
    "max_tokens",
    "prediction",
    "presence_penalty",
    "reasoning_effort",
    "response_format",
    "seed",
    "stop",
    "verbosity",
];

/// OpenAI's newer models take tools only through Responses, which other servers seldom have.
pub(super) fn codec(config: &ModelConfig, server: &Server) -> Codec {
    let written_for_chat = config.provider.is_some()
        || server.base_url.path().contains(Codec::Chat.path())
        || CHAT_ONLY_FIELDS.iter().any(|field| config.extra_body.contains_key(*field));
    match codec_of(server.provider) {
        Codec::Chat
            if Preset::of_url(&server.base_url) == Some(Preset::Openai) && !written_for_chat =>
        {
            Codec::Responses
        }
        codec => codec,
    }
}

fn codec_of(provider: Provider) -> Codec {
    match provider {
        Provider::Anthropic => Codec::Anthropic,
        Provider::OpenaiResponses => Codec::Responses,
        Provider::OpenaiCompatible | Provider::Script => Codec::Chat,
    }
}

/// A model whose server, if it has one, has been found.
#[derive(Clone, Copy)]
pub(super) struct Target<'a> {
    pub config: &'a ModelConfig,
    pub name: &'a str,
    pub codec: Codec,
    pub server: Option<&'a Server>,
}

impl Target<'_> {
    pub(super) fn is_hosted(&self) -> bool {
        self.server.is_some_and(|server| server.is_hosted(self.name))
    }

    pub(super) fn assumed_window(&self) -> u32 {
        match self.codec {
            Codec::Embedded => embedded::WINDOW,
            _ if self.is_hosted() => HOSTED_WINDOW,
            _ => SELF_HOSTED_WINDOW,
        }
    }

    pub(super) fn encoder(&self) -> Encoder {
        let Self { config, codec, .. } = *self;
        let mut encoder = self.plain_encoder(!self.is_hosted(), ANTHROPIC_MAX_TOKENS);
        // A thinking budget must stay below the cap.
        encoder.guesses_cap =
            codec == Codec::Anthropic && config.max_tokens.or(self.thinking_budget()).is_none();
        let settings = &mut encoder.settings;
        if codec == Codec::Embedded {
            settings.max_tokens.get_or_insert(embedded::MAX_TOKENS);
        }
        settings.strict_schemas =
            codec == Codec::Anthropic || self.preset() == Some(Preset::Openai);
        // The user's own mark may have a lifetime that ours must not precede.
        let unwanted = settings.quirks.prompt_cache == Some(false)
            || config.extra_body.contains_key("cache_control");
        settings.caching = match (codec, self.preset()) {
            _ if unwanted => Caching::Automatic,
            (Codec::Anthropic, _) => Caching::Marks,
            (Codec::Chat, Some(Preset::Openrouter)) if self.name.contains("anthropic/") => {
                Caching::Marks
            }
            (_, Some(Preset::Openai)) => Caching::Key,
            _ => Caching::Automatic,
        };
        if self.server.is_some_and(Server::is_vertex) {
            let own = [("model", Value::Null), ("anthropic_version", VERTEX_VERSION.into())];
            let own = own.into_iter().map(|(key, value)| (key.to_owned(), value));
            encoder.extra_body = own.chain(encoder.extra_body).collect::<Map<_, _>>();
        }
        encoder
    }

    /// With the defaults of version 0.1.0, whose stored runs still replay.
    pub(super) fn encoder_v1(&self) -> Encoder {
        const MAX_TOKENS: u32 = 4096;
        const FIXED_TEMPERATURE: &[&str] = &[
            "o1",
            "o3",
            "o4",
            "gpt-5",
            "gpt-6",
            "codex-",
            "claude-opus-4-7",
            "claude-opus-4-8",
            "claude-opus-5",
            "claude-sonnet-5",
            "claude-fable",
            "claude-mythos",
            "kimi-k2-5",
        ];
        let codec = self.server.map_or(self.codec, |server| codec_of(server.provider));
        let takes_temperature = !is_among(self.name, FIXED_TEMPERATURE);
        let mut encoder = Self { codec, ..*self }.plain_encoder(takes_temperature, MAX_TOKENS);
        encoder.settings.is_v1 = true;
        encoder
    }

    fn plain_encoder(&self, takes_temperature: bool, anthropic_cap: u32) -> Encoder {
        let Self { config, name, codec, server } = *self;
        let preset = self.preset().map(Preset::quirks).unwrap_or_default();
        let quirks = config.quirks.clone().or(preset).or(Quirks::of_model(name));
        // Anthropic's thinking takes its budget out of the cap, and forbids a temperature.
        let cap = anthropic_cap.saturating_add(self.thinking_budget().unwrap_or(0));
        let takes_temperature =
            quirks.temperature.unwrap_or(takes_temperature) && self.thinking().is_none();
        let settings = Settings {
            model: name.to_owned(),
            source: format!(
                "{} {} {name}",
                codec.path(),
                server.map(Server::origin).unwrap_or_default()
            ),
            temperature: config.temperature.or(takes_temperature.then_some(TEMPERATURE)),
            max_tokens: config.max_tokens.or((codec == Codec::Anthropic).then_some(cap)),
            quirks,
            ..Settings::default()
        };
        Encoder {
            codec,
            settings,
            native_tools: config.tool_protocol.unwrap_or_default() == ToolProtocol::Native,
            extra_body: config.extra_body.clone(),
            guesses_cap: false,
        }
    }

    fn preset(&self) -> Option<Preset> {
        self.server?.preset
    }

    fn thinking(&self) -> Option<&Value> {
        let how = self.config.extra_body.get("thinking")?;
        (self.codec == Codec::Anthropic && how.is_object() && how["type"] != "disabled")
            .then_some(how)
    }

    fn thinking_budget(&self) -> Option<u32> {
        u32::try_from(self.thinking()?["budget_tokens"].as_u64()?).ok()
    }
}
