//! The standard `shell` plugin: bash on the bashkit interpreter.
//!
//! It checks no permissions: the host decides which files it sees, which tools and programs it may
//! use, and whether its changes land.
//!
//! Only `bash` depends on bashkit, and is compiled for Wasm alone. The other modules are tested
//! natively.

#![cfg_attr(not(target_family = "wasm"), allow(dead_code, reason = "only `bash` uses the rest"))]

#[cfg(target_family = "wasm")]
mod bash;
mod environment;
mod flags;
mod listing;
mod messages;
mod output;
mod paths;
mod programs;
mod schema;
mod script;

/// Runs a bash command or script on the granted files, with the usual text tools (grep, sed, awk,
/// find, sort, diff) and jq. Only files carry over between calls, and /tmp ends with the call.
#[cfg(target_family = "wasm")]
#[paddock_sdk::tool]
fn run_shell(
    /// Such as: grep -rn TODO src | head
    command: String,
) -> Result<String, String> {
    bash::run(&command)
}

#[cfg(target_family = "wasm")]
paddock_sdk::plugin! { tools: [run_shell], wants: [read("**"), write("**")] }
