//! What an instance asks of its call's [`Broker`], which alone can reach anything.
//!
//! A [`Request`] may come from a worker that a plugin has taken over, so none is trusted.

use async_trait::async_trait;
use futures::FutureExt;
use serde::{Deserialize, Serialize};

use super::bindings::commands::paddock::commands::{calls, exec};
use super::bindings::paddock::plugin::knowledge::Passage;
use super::{Failure, bounded};
use crate::files::{FileError, FileOp, FileReply};

/// Serves one instance, in its own process or from the other side of a socket.
#[async_trait]
pub(super) trait Broker: Send + Sync {
    /// An error ends the call.
    async fn ask(&self, request: Request) -> Result<Reply, Failure>;

    /// [`Self::ask`], for a request that never waits for the guard.
    fn ask_now(&self, request: Request) -> Result<Reply, Failure> {
        self.ask(request).now_or_never().unwrap_or_else(|| Err(Reply::misfit()))
    }

    /// [`Self::ask_now`], for a request whose reply says nothing.
    fn tell(&self, request: Request) {
        let _ = self.ask_now(request);
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Request {
    File(FileOp),
    WallClock,
    MonotonicClock,
    Print(Stream, #[serde(with = "serde_bytes")] Vec<u8>),
    /// Puts on record what the guest was refused.
    Socket(SocketUse),
    Search {
        query: String,
        limit: u32,
    },
    Extract(#[serde(with = "serde_bytes")] Vec<u8>),
    Tools,
    Call {
        tool: String,
        arguments: String,
    },
    Programs,
    Root,
    Exec(Command),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) enum Stream {
    Stdout,
    Stderr,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum SocketUse {
    Tcp,
    Udp,
    Lookup(String),
}

/// A native program to start.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Command {
    #[serde(deserialize_with = "bounded::list")]
    pub argv: Vec<String>,
    pub folder: String,
    #[serde(deserialize_with = "bounded::list")]
    pub env: Vec<(String, String)>,
    #[serde(with = "serde_bytes")]
    pub stdin: Vec<u8>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Reply {
    Done,
    File(Result<FileReply, FileError>),
    Nanoseconds(u64),
    Passages(Result<Vec<Passage>, String>),
    Text(Result<String, String>),
    Tools(Vec<calls::Tool>),
    Programs(Vec<Vec<String>>),
    Root(Option<String>),
    Output(Result<exec::Output, String>),
}

impl Reply {
    /// The error for a reply that is not of the kind that its request has.
    pub(super) fn misfit() -> Failure {
        Failure::host("a request of the tool's got the wrong kind of reply")
    }
}
