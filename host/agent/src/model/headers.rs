//! The headers of every request to a model server: the key, and those that the config adds.

use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};

use super::config::{HeaderSource, ModelConfig};
use super::error::SetupError;
use super::preset::Provider;
use super::server::{ANTHROPIC_AUTH_TOKEN, Env, Server, checked_name};

const ANTHROPIC_VERSION: &str = "2023-06-01";
/// These frame the request, so the client decides them.
const RESERVED: [&str; 6] =
    ["host", "connection", "content-length", "content-type", "transfer-encoding", "upgrade"];

pub(super) struct Headers {
    pub map: HeaderMap,
    /// The values that came from variables, which no message may quote.
    pub secrets: Vec<String>,
}

impl std::fmt::Debug for Headers {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_set().entries(self.map.keys()).finish()
    }
}

impl Headers {
    pub(super) fn new(
        config: &ModelConfig,
        server: &Server,
        env: Env<'_>,
    ) -> Result<Self, SetupError> {
        let mut headers = Self { map: HeaderMap::new(), secrets: Vec::new() };
        if server.provider == Provider::Anthropic && !server.is_vertex() {
            headers.map.insert("anthropic-version", HeaderValue::from_static(ANTHROPIC_VERSION));
        }
        let key_header = key_header(config, server)?;
        if let Some(key) = &server.key {
            let scheme = if key_header == AUTHORIZATION { "Bearer " } else { "" };
            headers.set(key_header, &format!("{scheme}{}", key.secret))?;
            headers.secrets.push(key.secret.clone());
        }
        for (name, source) in &config.headers {
            let value = match source {
                HeaderSource::Text(text) => text.clone(),
                HeaderSource::Env { env: variable } => {
                    let variable = checked_name("headers", variable)?;
                    let problem = format!("takes {name:?} from {variable}, which is not set");
                    let value =
                        env.get(&variable).ok_or(SetupError::setting("headers", problem))?;
                    // A server may quote `Bearer TOKEN` without its first word.
                    headers.secrets.extend(value.rsplit(' ').next().map(str::to_owned));
                    value
                }
            };
            headers.set(header_name("headers", name)?, &value)?;
        }
        Ok(headers)
    }

    fn set(&mut self, name: HeaderName, value: &str) -> Result<(), SetupError> {
        let mut value = HeaderValue::from_str(value).map_err(|_| {
            let problem = format!("gives {name} a line break or another control character");
            SetupError::setting("headers", problem)
        })?;
        value.set_sensitive(true);
        self.map.insert(name, value);
        Ok(())
    }
}

fn key_header(config: &ModelConfig, server: &Server) -> Result<HeaderName, SetupError> {
    let is_token = server.key.as_ref().is_some_and(|key| key.variable == ANTHROPIC_AUTH_TOKEN);
    match &config.api_key_header {
        Some(name) => header_name("api_key_header", name),
        None if server.provider == Provider::Anthropic && !is_token && !server.is_vertex() => {
            Ok(HeaderName::from_static("x-api-key"))
        }
        None => Ok(AUTHORIZATION),
    }
}

/// A bad name is not quoted, since it may be a whole header with its secret.
fn header_name(setting: &'static str, name: &str) -> Result<HeaderName, SetupError> {
    let problem = match HeaderName::try_from(name) {
        Ok(name) if !RESERVED.contains(&name.as_str()) => return Ok(name),
        Ok(name) => format!("cannot set {name}, which Paddock decides"),
        Err(_) => "has a name that no header can have; write it like X-Team".to_owned(),
    };
    Err(SetupError::setting(setting, problem))
}
