//! Asks a server how much its model can hold. Any failed or odd answer means "unknown".

use std::time::Duration;

use reqwest::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use super::config::Prices;
use super::http::Endpoint;
use super::json::{items, string};
use super::preset::{Preset, Provider};

const TIMEOUT: Duration = Duration::from_secs(5);
/// OpenRouter's list of models is the longest answer, at about a megabyte.
const MAX_BYTES: usize = 16 << 20;
/// A smaller number is taken for a placeholder.
const MIN_TOKENS: u32 = 256;

/// How many tokens a model takes and gives, as far as that is known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Capacity {
    /// Of a request and its reply together.
    pub window: Option<u32>,
    /// Of one reply.
    pub reply: Option<u32>,
}

/// What a server says of its model.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Discovery {
    pub capacity: Capacity,
    pub prices: Option<Prices>,
}

/// The server is down, so it is worth asking again later.
#[derive(Debug)]
pub(super) struct Unreachable;

type Answer<T> = Result<T, Unreachable>;

impl Endpoint {
    pub(super) async fn discover(&self, model: &str) -> Answer<Discovery> {
        let window = match (self.server.provider, self.server.preset) {
            _ if self.server.is_vertex() => None,
            (_, Some(Preset::Ollama)) => self.ask_ollama(model).await?,
            (_, Some(Preset::LlamaCpp)) => self.ask_llama_cpp(model).await?,
            (Provider::Anthropic, _) => {
                let card = self.get(self.url(0, &["models", model])).await?;
                return Ok(discovery(&card["max_input_tokens"], &card["max_tokens"]));
            }
            (_, Some(Preset::Gemini)) => return self.ask_gemini(model).await,
            (_, Some(Preset::Openrouter)) => return self.ask_list(model).await,
            // The lists of the other vendors give no sizes.
            (_, Some(_)) => None,
            (_, None) => {
                let listed = self.ask_list(model).await?;
                if listed.capacity.window.is_some() || !self.server.is_local() {
                    return Ok(listed);
                }
                match self.ask_llama_cpp(model).await? {
                    None => self.ask_ollama(model).await?,
                    window => window,
                }
            }
        };
        Ok(Discovery { capacity: Capacity { window, reply: None }, prices: None })
    }

    /// vLLM and OpenRouter give sizes in the list of models.
    async fn ask_list(&self, model: &str) -> Answer<Discovery> {
        let list = self.get(self.url(0, &["models"])).await?;
        let card = match items(&list["data"]) {
            [only] if model == "default" => Some(only),
            all => all.iter().find(|card| card["id"] == model),
        };
        let card = card.unwrap_or(&Value::Null);
        let window = card.get("max_model_len").unwrap_or(&card["context_length"]);
        let found = discovery(window, &card["top_provider"]["max_completion_tokens"]);
        Ok(Discovery { prices: prices(&card["pricing"]), ..found })
    }

    async fn ask_gemini(&self, model: &str) -> Answer<Discovery> {
        let url = self.url(1, &["models", model.trim_start_matches("models/")]);
        let card = self.fetch(Method::GET, url, TIMEOUT, |request| {
            // The native API takes the key in another header than the one for OpenAI's clients.
            let headers = request.headers_mut();
            let key = self.server.key.as_ref().and_then(|key| key.secret.parse().ok());
            if let Some(key) = key.filter(|_| headers.remove("authorization").is_some()) {
                headers.insert("x-goog-api-key", key);
            }
        });
        let card = card.await?;
        Ok(discovery(&card["inputTokenLimit"], &card["outputTokenLimit"]))
    }

    async fn ask_llama_cpp(&self, model: &str) -> Answer<Option<u32>> {
        let mut url = self.beside_the_api(&["props"]);
        // A router wants to know which model is meant, and a plain server does not mind.
        url.query_pairs_mut().append_pair("model", model);
        Ok(tokens(&self.get(url).await?["default_generation_settings"]["n_ctx"]))
    }

    /// Ollama's window depends on the machine, and is certain only for a model that is loaded.
    async fn ask_ollama(&self, model: &str) -> Answer<Option<u32>> {
        let window_in = |loaded: &Value| {
            let is_meant = |it: &&Value| {
                let name = string(it.get("name").unwrap_or(&it["model"]));
                name == model || name.strip_suffix(":latest") == Some(model)
            };
            tokens(&items(&loaded["models"]).iter().find(is_meant)?["context_length"])
        };
        let loaded = self.get(self.beside_the_api(&["api", "ps"])).await?;
        let is_ollama = loaded["models"].is_array() || self.server.preset == Some(Preset::Ollama);
        if window_in(&loaded).is_some() || !is_ollama {
            return Ok(window_in(&loaded));
        }
        let card = self.post_to_ollama("show", model, TIMEOUT).await?;
        let set = string(&card["parameters"]).lines().find_map(|line| line.strip_prefix("num_ctx"));
        if let Some(window) = set.and_then(|size| tokens(&size.trim().parse::<u32>().ok().into())) {
            return Ok(Some(window));
        }
        // A request without a prompt loads the model, as the first real one would have to.
        self.post_to_ollama("generate", model, self.idle).await?;
        Ok(window_in(&self.get(self.beside_the_api(&["api", "ps"])).await?))
    }

    async fn post_to_ollama(&self, action: &str, model: &str, wait: Duration) -> Answer<Value> {
        let (url, body) = (self.beside_the_api(&["api", action]), json!({ "model": model }));
        self.fetch(Method::POST, url, wait, |it| *it.body_mut() = Some(body.to_string().into()))
            .await
    }

    fn beside_the_api(&self, segments: &[&str]) -> Url {
        self.url(usize::from(self.api.path().ends_with("/v1")), segments)
    }

    /// The API's URL, less its last `up` segments, and then `segments`.
    fn url(&self, up: usize, segments: &[&str]) -> Url {
        let mut url = self.api.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            (0..up).fold(path.pop_if_empty(), |path, _| path.pop()).extend(segments);
        }
        url
    }

    async fn get(&self, url: Url) -> Answer<Value> {
        self.fetch(Method::GET, url, TIMEOUT, |_| {}).await
    }

    /// The JSON of a good answer, and `null` for any other.
    async fn fetch(
        &self,
        method: Method,
        url: Url,
        wait: Duration,
        adjust: impl FnOnce(&mut reqwest::Request),
    ) -> Answer<Value> {
        let request = self.request(method, url).map_err(|_| Unreachable)?;
        let (client, request) = request.timeout(wait.min(self.idle)).build_split();
        let mut request = request.map_err(|_| Unreachable)?;
        adjust(&mut request);
        let mut response = match client.execute(request).await {
            Ok(response) if response.status().is_success() => response,
            Err(error) if error.is_connect() || error.is_timeout() => return Err(Unreachable),
            // llama.cpp answers so while it loads its model.
            Ok(response) if response.status() == 503 => return Err(Unreachable),
            _ => return Ok(Value::Null),
        };
        let mut bytes = Vec::new();
        while bytes.len() < MAX_BYTES
            && let Ok(Some(chunk)) = response.chunk().await
        {
            bytes.extend(chunk);
        }
        Ok(serde_json::from_slice(&bytes).unwrap_or_default())
    }
}

fn discovery(window: &Value, reply: &Value) -> Discovery {
    Discovery { capacity: Capacity { window: tokens(window), reply: tokens(reply) }, prices: None }
}

fn tokens(count: &Value) -> Option<u32> {
    u32::try_from(count.as_u64()?).ok().filter(|count| *count >= MIN_TOKENS)
}

/// OpenRouter gives the dollars of one token, as text.
fn prices(pricing: &Value) -> Option<Prices> {
    let price = |key: &str| {
        let each = pricing[key].as_str()?.parse::<f64>().ok()?;
        Some(each * 1e6).filter(|price| price.is_finite() && *price >= 0.0)
    };
    Some(Prices {
        input: price("prompt")?,
        output: price("completion")?,
        cache_read: price("input_cache_read"),
        cache_write: price("input_cache_write"),
    })
}
