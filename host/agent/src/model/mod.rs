//! Talking to models.
//!
//! A conversation is stored in no provider's format. [`Model::encode`] turns it into the body of
//! a request without any I/O, and [`Model::send`] makes one attempt with that body. The caller
//! owns retries and fallback, so that it can record each.

mod client;
mod codec;
mod config;
mod conversation;
mod error;
mod fault;
#[cfg(test)]
mod fuzz;
mod history;
mod http;
mod json;
mod preset;
mod quirks;
mod script;
mod server;
mod setup;
mod sse;
mod stream;
#[cfg(test)]
mod tests;
mod text;
mod tokenizer;

pub use client::Model;
pub use config::{ModelConfig, Prices, Provider, ToolProtocol};
pub use conversation::{
    Arguments, Echo, Prompt, Reply, Stop, ToolCall, ToolResult, ToolSpec, Turn, Usage,
};
pub use error::{ModelError, Next, SetupError};
pub use preset::Preset;
pub use quirks::{MaxTokensField, Quirks};
pub use script::ScriptEntry;
pub use tokenizer::Tokenizer;
