//! Which server a `model:` section means, and which key that server may be shown.

use std::fmt;

use url::{Host, Url};

use super::config::ModelConfig;
use super::error::SetupError;
use super::preset::{Preset, Provider};
use super::quirks::is_hosted_family;

/// The environment, with empty variables taken as unset.
#[derive(Clone, Copy)]
pub(super) struct Env<'a>(pub &'a dyn Fn(&str) -> Option<String>);

impl Env<'_> {
    pub(super) fn get(self, name: &str) -> Option<String> {
        (self.0)(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
    }

    /// One of a provider's usual variables, such as `OPENAI_MODEL`.
    pub(super) fn usual(self, provider: Provider, suffix: &str) -> Option<String> {
        self.get(&usual_variable(provider, suffix))
    }

    pub(super) fn mentions(self, provider: Provider) -> bool {
        ["API_KEY", "BASE_URL", "MODEL"].iter().any(|suffix| self.usual(provider, suffix).is_some())
    }
}

pub(super) fn usual_variable(provider: Provider, suffix: &str) -> String {
    format!("{}_{suffix}", if provider == Provider::Anthropic { "ANTHROPIC" } else { "OPENAI" })
}

/// An API key and the variable that it came from.
#[derive(Clone)]
pub(super) struct Key {
    pub variable: String,
    pub secret: String,
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "${}", self.variable)
    }
}

#[derive(Clone, Debug)]
pub(super) struct Server {
    pub provider: Provider,
    pub preset: Option<Preset>,
    pub base_url: Url,
    pub key: Option<Key>,
    /// Where the key was looked for, even if in vain.
    pub key_variable: Option<String>,
}

/// Holds a key that a gateway for Anthropic's API wants after `Bearer`.
pub(super) const ANTHROPIC_AUTH_TOKEN: &str = "ANTHROPIC_AUTH_TOKEN";

impl Server {
    /// `first` is the server of the first model, when this one is a fallback's.
    pub(super) fn resolve(
        config: &ModelConfig,
        env: Env<'_>,
        first: Option<&Self>,
    ) -> Result<Self, SetupError> {
        let configured = config.base_url.as_deref().map(|url| parse(url, "it")).transpose()?;
        let known = config.preset.or_else(|| configured.as_ref().and_then(Preset::of_url));
        let provider = config.provider.or(known.map(Preset::provider));
        let provider = provider.unwrap_or_else(|| guess_provider(config, env));
        let maker =
            if provider == Provider::Anthropic { Preset::Anthropic } else { Preset::Openai };

        let variable = usual_variable(provider, "BASE_URL");
        let from_env = env.get(&variable);
        let base_url = match (configured, config.preset.unwrap_or(maker), &from_env) {
            (Some(url), ..) => url,
            (None, preset, Some(url)) if preset == maker => parse(url, &variable)?,
            (None, preset, _) => parse(preset.base_url(), "it")?,
        };
        let preset = config.preset.or_else(|| Preset::of_url(&base_url));
        let mut server = Self { provider, preset, base_url, key: None, key_variable: None };

        let usual = usual_key_variable(provider, env);
        let is_here = |url: &Url| url.origin() == server.base_url.origin();
        let named_by_env =
            from_env.is_some_and(|url| Url::parse(&url).is_ok_and(|url| is_here(&url)));
        let variable = match (&config.api_key_env, first) {
            (Some(named), _) => {
                Some(checked_name("api_key_env", named)?).filter(|name| !name.is_empty())
            }
            (None, Some(first)) if is_here(&first.base_url) => {
                first.key.as_ref().map(|key| key.variable.clone())
            }
            _ if named_by_env && env.get(&usual).is_some() => Some(usual),
            _ if preset == Some(Preset::Anthropic) && provider == Provider::Anthropic => {
                Some(usual)
            }
            _ if preset.is_some() => preset.and_then(Preset::key_variable).map(str::to_owned),
            (None, None) => Some(usual),
            // The usual variable holds the key of some other server.
            (None, Some(_)) if server.is_local() => None,
            (None, Some(_)) => {
                let origin = server.origin();
                let problem =
                    format!("must name the variable with the key for {origin} (\"\" for none)");
                return Err(SetupError::setting("api_key_env", problem));
            }
        };
        server.key_variable.clone_from(&variable);
        server.key = variable.map(|variable| server.read_key(variable, env)).transpose()?.flatten();
        Ok(server)
    }

    fn read_key(&self, variable: String, env: Env<'_>) -> Result<Option<Key>, SetupError> {
        match env.get(&variable) {
            Some(secret) if secret.bytes().all(|byte| byte.is_ascii_graphic()) => {
                Ok(Some(Key { variable, secret }))
            }
            Some(_) => Err(SetupError::setting(
                "api_key_env",
                format!("is {variable}, whose value has a space or a character that no key has"),
            )),
            None if self.is_local() => Ok(None),
            None => Err(SetupError::MissingKey { variable, server: self.origin() }),
        }
    }

    /// Safe to show: the path and query may hold a token.
    pub(super) fn origin(&self) -> String {
        self.base_url.origin().ascii_serialization()
    }

    /// Whether the URL is that of one Claude model on Vertex AI, which names the method too.
    pub(super) fn is_vertex(&self) -> bool {
        [":streamRawPredict", ":rawPredict"].iter().any(|it| self.base_url.path().ends_with(it))
    }

    pub(super) fn is_loopback(&self) -> bool {
        match self.base_url.host() {
            Some(Host::Ipv4(ip)) => ip.is_loopback() || ip.is_unspecified(),
            Some(Host::Ipv6(ip)) => ip.to_canonical().is_loopback() || ip.is_unspecified(),
            Some(Host::Domain(name)) => name.rsplit('.').next() == Some("localhost"),
            None => false,
        }
    }

    /// Whether a vendor runs the model of that name, rather than the user.
    pub(super) fn is_hosted(&self, model: &str) -> bool {
        match self.preset {
            Some(preset) => !preset.is_self_hosted(),
            None => {
                !self.is_local()
                    || self.provider != Provider::OpenaiCompatible
                    || is_hosted_family(model)
            }
        }
    }

    /// On this machine or its own network.
    pub(super) fn is_local(&self) -> bool {
        let nearby = match self.base_url.host() {
            Some(Host::Ipv4(ip)) => ip.is_private(),
            Some(Host::Ipv6(ip)) => ip.is_unique_local(),
            Some(Host::Domain(name)) => name
                .rsplit_once('.')
                .is_none_or(|(_, top)| matches!(top, "local" | "internal" | "lan")),
            None => false,
        };
        nearby || self.is_loopback()
    }
}

fn usual_key_variable(provider: Provider, env: Env<'_>) -> String {
    let usual = usual_variable(provider, "API_KEY");
    let has_token = provider == Provider::Anthropic && env.get(ANTHROPIC_AUTH_TOKEN).is_some();
    if has_token && env.get(&usual).is_none() { ANTHROPIC_AUTH_TOKEN.to_owned() } else { usual }
}

/// Anthropic, if the environment or the model's name points there and not to OpenAI.
pub(super) fn guess_provider(config: &ModelConfig, env: Env<'_>) -> Provider {
    let (anthropic, openai) = (Provider::Anthropic, Provider::OpenaiCompatible);
    let only_anthropic =
        |suffix| env.usual(anthropic, suffix).is_some() && env.usual(openai, suffix).is_none();
    let is_anthropic = match &config.model_name {
        _ if config.base_url.is_some() => false,
        Some(name) if name.starts_with("claude") => env.usual(openai, "BASE_URL").is_none(),
        Some(_) => only_anthropic("BASE_URL") && !env.mentions(openai),
        None => only_anthropic("MODEL") || (env.mentions(anthropic) && !env.mentions(openai)),
    };
    if is_anthropic { anthropic } else { openai }
}

/// The error does not quote the URL, which may hold a password.
fn parse(url: &str, source: &str) -> Result<Url, SetupError> {
    let problem = match Url::parse(url) {
        Ok(url) if !url.username().is_empty() || url.password().is_some() => {
            "holds a user name or password; put the key in a variable and name that in `api_key_env`"
        }
        Ok(url) if matches!(url.scheme(), "http" | "https") => return Ok(url),
        _ => "must be a URL such as http://127.0.0.1:8080/v1",
    };
    Err(SetupError::setting("base_url", format!("cannot be used: {source} {problem}")))
}

/// People paste the key itself here, and then it must not be quoted back as a variable's name.
pub(super) fn checked_name(setting: &'static str, name: &str) -> Result<String, SetupError> {
    let plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if plain && (name.len() < 30 || !name.contains(|c: char| c.is_ascii_lowercase())) {
        return Ok(name.to_owned());
    }
    Err(SetupError::setting(
        setting,
        "must be the name of a variable, such as OPENAI_API_KEY, not a key",
    ))
}
