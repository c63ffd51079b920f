//! The tools of MCP servers.
//!
//! A [`Local`] server is a confined program, so a call of it is guarded like a plugin's. Of a
//! [`Remote`] one only the call itself can be seen. Both are asked for their tools before each call.

mod bounded;
mod content;
mod lines;
mod listener;
mod local;
mod login;
mod reach;
mod remote;
mod session;
mod tokens;

pub use self::listener::{FormReply, Listener};
pub use self::local::{Local, Process};
pub use self::login::{Login, OAuthSettings};
pub use self::reach::Reach;
pub use self::remote::{Connection, Remote, RemoteError};
