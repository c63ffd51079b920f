//! What this process knows of its own part in the store. None of it is stored.

use std::collections::HashMap;
use std::sync::Once;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

pub(crate) struct Process {
    /// A random name, with which the names of its leases start.
    pub name: String,
    /// Its live leases by name, each with the token that cancels its run.
    pub leases: Mutex<HashMap<String, CancellationToken>>,
    leases_made: AtomicU64,
    /// The fingerprint of the jobs that it takes, if it is a worker.
    pub fingerprint: Mutex<Option<String>>,
    /// Counts the writes that it has noticed, whoever made them.
    pub changes: watch::Sender<u64>,
    /// Tells of its own writes to the trees that someone here follows, by their roots.
    pub followed: Mutex<HashMap<String, watch::Sender<()>>>,
    /// The store's revision at the latest poll.
    pub revision: Mutex<Option<String>>,
    pub polling: Once,
    /// Set by a write that failed, and cleared by a readiness probe that wrote.
    pub write_failed: AtomicBool,
}

impl Process {
    pub(crate) fn new() -> Self {
        Self {
            name: hex::encode(rand::random::<[u8; 8]>()),
            leases: Mutex::default(),
            leases_made: AtomicU64::new(0),
            fingerprint: Mutex::default(),
            changes: watch::Sender::new(0),
            followed: Mutex::default(),
            revision: Mutex::default(),
            polling: Once::new(),
            write_failed: AtomicBool::new(false),
        }
    }

    /// Adds a live lease, and returns its name.
    pub(crate) fn add_lease(&self, cancel: CancellationToken) -> String {
        let name = format!("{}/{}", self.name, self.leases_made.fetch_add(1, Relaxed));
        self.leases.lock().insert(name.clone(), cancel);
        name
    }

    /// Tells everyone who listens that something was written.
    pub(crate) fn notify(&self) {
        self.changes.send_modify(|count| *count += 1);
    }
}
