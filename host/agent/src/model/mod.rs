//! Talking to models.
//!
//! A conversation is stored in no provider's format. [`Model::encode`] turns it into the body of
//! a request without any I/O, and [`Model::send`] makes one attempt with that body. The caller
//! owns retries and fallback, so that it can record each.

mod client;
mod codec;
mod config;
mod conversation;
mod defaults;
mod discovery;
mod embedded;
mod encoder;
mod error;
mod fault;
#[cfg(test)]
mod fuzz;
mod headers;
mod history;
mod http;
mod json;
mod preset;
mod pricing;
mod quirks;
mod script;
mod server;
mod settings;
mod setup;
mod sse;
mod stream;
mod structured;
#[cfg(test)]
mod tests;
mod text;
mod tokenizer;

pub use client::Model;
pub use config::{HeaderSource, ModelConfig, Prices, ToolProtocol};
pub use conversation::{
    Arguments, CacheUsage, Echo, Prompt, Reply, Stop, ToolCall, ToolResult, Turn, Usage,
};
pub use discovery::Capacity;
pub use embedded::{Preparation, Stage};
pub(crate) use encoder::Encoder;
pub use error::{ModelError, Next, SetupError};
pub use preset::{Preset, Provider};
pub use quirks::{MaxTokensField, Quirks};
pub use script::ScriptEntry;
pub use tokenizer::Tokenizer;

pub use crate::tool::spec::ToolSpec;
