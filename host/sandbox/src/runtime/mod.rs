//! Loading plugins and running their calls.
//!
//! A [`Sandbox`] turns a [`Source`] into a [`Plugin`]: the file is compiled in a child process, and
//! its code and [`Manifest`] are cached. Each [`Call`] then runs in an instance of its own, in
//! this process or, with [`Isolation::Process`], in a confined worker. Either way the instance can
//! reach nothing itself: it sends requests to the call's broker, which puts them to the guard.

mod ahead;
mod bindings;
mod bounded;
mod broker;
mod cache;
mod call;
mod clock;
mod code;
mod compile;
mod confinement;
mod console;
mod describe;
mod documents;
mod engines;
mod error;
mod extract;
mod host;
mod instance;
mod isolation;
mod job;
mod kinds;
mod language;
mod linked;
mod loader;
mod manifest;
mod message;
mod options;
mod plugin;
mod readings;
mod rejection;
mod sandbox;
mod session;
mod source;
mod supervisor;
mod text;
mod ticker;
#[cfg_attr(windows, path = "worker/unsupported.rs")]
mod worker;

pub use call::{Call, Failure, Finished, Success};
pub use clock::{Clock, Paused};
pub use compile::{compile_child_main, is_compile_child};
pub use documents::Documents;
pub use error::LoadError;
pub use extract::ExtractError;
pub use isolation::Isolation;
pub use kinds::command::COMMAND_TOOL;
pub use manifest::{Kind, Manifest, Skipped, ToolInfo, Want};
pub use options::{Compiler, Options};
pub use plugin::Plugin;
pub(crate) use plugin::limit_output;
pub use readings::Readings;
pub use sandbox::Sandbox;
pub(crate) use session::freeze;
pub use source::Source;
pub(crate) use text::shorten;
pub use worker::{is_worker, worker_main};

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;
const MAX_SOURCE_BYTES: usize = 128 * MIB;

/// Runs slow work off the async threads.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, LoadError> + Send + 'static,
) -> Result<T, LoadError> {
    tokio::task::spawn_blocking(work).await.map_err(LoadError::host)?
}
