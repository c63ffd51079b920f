//! Keeps up with the config and the plugins while the server runs.

use std::path::Path;
use std::time::Duration;

use rmcp::model::Tool;
use tokio::sync::{Mutex, watch};
use tokio::time::sleep;

use super::listing;
use crate::harness::Harness;
use crate::output;
use crate::workspace::disk::Stamp;

/// How soon an idle client hears of a change.
const POLL: Duration = Duration::from_secs(1);
/// How long a changed config must have stood still. Its first half may be valid, and lack the rules.
const QUIET: Duration = Duration::from_millis(100);

pub(super) struct Live {
    state: watch::Sender<State>,
    /// Stays as it was while the config is broken, so that a call can tell the user why it fails.
    tools: watch::Sender<Vec<Tool>>,
    reloading: Mutex<()>,
}

struct State {
    /// The last that loaded.
    harness: Harness,
    /// Why there is no newer one.
    fault: Option<String>,
}

impl Live {
    pub(super) fn new(harness: Harness) -> Self {
        Self {
            tools: watch::Sender::new(listing::of(harness.catalog())),
            state: watch::Sender::new(State { harness, fault: None }),
            reloading: Mutex::default(),
        }
    }

    /// What to call `tool` with now, or `None` while the config does not load. A call does not
    /// wait while another plugin compiles.
    pub(super) async fn for_call(&self, tool: &str) -> Option<Harness> {
        if let Some(harness) = self.usable().filter(|it| !it.catalog().is_stale_for(tool)) {
            return Some(harness);
        }
        self.reload().await;
        self.usable()
    }

    /// The tools on offer now.
    pub(super) async fn tools(&self) -> Vec<Tool> {
        self.reload().await;
        self.tools.borrow().clone()
    }

    /// Wakes whenever the tools have changed.
    pub(super) fn changes(&self) -> watch::Receiver<Vec<Tool>> {
        self.tools.subscribe()
    }

    /// Looks for changes for ever.
    pub(super) async fn poll(&self) {
        loop {
            sleep(POLL).await;
            self.reload().await;
        }
    }

    fn usable(&self) -> Option<Harness> {
        let state = self.state.borrow();
        state.fault.is_none().then(|| state.harness.clone())
    }

    async fn reload(&self) {
        let _turn = self.reloading.lock().await;
        let mut harness = self.state.borrow().harness.clone();
        if harness.workspace().config_changed() {
            until_quiet(&harness.workspace().config_path).await;
        }
        let refreshed = harness.refresh().await.map_err(|error| format!("{error:#}"));
        let tools = (refreshed == Ok(true)).then(|| listing::of(harness.catalog()));
        let fault = refreshed.err();
        let before = self.state.send_replace(State { harness, fault: fault.clone() }).fault;
        match fault {
            _ if fault == before => {}
            Some(fault) => output::error(&format!("{fault}\nNo tool runs until this is mended.")),
            None => output::note("The config loads again."),
        }
        if let Some(tools) = tools.filter(|tools| *tools != *self.tools.borrow()) {
            self.tools.send_replace(tools);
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
