//! Loading plugins and running their calls.
//!
//! A [`Sandbox`] turns a [`Source`] into a [`Plugin`]: the file is compiled in a child process, and
//! its code and [`Manifest`] are cached. Each [`Call`] then runs in an instance of its own.

mod bindings;
mod cache;
mod call;
mod clock;
mod code;
mod compile;
mod describe;
mod documents;
mod engines;
mod error;
mod extract;
mod host;
mod kinds;
mod language;
mod loader;
mod manifest;
mod options;
mod plugin;
mod readings;
mod sandbox;
mod session;
mod source;
mod text;
mod ticker;

pub use call::{Call, Failure, Finished, Success};
pub use clock::{Clock, Paused};
pub use compile::{compile_child_main, is_compile_child};
pub use documents::Documents;
pub use error::LoadError;
pub use extract::ExtractError;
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

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;
const MAX_SOURCE_BYTES: usize = 128 * MIB;

/// Runs slow work off the async threads.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, LoadError> + Send + 'static,
) -> Result<T, LoadError> {
    tokio::task::spawn_blocking(work).await.map_err(LoadError::host)?
}
