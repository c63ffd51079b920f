//! Runs untrusted WebAssembly tools with only the files and hosts that a [`Guard`] allows.
//!
//! [`runtime`] loads a plugin and runs each call in a fresh instance. [`files`] is the filesystem
//! that it sees, with writes held in a stage. [`net`] is its only way out. [`exec`] runs
//! the native programs that it starts, on the same files and under the same guard. [`mcp`]
//! calls the tools of MCP servers, of which the local ones are such programs.

mod guard;
mod limits;
mod reply;
#[cfg(unix)]
mod rlimit;

pub mod exec;
pub mod files;
pub mod mcp;
pub mod net;
#[doc(hidden)]
pub mod os;
pub mod runtime;

pub use guard::{
    Access, CallableTool, Denial, Entry, Excerpt, Guard, NoAccess, Refusal, RequestRuling, Ruling,
    Search,
};
pub use limits::Limits;

/// The former name of [`RequestRuling`].
// A type alias would warn its users, but its variants could not be imported.
#[deprecated = "use `RequestRuling`"]
pub use guard::RequestRuling as Passage;
