//! The record of a call whose effects the host cannot see: a Rust tool's or a remote server's.
//!
//! The whole call counts as one request with an effect. A crash then leaves the same unknown effect
//! as a request with no reply, and the call is not repeated.

use paddock_agent::run::{Event, Received, Sending};
use paddock_agent::{Durability, StoreError};
use paddock_store::call_hash;
use url::Url;

use super::context::CallContext;

/// Whether an earlier try got as far as [`record_sending`].
pub(super) fn was_sent(context: &CallContext) -> bool {
    context.read(|call| call.effects().next().is_some())
}

/// Saves that the call is about to go to `url`.
pub(super) async fn record_sending(context: &CallContext, url: Url) -> Result<(), StoreError> {
    let CallContext { recorder, id, args, .. } = context;
    let (method, digest) = ("CALL".to_owned(), call_hash(context.tool().name(), args));
    recorder.record(Event::Sending(*id, Sending { ordinal: 0, method, url, digest, effect: true }));
    recorder.save(Durability::Power).await
}

/// What stands for the reply of a call that returned. Its text is in the call's outcome.
pub(super) fn reply(context: &CallContext, succeeded: bool) -> Received {
    let status = if succeeded { 200 } else { 500 };
    Received::Reply { status, blob: context.recorder.attach(Vec::new()) }
}
