//! Paddock's HTTP API with its page, and its MCP server.
//!
//! This crate serves the `paddock` command, and may change in any release. To embed Paddock in a
//! server of your own, use `paddock-harness`.

pub mod acp;
mod http;
mod live;
mod log;
pub mod mcp;
mod os;
pub mod tokens;

pub use self::http::{Adoption, Server};
