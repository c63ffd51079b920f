//! Reads a server's complaint, whether it came as an HTTP status or inside a stream.

use serde_json::Value;

use super::error::Next;
use super::json::filled;

/// How servers word a prompt that is too long.
const OVERFLOW: &[&str] = &[
    "context_length",
    "context length",
    "context_size",
    "context size",
    "context window",
    "context_window",
    "context limit",
    "prompt is too long",
    "prompt too long",
    "input is too long",
    "input too long",
    "too many tokens",
    "too many input tokens",
    "token limit",
    "maximum prompt length",
    "max_model_len",
    "maximum model length",
    "reduce the length",
    "range of input length",
    "input token count",
    "input tokens exceed",
    "request_too_large",
    "prompt exceeds",
    "`inputs` tokens",
    "超长",
    "超过最大长度",
];
/// How Anthropic words a thinking block that no longer suits what stands before it.
const STALE_THINKING: &[&str] =
    &["invalid `signature`", "bound to a different conversation", "cannot be modified"];
const NO_CREDIT: &[&str] = &["insufficient_quota", "insufficient balance", "credit balance"];

/// The status that an error in a stream would have had, by words in its type, code or message.
const STATUS_BY_WORD: &[(u16, &[&str])] = &[
    (429, &["rate_limit", "rate limit", "resource_exhausted", "throttl", "too many requests"]),
    (401, &["authentication", "invalid_api_key", "unauthenticated"]),
    (403, &["permission"]),
    (404, &["not_found"]),
    (400, &["invalid_", "invalidparameter", "badrequest", "bad_request", "content_filter"]),
];

/// The first entry whose words all appear in a refusal gives its cure.
const CURES: &[(&[&str], &str)] = &[
    (&["v1/responses"], "Set `provider: openai-responses`."),
    (&["responses api"], "Set `provider: openai-responses`."),
    (&["cache_control"], NO_CACHE),
    (&["prompt_cache_key"], NO_CACHE),
    (&["'max_tokens'", "max_completion_tokens"], USE_NEW_CAP),
    (&["use", "max_completion_tokens", "instead"], USE_NEW_CAP),
    (
        &["max_completion_tokens"],
        "Lower `max_tokens`, or set `quirks: { max_tokens_field: max_tokens }`.",
    ),
    (&["max_tokens"], "Check `max_tokens`."),
    (&["temperature"], "Leave `temperature` out, and set `quirks: { temperature: false }`."),
    (&["response_format"], NO_FORMAT),
    (&["json_schema"], NO_FORMAT),
    (&["text.format"], NO_FORMAT),
    (&["grammar"], NO_FORMAT),
    (&["stream_options"], "Set `quirks: { stream_usage: false }`."),
    (&["encrypted content", "not supported"], "Set `quirks: { encrypted_reasoning: false }`."),
    (&["reasoning", "unsupported"], "Check `extra_body`, or set `quirks: { echo: false }`."),
    (&["tool", "support"], USE_TEXT),
    (&["--jinja"], USE_TEXT),
    (&["--enable-auto-tool-choice"], USE_TEXT),
    (&["stream", "support"], "Set `quirks: { stream: false }`."),
];
const USE_NEW_CAP: &str = "Set `quirks: { max_tokens_field: max_completion_tokens }`.";
const NO_CACHE: &str = "Set `quirks: { prompt_cache: false }`.";
const NO_FORMAT: &str = "Set `quirks: { response_format: false }`.";
const USE_TEXT: &str = "Set `tool_protocol: text`.";

/// Why an attempt gave no reply.
#[derive(Debug, PartialEq)]
pub(super) enum Fault {
    /// The server said so. `status` is missing when it had already answered 200.
    Reported { status: Option<u16>, body: Value },
    /// What came is no whole reply, but the next may be. The text continues "the server …".
    Broken(String),
    /// Asking again would end the same way.
    Unusable(String),
}

impl Fault {
    /// The error that a frame or a whole body with status 200 holds, if any.
    pub(super) fn within(frame: &Value) -> Option<Self> {
        let error = &frame["error"];
        let is_error = filled(error).is_some()
            || error.as_object().is_some_and(|fields| !fields.is_empty())
            || frame["type"] == "error"
            || frame["object"] == "error";
        is_error.then(|| Self::Reported { status: None, body: frame.clone() })
    }

    pub(super) fn unfinished() -> Self {
        Self::Broken("stopped before the reply was complete".into())
    }
}

/// A complaint, understood.
pub(super) struct ServerError {
    pub status: u16,
    pub next: Next,
    /// The server's own words.
    pub message: String,
    pub cure: Option<&'static str>,
    pub refused_thinking: bool,
}

impl ServerError {
    pub(super) fn read(status: Option<u16>, body: &Value) -> Self {
        // Gemini wraps its error in a list.
        let body = body.get(0).unwrap_or(body);
        let error = body.get("error").unwrap_or(body);
        let places = [&error["message"], error, &body["message"], &body["detail"]];
        let mut message = places.into_iter().find_map(filled).map_or_else(
            || if body == "" { String::new() } else { body.to_string() },
            str::to_owned,
        );
        // OpenRouter keeps the words of the provider behind it here.
        if let Some(raw) = filled(&error["metadata"]["raw"]) {
            message = format!("{message}: {raw}");
        }
        let labels =
            ["type", "code", "status", "param"].map(|key| filled(&error[key]).unwrap_or(""));
        let words = format!("{} {message}", labels.join(" ")).to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(phrase));

        let by_word =
            || STATUS_BY_WORD.iter().find(|(_, words)| says(words)).map(|&(status, _)| status);
        let status = status.or_else(|| status_in(error)).or_else(by_word).unwrap_or(500);
        let by_table =
            CURES.iter().find(|(needles, _)| needles.iter().all(|word| words.contains(word)));
        let by_table = by_table.map(|&(_, cure)| cure);
        let (next, cure) = match status {
            _ if status == 402 || says(NO_CREDIT) => {
                (Next::GiveUp, Some("Check the account's credit."))
            }
            408 | 409 | 425 | 429 => (Next::Retry, None),
            401 | 403 => (Next::GiveUp, None),
            _ if status == 413 || says(OVERFLOW) => {
                (Next::Shrink, Some("Set `context_window` to what the model can hold."))
            }
            // llama.cpp refuses what it does not support with a 500.
            500 if by_table == Some(USE_TEXT) || by_table == Some(NO_FORMAT) => {
                (Next::GiveUp, by_table)
            }
            500 | 502.. => (Next::Retry, None),
            404 | 405 => (
                Next::GiveUp,
                by_table.or(Some("Check `model_name`, and `base_url` (most end in /v1).")),
            ),
            _ => (Next::GiveUp, by_table),
        };
        Self {
            status,
            next,
            message,
            cure,
            refused_thinking: status == 400 && says(STALE_THINKING),
        }
    }
}

fn status_in(error: &Value) -> Option<u16> {
    ["code", "status", "status_code"].into_iter().find_map(|key| {
        let code = error[key].as_u64().or_else(|| error[key].as_str()?.parse().ok())?;
        u16::try_from(code).ok().filter(|code| (400..600).contains(code))
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(status: u16, message: &str) -> ServerError {
        ServerError::read(Some(status), &json!({ "error": { "message": message } }))
    }

    #[test]
    fn every_wording_of_overflow_shrinks_unless_it_is_a_rate_limit() {
        for message in [
            "This model's maximum context length is 8192 tokens.",
            "prompt is too long: 210000 tokens > 200000 maximum",
            "the request exceeds the available context size, try increasing it",
            "The input token count (1200000) exceeds the maximum number of tokens allowed",
            "Range of input length should be [1, 30720]",
            "Your input exceeds the context window of this model",
            "input length and `max_tokens` exceed context limit",
            "Too many tokens, please wait",
        ] {
            assert_eq!(read(400, message).next, Next::Shrink, "{message}");
            assert_eq!(read(500, message).next, Next::Shrink, "{message}");
            assert_eq!(read(429, message).next, Next::Retry, "{message}");
        }
    }

    #[test]
    fn an_error_in_a_stream_is_read_like_its_status() {
        for (error, next) in [
            (json!({ "code": 502, "message": "upstream" }), Next::Retry),
            (json!({ "code": "401", "message": "no" }), Next::GiveUp),
            (json!({ "type": "overloaded_error" }), Next::Retry),
            (json!({ "type": "rate_limit_error", "message": "too many tokens" }), Next::Retry),
            (json!({ "type": "invalid_request_error", "message": "bad" }), Next::GiveUp),
            (json!({ "code": "context_length_exceeded" }), Next::Shrink),
            (json!({ "code": "insufficient_quota" }), Next::GiveUp),
            (
                json!({ "code": 400, "message": "x", "metadata": { "raw": "prompt is too long" } }),
                Next::Shrink,
            ),
            (json!("something broke"), Next::Retry),
        ] {
            assert_eq!(ServerError::read(None, &json!({ "error": error })).next, next, "{error}");
        }
    }

    #[test]
    fn a_refused_field_names_its_cure() {
        for (status, message, cure) in [
            (
                400,
                "Function tools are not supported in /v1/chat/completions. Use /v1/responses",
                "openai-responses",
            ),
            (404, "This model is only supported in v1/responses", "openai-responses"),
            (
                400,
                "'max_tokens' is not supported. Use 'max_completion_tokens' instead.",
                "field: max_completion_tokens",
            ),
            (400, "Unsupported value: 'temperature' does not support 0.2", "temperature: false"),
            (400, "This response_format type is unavailable now", "response_format: false"),
            (400, "gemma does not support tools", "tool_protocol: text"),
            (500, "tools param requires --jinja flag", "tool_protocol: text"),
            (404, "not found", "base_url"),
        ] {
            let complaint = read(status, message);
            assert_eq!(complaint.next, Next::GiveUp, "{message}");
            assert!(complaint.cure.unwrap().contains(cure), "{message}");
        }
    }
}
