//! The model that runs inside this process: when a config means it, and how it gets ready.

#[cfg_attr(not(feature = "local-models"), path = "no_engine.rs")]
mod engine;
#[cfg(feature = "local-models")]
mod weights;

use std::sync::Arc;

pub(super) use self::engine::Embedded;
use super::config::ModelConfig;
use super::error::SetupError;
use super::preset::{Preset, Provider};
use super::quirks::Quirks;
use super::server::{Env, guess_provider};

/// The name that `--model` takes for it.
const LOCAL: &str = "local";
const DEFAULT_MODEL: &str = "HuggingFaceTB/SmolLM3-3B";
/// The default model keeps within 3 GiB with so many tokens, and a CPU reads them in minutes.
pub(super) const WINDOW: u32 = 8192;
/// A small model can repeat itself without end.
pub(super) const MAX_TOKENS: u32 = 1024;

/// How far the first use of an embedded model has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Preparation<'a> {
    /// The model's name.
    pub model: &'a str,
    /// What is going on.
    pub stage: Stage,
    /// The bytes of this stage that are done.
    pub done: u64,
    /// The bytes of this stage.
    pub total: u64,
}

/// A part of an embedded model's first use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// Its weights are fetched from the hub.
    Downloading,
    /// They are made smaller, into the cache.
    Quantising,
}

pub(super) type Watcher = Arc<dyn Fn(Preparation<'_>) + Send + Sync>;

impl ModelConfig {
    /// This config under the flags `--model` and `--base-url`.
    ///
    /// `--model local` leaves a hosted model or a script behind, with its window, prices and
    /// fallbacks. Where a server is named, `local` is that server's name for its model.
    #[must_use]
    pub fn with_flags(
        mut self,
        model: Option<&str>,
        base_url: Option<&str>,
        env: &dyn Fn(&str) -> Option<String>,
    ) -> Self {
        if let Some(url) = base_url {
            self.base_url = Some(url.to_owned());
            self.preset.take_if(|preset| *preset == Preset::Local);
        }
        if model != Some(LOCAL) || names_a_server(&self, Env(env)) {
            self.model_name = model.map(str::to_owned).or(self.model_name);
            return self;
        }
        if !is_meant(&self, Env(env)) {
            let Self { temperature, max_tokens, idle_timeout_seconds, retries, .. } = self;
            self =
                Self { temperature, max_tokens, idle_timeout_seconds, retries, ..Self::default() };
        }
        Self { preset: Some(Preset::Local), ..self }
    }

    /// The folder or file that an embedded model may be read from, as the config writes it.
    pub fn embedded_path(&self) -> Option<&str> {
        self.model_name
            .as_deref()
            .filter(|name| self.preset == Some(Preset::Local) && *name != LOCAL)
    }
}

pub(super) fn is_meant(config: &ModelConfig, env: Env<'_>) -> bool {
    let by_name = config.model_name.as_deref() == Some(LOCAL)
        && (config.preset, config.provider, &config.script) == (None, None, &None)
        && !names_a_server(config, env);
    by_name || config.preset == Some(Preset::Local)
}

fn names_a_server(config: &ModelConfig, env: Env<'_>) -> bool {
    let in_env = |provider| env.usual(provider, "BASE_URL").is_some();
    config.base_url.is_some()
        || match config.preset {
            Some(Preset::Ollama | Preset::LlamaCpp) => true,
            Some(Preset::Openai) => in_env(Provider::OpenaiCompatible),
            Some(Preset::Anthropic) => in_env(Provider::Anthropic),
            Some(_) => false,
            None => {
                let local =
                    ModelConfig { model_name: Some(LOCAL.to_owned()), ..ModelConfig::default() };
                in_env(config.provider.unwrap_or_else(|| guess_provider(&local, env)))
            }
        }
}

/// The model that `config` names, if all its settings apply to a model without a server.
pub(super) fn name(config: &ModelConfig) -> Result<&str, SetupError> {
    let for_servers = [
        ("provider", config.provider.is_some()),
        ("base_url", config.base_url.is_some()),
        ("api_key_env", config.api_key_env.is_some()),
        ("api_key_header", config.api_key_header.is_some()),
        ("headers", !config.headers.is_empty()),
        ("script", config.script.is_some()),
        ("quirks", config.quirks != Quirks::default()),
    ];
    match for_servers.into_iter().find(|(_, is_set)| *is_set) {
        Some((key, _)) => {
            Err(SetupError::setting(key, "does not apply to the embedded model; remove it"))
        }
        None => Ok(config.embedded_path().unwrap_or(DEFAULT_MODEL)),
    }
}
