//! Turns the `model:` section and the environment into models.

use std::path::Path;
use std::time::Duration;

use tokio::sync::OnceCell;

use super::client::{Backend, Model};
use super::codec::Codec;
use super::config::{ModelConfig, Prices};
use super::defaults::{self, Target};
use super::embedded::{self, Embedded};
use super::error::SetupError;
use super::headers::Headers;
use super::http::Endpoint;
use super::preset::{Preset, Provider};
use super::pricing::Listing;
use super::script::Script;
use super::server::{Env, Server, usual_variable};

const DEFAULT_RETRIES: u32 = 3;
/// A model on a CPU can read its prompt for minutes before it says anything.
const DEFAULT_IDLE_SECONDS: f64 = 900.0;
const MAX_IDLE_SECONDS: f64 = 86_400.0;
/// Paddock must know what these say.
const RESERVED_FIELDS: [&str; 7] =
    ["messages", "input", "system", "instructions", "tools", "n", "stream"];

impl Model {
    /// The configured model, then its fallbacks. `root` is the folder that paths are relative
    /// to, and `env` looks up an environment variable. No connection is made.
    pub fn chain(
        config: &ModelConfig,
        root: &Path,
        env: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Vec<Self>, SetupError> {
        let mut chain = vec![build(config, root, Env(env), None)?];
        for (number, fallback) in config.flatten().into_iter().enumerate().skip(1) {
            let first = chain.iter().find_map(Self::server);
            let model = build(&inherit(fallback, config, Env(env)), root, Env(env), first);
            chain
                .push(model.map_err(|error| SetupError::Fallback { number, error: error.into() })?);
        }
        Ok(chain)
    }
}

/// A fallback that names no server is another model on the first one.
fn inherit(fallback: &ModelConfig, first: &ModelConfig, env: Env<'_>) -> ModelConfig {
    let mut own = fallback.clone();
    if own.provider.is_none()
        && own.preset.is_none()
        && own.base_url.is_none()
        && own.script.is_none()
    {
        (own.provider, own.preset) = (first.provider, first.preset);
        own.base_url.clone_from(&first.base_url);
        // Where the config names no server either, the two names may lead to two vendors.
        let origin = |config: &ModelConfig| {
            let keyless = ModelConfig { api_key_env: Some(String::new()), ..config.clone() };
            Server::resolve(&keyless, env, None).ok().map(|server| server.origin())
        };
        if origin(&own) == origin(first) {
            own.api_key_env = own.api_key_env.or_else(|| first.api_key_env.clone());
            own.api_key_header = own.api_key_header.or_else(|| first.api_key_header.clone());
            own.headers = first.headers.clone().into_iter().chain(own.headers).collect();
        }
        own.tool_protocol = own.tool_protocol.or(first.tool_protocol);
        own.quirks = own.quirks.or(first.quirks.clone());
    }
    own.max_tokens = own.max_tokens.or(first.max_tokens);
    own.retries = own.retries.or(first.retries);
    own.idle_timeout_seconds = own.idle_timeout_seconds.or(first.idle_timeout_seconds);
    own
}

fn build(
    config: &ModelConfig,
    root: &Path,
    env: Env<'_>,
    first: Option<&Server>,
) -> Result<Model, SetupError> {
    check_ranges(config)?;
    let idle = Duration::from_secs_f64(config.idle_timeout_seconds.unwrap_or(DEFAULT_IDLE_SECONDS));
    let (name, codec, backend) = match (config.provider, &config.script) {
        _ if embedded::is_meant(config, env) => {
            let name = embedded::name(config)?;
            let model = Embedded::new(name, config, root, env, idle)?;
            (name.to_owned(), Codec::Embedded, Backend::Embedded(model.into()))
        }
        (None | Some(Provider::Script), Some(path)) => {
            let name = config.model_name.clone().unwrap_or_else(|| "script".into());
            (name, Codec::Chat, Backend::Script(Script::read(&root.join(path))?))
        }
        (Some(Provider::Script), None) => {
            return Err(SetupError::setting("script", "must name the file of replies to play"));
        }
        (Some(_), Some(_)) => {
            return Err(SetupError::setting("script", "needs `provider: script`"));
        }
        (_, None) => {
            let server = Server::resolve(config, env, first).map_err(|error| match error {
                SetupError::MissingKey { .. } if names_nothing(config, env) => SetupError::NoModel,
                error => error,
            })?;
            let (name, codec) =
                (model_name(config, &server, env)?, defaults::codec(config, &server));
            let headers = Headers::new(config, &server, env)?;
            (name, codec, Backend::Server(Endpoint::new(server, codec, headers, idle).into()))
        }
    };
    let server = match &backend {
        Backend::Server(endpoint) => Some(&endpoint.server),
        Backend::Embedded(_) | Backend::Script(_) => None,
    };
    let target = Target { config, name: &name, codec, server };
    Ok(Model {
        encoder: target.encoder(),
        encoder_v1: target.encoder_v1(),
        assumed_window: target.assumed_window(),
        context_window: config.context_window,
        retries: config.retries.unwrap_or(DEFAULT_RETRIES),
        prices: config.prices,
        listing: server.filter(|_| target.is_hosted()).map(|server| Listing::new(server, &name)),
        discovered: OnceCell::new(),
        backend,
    })
}

fn names_nothing(config: &ModelConfig, env: Env<'_>) -> bool {
    let set = [&config.base_url, &config.model_name, &config.api_key_env]
        .into_iter()
        .any(Option::is_some);
    let providers = [Provider::OpenaiCompatible, Provider::Anthropic];
    let in_env = providers.into_iter().any(|provider| env.mentions(provider));
    !set && !in_env && config.provider.is_none() && config.preset.is_none()
}

fn model_name(config: &ModelConfig, server: &Server, env: Env<'_>) -> Result<String, SetupError> {
    let name = config.model_name.clone().or_else(|| env.usual(server.provider, "MODEL"));
    // llama.cpp and its like serve one model under any name.
    let any = server.is_local() && server.preset != Some(Preset::Ollama);
    name.or_else(|| any.then(|| "default".into())).ok_or_else(|| {
        let variable = usual_variable(server.provider, "MODEL");
        SetupError::setting(
            "model_name",
            format!("is missing: set it or {variable}, or pass --model (`--model local` needs no server)"),
        )
    })
}

fn check_ranges(config: &ModelConfig) -> Result<(), SetupError> {
    let require = |holds: bool, key, problem: &str| {
        holds.then_some(()).ok_or_else(|| SetupError::setting(key, problem))
    };
    let temperature = config.temperature.is_none_or(|value| (0.0..=2.0).contains(&value));
    require(temperature, "temperature", "must be from 0 to 2")?;
    require(config.max_tokens != Some(0), "max_tokens", "must be at least 1")?;
    require(config.context_window != Some(0), "context_window", "must be at least 1")?;
    let idle =
        config.idle_timeout_seconds.is_none_or(|idle| idle > 0.0 && idle <= MAX_IDLE_SECONDS);
    require(idle, "idle_timeout_seconds", "must be more than 0 and at most 86400")?;
    let each = |it: &Prices| [Some(it.input), Some(it.output), it.cache_read, it.cache_write];
    let mut prices = config.prices.iter().flat_map(each).flatten();
    require(prices.all(|price| price.is_finite() && price >= 0.0), "prices", "must be 0 or more")?;
    match RESERVED_FIELDS.into_iter().find(|&field| config.extra_body.contains_key(field)) {
        Some(field) => Err(SetupError::setting(
            "extra_body",
            format!("cannot set `{field}`, which Paddock decides"),
        )),
        None => Ok(()),
    }
}
