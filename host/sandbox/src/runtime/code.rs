//! A compiled plugin, and where it runs.

use std::sync::Arc;

use tokio::sync::Semaphore;

use super::compile::Outline;
use super::linked::Linked;
use super::worker::Workers;
use crate::net::Egress;

/// Calls that run at once, not counting those that wait for a person. The rest queue.
const MAX_RUNNING: usize = 32;

pub(super) struct Code {
    pub shared: Arc<Shared>,
    pub outline: Outline,
    pub place: Place,
}

pub(super) enum Place {
    Inline(Box<Linked>),
    /// This process holds the native code only as bytes, to pass on.
    Workers(Workers),
}

/// What all calls of a sandbox share.
pub(super) struct Shared {
    pub running: Semaphore,
    pub egress: Egress,
}

impl Shared {
    pub(super) fn new() -> Self {
        Self { running: Semaphore::new(MAX_RUNNING), egress: Egress::new() }
    }
}
