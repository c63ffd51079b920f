//! The models that judge meaning: an [`Embedder`] and a [`Reranker`].

#[cfg(feature = "local-models")]
mod bert;
mod config;
#[cfg(feature = "local-models")]
mod encoder;
mod endpoint;
#[cfg_attr(not(feature = "local-models"), path = "no_local.rs")]
mod local;

use std::path::PathBuf;

use reqwest::ClientBuilder;

pub use self::config::{EmbeddingsConfig, RerankConfig};
use self::endpoint::Endpoint;
use self::local::Local;
use crate::http::root_cause;

/// Why a model gave no result: the cause and, if there is one, the cure. It never holds a key.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unavailable(String);

impl Unavailable {
    /// A URL's path and query may hold a token, so only the root cause is told.
    fn unreachable(server: &str, error: reqwest::Error) -> Self {
        Self(format!("{server} cannot be reached: {}", root_cause(&error.without_url())))
    }
}

/// Where models are found.
#[derive(Clone, Debug)]
pub struct Places {
    /// Where a relative path starts.
    pub root: PathBuf,
    /// Where downloads are kept.
    pub cache: PathBuf,
    /// Starts an HTTP client that can speak TLS.
    pub http: fn() -> ClientBuilder,
}

/// Turns texts into vectors of length 1. Nothing is loaded or contacted before the first text.
#[derive(Debug)]
pub struct Embedder {
    config: EmbeddingsConfig,
    backend: Backend,
}

#[derive(Debug)]
enum Backend {
    Endpoint(Endpoint),
    Local(Local),
}

impl Embedder {
    /// The model that `config` names.
    pub fn new(config: &EmbeddingsConfig, places: &Places) -> Self {
        let backend = match &config.base_url {
            Some(base_url) => Backend::Endpoint(Endpoint::new(base_url, config, places)),
            None => Backend::Local(Local::new(&config.model_name, places)),
        };
        Self { config: config.clone(), backend }
    }

    /// Differs between embedders whose vectors cannot be compared.
    pub fn identity(&self) -> String {
        let EmbeddingsConfig { model_name, base_url, passage_prefix, .. } = &self.config;
        let server = base_url.as_ref().map_or("", url::Url::as_str);
        super::version([model_name, server, passage_prefix].join("\0").as_bytes())
    }

    /// The name of the model, if its first use will have to download it.
    pub fn pending_download(&self) -> Option<&str> {
        match &self.backend {
            Backend::Endpoint(_) => None,
            Backend::Local(model) => model.pending_download(),
        }
    }

    /// The vector of a question.
    pub async fn query(&self, text: &str) -> Result<Vec<f32>, Unavailable> {
        let mut vectors = self.embed(vec![format!("{}{text}", self.config.query_prefix)]).await?;
        Ok(vectors.pop().unwrap_or_default())
    }

    /// One vector for each text, in order.
    pub async fn passages(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, Unavailable> {
        let prefix = &self.config.passage_prefix;
        self.embed(texts.iter().map(|text| format!("{prefix}{text}")).collect()).await
    }

    async fn embed(&self, texts: Vec<String>) -> Result<Vec<Vec<f32>>, Unavailable> {
        let vectors = match &self.backend {
            Backend::Endpoint(endpoint) => endpoint.embed(&texts).await?,
            Backend::Local(model) => model.embed(texts).await?,
        };
        let unusable = || Unavailable(format!("{} gave an empty vector", self.config.model_name));
        vectors.into_iter().map(|vector| normalised(vector).ok_or_else(unusable)).collect()
    }
}

fn normalised(mut vector: Vec<f32>) -> Option<Vec<f32>> {
    let length = vector.iter().map(|x| x * x).sum::<f32>().sqrt();
    vector.iter_mut().for_each(|x| *x /= length);
    length.is_normal().then_some(vector)
}

/// A cross-encoder, which reads a question beside each text. It is loaded on first use.
#[derive(Debug)]
pub struct Reranker(Local);

impl Reranker {
    /// The model that `config` names.
    pub fn new(config: &RerankConfig, places: &Places) -> Self {
        Self(Local::new(&config.model_name, places))
    }

    /// The name of the model, if its first use will have to download it.
    pub fn pending_download(&self) -> Option<&str> {
        self.0.pending_download()
    }

    /// How well each text answers `query`, from 0 to 1.
    pub async fn scores(&self, query: &str, texts: Vec<String>) -> Result<Vec<f64>, Unavailable> {
        let logits = self.0.judge(query.to_owned(), texts).await?;
        Ok(logits.into_iter().map(|logit| 1.0 / (1.0 + f64::from(-logit).exp())).collect())
    }
}
