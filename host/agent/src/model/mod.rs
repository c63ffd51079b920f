//! Talking to models.

mod config;
mod conversation;
mod json;
mod preset;
mod quirks;
mod tokenizer;

pub use config::{ModelConfig, Prices, Provider, ToolProtocol};
pub use conversation::{
    Arguments, Echo, Prompt, Reply, Stop, ToolCall, ToolResult, ToolSpec, Turn, Usage,
};
pub use preset::Preset;
pub use quirks::{MaxTokensField, Quirks};
pub use tokenizer::Tokenizer;
