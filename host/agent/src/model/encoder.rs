//! From a prompt to the body of a request, with no I/O.

use std::borrow::Cow;

use serde_json::{Map, Value};

use super::ToolSpec;
use super::codec::Codec;
use super::conversation::Prompt;
use super::discovery::Capacity;
use super::history::Request;
use super::settings::Settings;
use super::structured::{self, Structured};
use super::text::{self, Form, Schema};

/// A model's API and all that goes into each of its requests.
#[derive(Clone, Debug)]
pub(crate) struct Encoder {
    pub(super) codec: Codec,
    pub(super) settings: Settings,
    pub(super) native_tools: bool,
    pub(super) extra_body: Map<String, Value>,
    /// Whether `max_tokens` is only a guess, which what is known of the model overrules.
    pub(super) guesses_cap: bool,
}

impl Encoder {
    /// This encoder, for a model of that `capacity`.
    pub(crate) fn fitted_to(&self, capacity: Capacity) -> Cow<'_, Self> {
        /// Less would leave no room to think.
        const LEAST: u32 = 4096;

        let Some(guess) = self.settings.max_tokens.filter(|_| self.guesses_cap) else {
            return Cow::Borrowed(self);
        };
        // A request may take 70% of the window, and some servers refuse a cap past the rest.
        let rest = capacity.window.map_or(u32::MAX, |window| (window / 10 * 3).max(LEAST));
        let mut fitted = self.clone();
        fitted.settings.max_tokens = Some(capacity.reply.unwrap_or(guess).min(rest));
        Cow::Owned(fitted)
    }

    pub(crate) fn max_tokens(&self) -> Option<u32> {
        self.settings.max_tokens
    }

    /// The body for `prompt`. With a `cache_key`, it asks to be cached for the requests that follow.
    pub(crate) fn encode(&self, prompt: &Prompt<'_>, cache_key: Option<&str>) -> Value {
        self.encode_typed(prompt, cache_key, None)
    }

    /// The same, asking the server to hold an answer to the schema `output` where it can.
    pub(crate) fn encode_typed(
        &self,
        prompt: &Prompt<'_>,
        cache_key: Option<&str>,
        output: Option<&Value>,
    ) -> Value {
        let request = if self.native_tools {
            let mut request = Request::native(prompt, &self.settings);
            let sent = output
                .and_then(|it| structured::for_server(it, self.codec, &self.settings, prompt));
            if let Some(Structured { schema, is_strict }) = sent {
                (request.reply_schema, request.is_loose) = (Some(schema), !is_strict);
            }
            request
        } else {
            text::request(prompt, self.form())
        };
        let mut body = self.codec.encode(&Request { cache_key, ..request }, &self.settings);
        if let Value::Object(fields) = &mut body {
            fields.extend(self.extra_body.clone());
            fields.retain(|_, value| !value.is_null());
            // What grows goes last, as it does in the prompt.
            let history = ["messages", "input"].map(|key| fields.shift_remove_entry(key));
            fields.extend(history.into_iter().flatten());
        }
        body
    }

    pub(crate) fn correction(&self, problem: &str, tools: &[ToolSpec]) -> String {
        text::correction(problem, tools, self.form())
    }

    fn form(&self) -> Form {
        let Settings { quirks, strict_schemas, .. } = &self.settings;
        match (quirks.response_format, quirks.schema_unions) {
            (None | Some(false), _) => Form::Tagged,
            _ if *strict_schemas => Form::Json(Schema::Strict),
            (_, Some(false)) => Form::Json(Schema::Flat),
            _ => Form::Json(Schema::Unions),
        }
    }
}
