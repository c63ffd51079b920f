//! The sandbox, tested through real components.

#![allow(clippy::unwrap_used, reason = "a helper that panics fails its test")]

mod files;
mod net;
mod runtime;
mod support;

const ISOLATION: paddock_sandbox::runtime::Isolation = paddock_sandbox::runtime::Isolation::Inline;
