//! A guest's only way out: `wasi:http`, one judged request at a time.
//!
//! A request is read whole and parsed once, put to the [`Guard`](crate::Guard), and sent as it was
//! judged. Its reply is read whole, decompressed, scrubbed of secrets and shown to the guard before
//! the guest sees any of it. A redirect is a reply like any other, so each hop is judged again.

mod address;
mod decompress;
mod egress;
mod exchange;
mod headers;
mod host;
mod queue;
mod request;
mod scrub;
mod secret;
mod sender;

pub use crate::reply::{DecodeError, Response, SendError};
pub use egress::client_builder;
pub(crate) use egress::{Egress, Redirected, causes, check_literal, classify};
pub(crate) use exchange::{BodyError, Exchange, RequestError};
#[cfg(unix)]
pub(crate) use host::MAX_NAME_BYTES;
pub(crate) use host::{Net, add_to_linker};
pub(crate) use queue::{RequestQueue, Requests};
pub(crate) use scrub::Scrubber;
pub use secret::{PLACEHOLDER, Secret, SecretError};
pub(crate) use sender::HttpSender;

/// The most bytes in the headers of a request or a reply.
const MAX_HEADER_BYTES: usize = 32 * 1024;

/// A limit in MiB, as bytes.
pub(crate) fn mebibytes(count: u32) -> usize {
    usize::try_from(u64::from(count) << 20).unwrap_or(usize::MAX)
}
