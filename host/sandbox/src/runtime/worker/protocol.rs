//! What a worker and the host say to each other.
//!
//! | The worker | The host |
//! |---|---|
//! | [`Ready`], once it is confined | The plugin's artifact |
//! | [`Ready`], once that is linked | A [`Setup`](crate::runtime::job::Setup) and a task, for each call |
//! | [`Message`]s, up to [`Message::Ended`] | A [`Reply`](crate::runtime::message::Reply) to each [`Message::Ask`] |

use serde::{Deserialize, Serialize};

use crate::Limits;
use crate::net::mebibytes;
use crate::runtime::instance::max_transfer;
use crate::runtime::job::Ended;
use crate::runtime::message::Request;
use crate::runtime::rejection::Rejection;
use crate::runtime::{KIB, MIB};

/// The whole environment of a worker. Its value means nothing.
pub(super) const VARIABLE: &str = "PADDOCK_PLUGIN_WORKER";
/// The most bytes in a [`Ready`].
pub(super) const MAX_READY: usize = 64 * KIB;

pub(super) type Ready = Result<(), Rejection>;

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Message {
    Ask(Request),
    /// A request that gets no reply.
    Tell(Request),
    Ended(Ended),
}

/// The most bytes in a [`Message`]: what a guest can pass at once, or give as its result.
pub(super) fn max_message(limits: &Limits) -> usize {
    max_transfer(limits).max(limits.output_bytes()).saturating_add(MIB)
}

/// The most bytes in an HTTP request, with its head.
pub(super) fn max_http_request(limits: &Limits) -> usize {
    mebibytes(limits.body_mb).saturating_add(MIB)
}
