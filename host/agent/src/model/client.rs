//! One model, ready to be asked.

use std::time::Duration;

use serde_json::{Map, Value};

use super::codec::{Codec, Settings};
use super::config::Prices;
use super::conversation::{Prompt, Reply, ToolSpec, Usage};
use super::error::{ModelError, Next};
use super::history::Request;
use super::http::Endpoint;
use super::script::Script;
use super::server::Server;
use super::text::{self, Form, Live};

const FIRST_DELAY: Duration = Duration::from_millis(400);
const MAX_DELAY: Duration = Duration::from_secs(30);
/// A server that asks for more than this is as good as down.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(120);

/// A model and its settings. [`Model::chain`] makes them.
#[derive(Debug)]
pub struct Model {
    pub(super) codec: Codec,
    pub(super) settings: Settings,
    pub(super) backend: Backend,
    pub(super) native_tools: bool,
    pub(super) context_window: Option<u32>,
    pub(super) retries: u32,
    pub(super) prices: Option<Prices>,
    pub(super) extra_body: Map<String, Value>,
}

#[derive(Debug)]
pub(super) enum Backend {
    Server(Box<Endpoint>),
    Script(Script),
}

impl Model {
    /// The server's name for the model.
    pub fn name(&self) -> &str {
        &self.settings.model
    }

    /// The server's scheme, host and port, or `None` for a script.
    pub fn origin(&self) -> Option<String> {
        self.server().map(Server::origin)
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
        self.settings.max_tokens
    }

    /// Whether tools go through the API's own fields and not the text protocol.
    pub fn native_tools(&self) -> bool {
        self.native_tools
    }

    /// The exact body to send. The same prompt always gives the same body.
    pub fn encode(&self, prompt: &Prompt<'_>) -> Value {
        let request = if self.native_tools {
            Request::native(prompt, &self.settings)
        } else {
            text::request(prompt, self.form())
        };
        let mut body = self.codec.encode(&request, &self.settings);
        if let Value::Object(fields) = &mut body {
            fields.extend(self.extra_body.clone());
            fields.retain(|_, value| !value.is_null());
        }
        body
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
        let mut live = Live::new(self.native_tools, on_text);
        let mut reply = match &self.backend {
            Backend::Script(script) => script.play(ordinal)?,
            Backend::Server(endpoint) => {
                let decoder = self.codec.decoder(&self.settings);
                endpoint.post(body, decoder, &mut |piece| live.push(piece)).await?
            }
        };
        if self.native_tools {
            text::separate_thought(&mut reply);
        } else {
            text::read(&mut reply, tools);
        }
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

    /// What `usage` costs, if prices are configured.
    pub fn cost(&self, usage: Usage) -> Option<f64> {
        let Prices { input, output } = self.prices?;
        Some((usage.input as f64 * input + usage.output as f64 * output) / 1e6)
    }

    /// The words that ask for a corrected reply after [`Stop::Unparsed`](super::Stop::Unparsed).
    pub fn correction(&self, problem: &str, tools: &[ToolSpec]) -> String {
        text::correction(problem, tools, self.form())
    }

    pub(super) fn server(&self) -> Option<&Server> {
        match &self.backend {
            Backend::Server(endpoint) => Some(&endpoint.server),
            Backend::Script(_) => None,
        }
    }

    fn form(&self) -> Form {
        let quirks = &self.settings.quirks;
        if quirks.response_format == Some(true) {
            Form::Json { unions: quirks.schema_unions != Some(false) }
        } else {
            Form::Tagged
        }
    }
}
