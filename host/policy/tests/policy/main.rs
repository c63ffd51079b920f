//! The policy crate, tested through its public API.

#![expect(clippy::unwrap_used, reason = "a helper that fails should fail its test")]

mod examples;
mod files;
mod flow;
mod http;
mod loading;
mod properties;
mod rules;
mod sources;
mod suggest;
mod support;
mod values;
mod words;
