//! Write Paddock tools as typed Rust functions.
//!
//! ```
//! use paddock_sdk::{plugin, tool};
//!
//! /// Counts the words in a file.
//! #[tool(read_only)]
//! fn count_words(
//!     /// The file, such as notes/a.md
//!     path: String,
//! ) -> std::io::Result<usize> {
//!     Ok(std::fs::read_to_string(path)?.split_whitespace().count())
//! }
//!
//! plugin! { tools: [count_words], wants: [read("notes/**")] }
//! ```
//!
//! Build the crate as a `cdylib` for `wasm32-wasip2`. Files, clocks and the environment are
//! ordinary `std` calls, [`http`] sends requests, and what is printed goes to the call's log.
//! [`calls`] reaches the other tools of the run, and [`exec`] starts native programs.
//!
//! A parameter is any type that implements `serde::Deserialize` and `schemars::JsonSchema`; an
//! `Option` may be left out. A returned string reaches the model as it is, and any other
//! `serde::Serialize` value as JSON. An `Err` fails the call, and the model reads its message.

pub mod calls;
mod commands;
pub mod documents;
pub mod exec;
pub mod http;
mod plugin;
mod schema;
mod tool;

pub use bindings::paddock::plugin::knowledge;
pub use paddock_sdk_macros::tool;
pub use plugin::{Plugin, want};

/// Anything that `?` can convert, or a message: `Err("no such order".into())`.
pub type Error = Box<dyn std::error::Error>;

/// A result for tools that can fail in several ways.
pub type Result<T, E = Error> = std::result::Result<T, E>;

#[doc(hidden)]
#[allow(missing_docs, reason = "generated")]
pub mod bindings {
    wit_bindgen::generate!({
        path: "wit",
        world: "plugin",
        pub_export_macro: true,
        export_macro_name: "__export",
        default_bindings_module: "paddock_sdk::bindings",
    });
}

/// What the macros expand to. Not a stable interface.
#[doc(hidden)]
pub mod __private {
    pub use crate::bindings::exports::paddock::plugin::tools::{Guest, Manifest};
    pub use crate::schema::Parameter;
    pub use crate::tool::{Arguments, IsTool, PlainOutput, Returned, Tool};
}
