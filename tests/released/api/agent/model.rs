//! The released items of `paddock_agent::model`.

use std::borrow::Cow;
use std::error::Error;
use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::time::Duration;

use paddock_agent::model::{
    Arguments, Echo, MaxTokensField, Model, ModelConfig, ModelError, Next, Preset, Prices, Prompt,
    Provider, Quirks, Reply, ScriptEntry, SetupError, Stop, Tokenizer, ToolCall, ToolProtocol,
    ToolResult, ToolSpec, Turn, Usage,
};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::released::api::checks::{PanicSafe, ThreadSafe, fields, implements, sendable, variants};

variants!(Arguments: { Json(Value), Cut(String), Malformed { text: String, problem: String } });
implements!(
    Arguments: Clone + Debug + PartialEq + Serialize + DeserializeOwned + ThreadSafe + PanicSafe
);

fields!(Echo: { source: String, data: Value });
implements!(
    Echo: Clone + Debug + PartialEq + Serialize + DeserializeOwned + ThreadSafe + PanicSafe
);

variants!(MaxTokensField: { MaxTokens, MaxCompletionTokens, .. });
implements!(
    MaxTokensField: Clone + Copy + Debug + PartialEq + Eq + DeserializeOwned + JsonSchema
        + ThreadSafe + PanicSafe
);

implements!(Model: Debug + ThreadSafe);
const _: fn(&Model) -> &str = Model::name;
const _: fn(&Model) -> Option<String> = Model::origin;
const _: fn(&Model) -> Option<&str> = Model::key_variable;
const _: fn(&Model) -> Option<u32> = Model::context_window;
const _: fn(&Model) -> Option<u32> = Model::max_tokens;
const _: fn(&Model) -> bool = Model::native_tools;
const _: fn(&Model, &Prompt<'_>) -> Value = Model::encode;
const _: fn(&Model, &ModelError, u32) -> Option<Duration> = Model::retry_delay;
const _: fn(&Model, Usage) -> Option<f64> = Model::cost;
const _: fn(&Model, &str, &[ToolSpec]) -> String = Model::correction;
const _: fn(
    &ModelConfig,
    &Path,
    &dyn Fn(&str) -> Option<String>,
) -> Result<Vec<Model>, SetupError> = Model::chain;

async fn model_send(
    it: &Model,
    body: &Value,
    ordinal: usize,
    tools: &[ToolSpec],
    on_text: &(dyn Fn(&str) + Sync),
) -> Result<Reply, ModelError> {
    sendable(Model::send(it, body, ordinal, tools, on_text)).await
}

fields!(ModelConfig: {
    provider: Option<Provider>,
    preset: Option<Preset>,
    base_url: Option<String>,
    model_name: Option<String>,
    api_key_env: Option<String>,
    tool_protocol: Option<ToolProtocol>,
    temperature: Option<f64>,
    max_tokens: Option<u32>,
    context_window: Option<u32>,
    idle_timeout_seconds: Option<f64>,
    retries: Option<u32>,
    prices: Option<Prices>,
    script: Option<PathBuf>,
    quirks: Quirks,
    extra_body: Map<String, Value>,
    fallback: Vec<ModelConfig>,
    ..
});
implements!(
    ModelConfig: Clone + Debug + Default + DeserializeOwned + JsonSchema + ThreadSafe + PanicSafe
);
const _: fn(&ModelConfig) -> Vec<&ModelConfig> = ModelConfig::flatten;

implements!(ModelError: Clone + Debug + Error + ThreadSafe + PanicSafe);
const _: fn(&ModelError) -> Next = ModelError::next;

variants!(Next: { Retry, Shrink, GiveUp });
implements!(Next: Clone + Copy + Debug + PartialEq + Eq + ThreadSafe + PanicSafe);

variants!(Preset: { Openai, Anthropic, Gemini, Deepseek, Qwen, Openrouter, Ollama, LlamaCpp, .. });
implements!(
    Preset: Clone + Copy + Debug + PartialEq + Eq + DeserializeOwned + JsonSchema + ThreadSafe
        + PanicSafe
);

fields!(Prices: { input: f64, output: f64, .. });
implements!(
    Prices: Clone + Copy + Debug + PartialEq + DeserializeOwned + JsonSchema + ThreadSafe
        + PanicSafe
);

fields!(Prompt<'static>: {
    system: &'static str,
    tools: &'static [ToolSpec],
    turns: Vec<Turn<'static>>,
});
implements!(Prompt<'static>: Clone + Debug + ThreadSafe + PanicSafe);

variants!(Provider: { OpenaiCompatible, OpenaiResponses, Anthropic, Script, .. });
implements!(
    Provider: Clone + Copy + Debug + PartialEq + Eq + DeserializeOwned + JsonSchema + ThreadSafe
        + PanicSafe
);

fields!(Quirks: {
    max_tokens_field: Option<MaxTokensField>,
    temperature: Option<bool>,
    stream: Option<bool>,
    stream_usage: Option<bool>,
    response_format: Option<bool>,
    schema_unions: Option<bool>,
    echo: Option<bool>,
    encrypted_reasoning: Option<bool>,
    message_defaults: Option<Map<String, Value>>,
    call_defaults: Option<Map<String, Value>>,
    ..
});
implements!(
    Quirks: Clone + Debug + Default + DeserializeOwned + JsonSchema + ThreadSafe + PanicSafe
);

fields!(Reply: {
    text: String,
    thought: String,
    calls: Vec<ToolCall>,
    stop: Stop,
    usage: Option<Usage>,
    echo: Option<Echo>,
    ..
});
implements!(
    Reply: Clone + Debug + Default + PartialEq + Serialize + DeserializeOwned + ThreadSafe
        + PanicSafe
);

implements!(
    ScriptEntry: Clone + Debug + From<&'static Reply> + Serialize + DeserializeOwned + ThreadSafe
        + PanicSafe
);

variants!(SetupError: {
    NoModel,
    MissingKey { variable: String, server: String },
    Setting { key: &'static str, problem: String },
    Script { path: PathBuf, problem: String },
    Fallback { number: usize, error: Box<SetupError> },
    ..
});
implements!(SetupError: Debug + Error + ThreadSafe + PanicSafe);

variants!(Stop: { Complete, Cut, Refused, Unparsed(String), .. });
implements!(
    Stop: Clone + Debug + Default + PartialEq + Eq + Serialize + DeserializeOwned + ThreadSafe
        + PanicSafe
);

implements!(Tokenizer: Debug + Default + ThreadSafe + PanicSafe);
const _: fn(&Tokenizer, &str) -> usize = Tokenizer::count;
const _: fn(&Tokenizer, &Value) -> usize = Tokenizer::count_body;

fn tokenizer_clip<'a>(
    it: &Tokenizer,
    text: &'a str,
    max_tokens: usize,
    marker: &dyn Fn(usize) -> String,
) -> Cow<'a, str> {
    Tokenizer::clip(it, text, max_tokens, marker)
}

fields!(ToolCall: { name: String, arguments: Arguments, wire_id: Option<String>, .. });
implements!(
    ToolCall: Clone + Debug + PartialEq + Serialize + DeserializeOwned + ThreadSafe + PanicSafe
);

fn tool_call_new(name: impl Into<String>, arguments: Value) -> ToolCall {
    ToolCall::new(name, arguments)
}

variants!(ToolProtocol: { Native, Text, .. });
implements!(
    ToolProtocol: Clone + Copy + Debug + Default + PartialEq + Eq + DeserializeOwned + JsonSchema
        + ThreadSafe + PanicSafe
);

fields!(ToolResult<'static>: { id: String, text: Cow<'static, str>, failed: bool });
implements!(ToolResult<'static>: Clone + Debug + ThreadSafe + PanicSafe);

fields!(ToolSpec: { name: String, description: String, input_schema: Value });
implements!(
    ToolSpec: Clone + Debug + PartialEq + Eq + Serialize + DeserializeOwned + ThreadSafe + PanicSafe
);

variants!(Turn<'static>: {
    User(Cow<'static, str>),
    Answer(Cow<'static, str>),
    Step { reply: &'static Reply, results: Vec<ToolResult<'static>> },
});
implements!(Turn<'static>: Clone + Debug + ThreadSafe + PanicSafe);

fields!(Usage: { input: u64, output: u64 });
implements!(
    Usage: Clone + Copy + Debug + Default + PartialEq + Eq + Serialize + DeserializeOwned
        + ThreadSafe + PanicSafe
);
