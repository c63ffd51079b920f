//! Keeps up with the config and the plugins while a server runs.

use std::path::Path;
use std::time::Duration;

use paddock_harness::disk::Stamp;
use paddock_harness::{Harness, Level};
use tokio::sync::{Mutex, watch};
use tokio::time::sleep;

/// How soon an idle server notices a change.
const POLL: Duration = Duration::from_secs(1);
/// How long a changed config must have stood still. Its first half may be valid, and lack the rules.
const QUIET: Duration = Duration::from_millis(100);

/// A harness that follows its files.
pub(crate) struct Live {
    state: watch::Sender<State>,
    reloading: Mutex<()>,
}

/// What the latest look at the files found.
pub(crate) struct State {
    /// The last that loaded.
    pub harness: Harness,
    /// Why there is no newer one.
    fault: Option<String>,
}

impl Live {
    pub(crate) fn new(harness: Harness) -> Self {
        let state = watch::Sender::new(State { harness, fault: None });
        Self { state, reloading: Mutex::default() }
    }

    /// The last that loaded. It is for looking at: the config may have become stricter since.
    pub(crate) fn last(&self) -> Harness {
        self.state.borrow().harness.clone()
    }

    /// What to start or resume a run with now, or `None` while the config does not load.
    pub(crate) async fn for_run(&self) -> Option<Harness> {
        let harness = self.usable()?;
        if !harness.catalog().is_stale() {
            return Some(harness);
        }
        let _reloading = self.reloading.lock().await;
        // Of many that come at once, only the first waits to find that it is broken.
        self.usable()?;
        self.load().await;
        self.usable()
    }

    /// What to call `tool` with now, or `None` while the config does not load. A call does not
    /// wait while another plugin compiles.
    pub(crate) async fn for_call(&self, tool: &str) -> Option<Harness> {
        if let Some(harness) = self.usable().filter(|it| !it.catalog().is_stale_for(tool)) {
            return Some(harness);
        }
        self.reload().await;
        self.usable()
    }

    /// Wakes whenever the config or a plugin has changed, broken or been fixed.
    pub(crate) fn changes(&self) -> watch::Receiver<State> {
        self.state.subscribe()
    }

    /// Looks for changes for ever.
    pub(crate) async fn poll(&self) {
        loop {
            sleep(POLL).await;
            self.reload().await;
        }
    }

    /// Looks for changes now.
    pub(crate) async fn reload(&self) {
        let _reloading = self.reloading.lock().await;
        self.load().await;
    }

    /// Why the config did not load at the latest look.
    pub(crate) fn fault(&self) -> Option<String> {
        self.state.borrow().fault.clone()
    }

    /// The last that loaded, unless the config was broken at the latest look.
    pub(crate) fn usable(&self) -> Option<Harness> {
        let state = self.state.borrow();
        state.fault.is_none().then(|| state.harness.clone())
    }

    async fn load(&self) {
        let mut harness = self.last();
        if harness.workspace().config_changed() {
            until_quiet(&harness.workspace().config_path).await;
        }
        let refreshed = harness.refresh().await.map_err(|error| error.to_string());
        let (is_new, fault) = (refreshed == Ok(true), refreshed.err());
        let as_before = fault == self.state.borrow().fault;
        let reporter = harness.workspace().reporter();
        match &fault {
            _ if as_before => {}
            Some(fault) => reporter
                .message(Level::Error, &format!("{fault}\nNo tool runs until this is fixed.")),
            None => reporter.note("The config loads again."),
        }
        if is_new || !as_before {
            self.state.send_replace(State { harness, fault });
        }
    }
}

async fn until_quiet(file: &Path) {
    loop {
        let before = Stamp::of(file);
        sleep(QUIET).await;
        if Stamp::of(file) == before {
            return;
        }
    }
}
