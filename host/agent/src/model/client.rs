//! One model, ready to be asked.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio::sync::OnceCell;

use super::ToolSpec;
use super::codec::{Codec, binding};
use super::config::Prices;
use super::conversation::{CacheUsage, Prompt, Reply, Stop, Usage};
use super::discovery::{Capacity, Discovery};
use super::embedded::{Embedded, Preparation};
use super::encoder::Encoder;
use super::error::{ModelError, Next};
use super::http::Endpoint;
use super::pricing::Listing;
use super::script::Script;
use super::server::Server;
use super::text::{self, Live};

const FIRST_DELAY: Duration = Duration::from_millis(400);
const MAX_DELAY: Duration = Duration::from_secs(30);
/// A server that asks for more than this is as good as down.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(120);

/// A model and its settings. [`Model::chain`] makes them.
#[derive(Debug)]
pub struct Model {
    pub(crate) encoder: Encoder,
    /// The encoder that version 0.1.0 made of the same config.
    pub(crate) encoder_v1: Encoder,
    /// The window to go by when nothing is known of it. If it is smaller, an overflow shrinks it.
    pub(crate) assumed_window: u32,
    pub(super) backend: Backend,
    pub(super) context_window: Option<u32>,
    pub(super) retries: u32,
    pub(super) prices: Option<Prices>,
    pub(super) listing: Option<Listing>,
    pub(super) discovered: OnceCell<Discovery>,
}

#[derive(Debug)]
pub(super) enum Backend {
    Server(Box<Endpoint>),
    Embedded(Box<Embedded>),
    Script(Script),
}

impl Model {
    /// The server's name for the model.
    pub fn name(&self) -> &str {
        &self.encoder.settings.model
    }

    /// The server's scheme, host and port, or `None` for a script or the embedded model.
    pub fn origin(&self) -> Option<String> {
        self.server().map(Server::origin)
    }

    /// Whether it runs in this process.
    pub fn is_embedded(&self) -> bool {
        matches!(self.backend, Backend::Embedded(_))
    }

    /// Whether its replies come from a file.
    pub fn is_script(&self) -> bool {
        matches!(self.backend, Backend::Script(_))
    }

    /// The variable whose key is sent, if one is.
    pub fn key_variable(&self) -> Option<&str> {
        Some(&self.server()?.key.as_ref()?.variable)
    }

    /// The tokens that the model can hold, if the config says.
    pub fn context_window(&self) -> Option<u32> {
        self.context_window
    }

    /// The cap on each reply, if one is sent.
    pub fn max_tokens(&self) -> Option<u32> {
        self.encoder.fitted_to(self.capacity(Capacity::default())).max_tokens()
    }

    /// Whether tools go through the API's own fields and not the text protocol.
    pub fn native_tools(&self) -> bool {
        self.encoder.native_tools
    }

    /// The embedded model has no server to take the calls out of its text.
    pub(crate) fn reads_calls_from_text(&self) -> bool {
        !self.native_tools() || self.is_embedded()
    }

    /// The exact body to send. The same prompt always gives the same body.
    pub fn encode(&self, prompt: &Prompt<'_>) -> Value {
        self.encoder.fitted_to(self.capacity(Capacity::default())).encode(prompt, None)
    }

    /// Has `watcher` told how the download and conversion of an embedded model go.
    pub fn watch_preparation(&mut self, watcher: impl Fn(Preparation<'_>) + Send + Sync + 'static) {
        if let Backend::Embedded(embedded) = &mut self.backend {
            embedded.watch(Arc::new(watcher));
        }
    }

    /// Downloads and converts an embedded model, unless that has been done. The first request
    /// would do it too, but on the run's clock. Dropping the future keeps what was downloaded.
    pub async fn prepare(&self) -> Result<(), ModelError> {
        match &self.backend {
            Backend::Embedded(embedded) => embedded.prepare().await,
            Backend::Server(_) | Backend::Script(_) => Ok(()),
        }
    }

    /// Its size, where the config wins over what was `discovered`.
    pub(crate) fn capacity(&self, discovered: Capacity) -> Capacity {
        Capacity { window: self.context_window.or(discovered.window), ..discovered }
    }

    /// What the server says of its size, or else the table of hosted models. A server that answers
    /// is asked only once, and none is asked if the config gives the window.
    pub(crate) async fn discover(&self) -> Capacity {
        let (Backend::Server(endpoint), None) = (&self.backend, self.context_window) else {
            return Capacity::default();
        };
        let discovered = self.discovered.get_or_try_init(|| endpoint.discover(self.name())).await;
        let mut capacity = discovered.map(|it| it.capacity).unwrap_or_default();
        if let Some(listing) = self.listing.clone().filter(|_| capacity.window.is_none()) {
            capacity.window =
                tokio::task::spawn_blocking(move || listing.window()).await.ok().flatten();
        }
        capacity
    }

    /// Makes one attempt. Dropping the future cancels it.
    ///
    /// `ordinal` is the number of replies so far in this conversation, and picks a script's entry.
    /// `on_text` gets the reply's text as it comes, without protocol markup; if the attempt then
    /// fails, that text is void.
    pub async fn send(
        &self,
        body: &Value,
        ordinal: usize,
        tools: &[ToolSpec],
        on_text: &(dyn Fn(&str) + Sync),
    ) -> Result<Reply, ModelError> {
        self.send_json(body.to_string(), &|| body.clone(), ordinal, tools, on_text).await
    }

    /// The same for a body that has been written out. Few models need it parsed, which `body`
    /// gives, so a run that waits need not hold it twice.
    pub(crate) async fn send_json(
        &self,
        json: String,
        body: &(dyn Fn() -> Value + Sync),
        ordinal: usize,
        tools: &[ToolSpec],
        on_text: &(dyn Fn(&str) + Sync),
    ) -> Result<Reply, ModelError> {
        let Encoder { codec, settings, .. } = &self.encoder;
        let calls_in_text = self.reads_calls_from_text();
        let mut live = Live::new(!calls_in_text, on_text);
        let on_piece = &mut |piece: &str| live.push(piece);
        let mut reply = match &self.backend {
            Backend::Script(script) => script.play(ordinal)?,
            Backend::Embedded(embedded) => embedded.ask(&body(), on_piece).await?,
            Backend::Server(endpoint) => {
                endpoint.post(json, codec.decoder(settings), on_piece).await?
            }
        };
        if calls_in_text {
            text::read(&mut reply, tools);
        } else {
            text::separate_thought(&mut reply);
        }
        if !calls_in_text && !self.is_script() {
            text::read_bare_calls(&mut reply, tools);
        }
        if reply.stop == Stop::Refused {
            (reply.calls, reply.echo) = (Vec::new(), None);
        }
        if *codec == Codec::Anthropic && reply.echo.is_some() {
            reply.binding = Some(binding(&body()));
        }
        reply.cache = reply.cache.within(reply.usage.unwrap_or_default().input);
        live.finish(&reply.text);
        Ok(reply)
    }

    /// How long to wait after `failures` failed attempts in a row, of which `error` was the last.
    /// `None` means that the same request should not go to this model again.
    pub fn retry_delay(&self, error: &ModelError, failures: u32) -> Option<Duration> {
        if error.next != Next::Retry || failures > self.retries {
            return None;
        }
        let backoff = FIRST_DELAY.saturating_mul(2u32.saturating_pow(failures.saturating_sub(1)));
        let backoff = backoff.min(MAX_DELAY).mul_f64(rand::random_range(0.5..=1.0));
        let delay = error.retry_after.unwrap_or_default().max(backoff);
        (delay <= MAX_RETRY_AFTER).then_some(delay)
    }

    /// What `usage` costs with nothing cached, if the prices are known.
    pub fn cost(&self, usage: Usage) -> Option<f64> {
        self.cost_with_cache(usage, CacheUsage::default())
    }

    /// What `usage` costs when `cache` is part of it. The config's prices win over the server's,
    /// and those over the table of hosted models.
    pub fn cost_with_cache(&self, usage: Usage, cache: CacheUsage) -> Option<f64> {
        match self.prices.or_else(|| self.discovered.get()?.prices) {
            Some(prices) => Some(prices.cost(usage, cache)),
            None => self.listing.as_ref()?.cost(usage, cache),
        }
    }

    /// The words that ask for a corrected reply after [`Stop::Unparsed`](super::Stop::Unparsed).
    pub fn correction(&self, problem: &str, tools: &[ToolSpec]) -> String {
        self.encoder.correction(problem, tools)
    }

    pub(super) fn server(&self) -> Option<&Server> {
        match &self.backend {
            Backend::Server(endpoint) => Some(&endpoint.server),
            Backend::Embedded(_) | Backend::Script(_) => None,
        }
    }
}
