//! Gives each run a harness on its release.

use std::sync::Arc;

use anyhow::Result;
use paddock_agent::run::Start;

use super::Harness;
use crate::release::{Canary, Release, Rollout, working_version};

impl Harness {
    /// The harness for a new run in `session`: on the canary, the active release, or neither.
    pub(crate) async fn for_session(&self, session: Option<&str>) -> Result<Self> {
        let rollout = Rollout::read(self.workspace())?;
        let hash = match &rollout.canary {
            Some(canary) if self.is_on(canary, session).await? => Some(canary.hash.as_str()),
            _ => rollout.active(),
        };
        self.on(hash)
    }

    /// The harness to resume or replay a run with: on its own release, if its version is one.
    #[doc(hidden)]
    pub fn for_run(&self, start: &Start) -> Result<Self> {
        let rollout = Rollout::read(self.workspace())?;
        self.on(start.release.as_deref().filter(|hash| rollout.listed(hash).is_some()))
    }

    /// The harness on the release that the operator means.
    #[doc(hidden)]
    pub fn for_release(&self, word: &str) -> Result<Self> {
        self.on(Some(&Rollout::read(self.workspace())?.find(word)?))
    }

    /// The hash of its release, or else of the working files. A run does not fail for want of it.
    pub(crate) fn version(&self) -> Option<String> {
        self.release.clone().or_else(|| {
            let warn = |cause: &_| {
                self.workspace().reporter().warn(&format!("no version is recorded: {cause:#}"))
            };
            working_version(self.catalog()).inspect_err(warn).ok()
        })
    }

    /// A session that has begun keeps its side, whatever becomes of the share.
    async fn is_on(&self, canary: &Canary, session: Option<&str>) -> Result<bool> {
        let Some(session) = session else { return Ok(rand::random_range(0..100) < canary.percent) };
        let so_far = self.store().release_of_session(session).await?;
        Ok(so_far.map_or_else(|| canary.draws(session), |hash| hash == canary.hash))
    }

    fn on(&self, hash: Option<&str>) -> Result<Self> {
        let mut harness = self.clone();
        if let Some(hash) = hash {
            let release = Release::open(self.workspace(), hash)?;
            release.drift(self.catalog()).inspect(|drift| self.workspace().reporter().warn(drift));
            Arc::make_mut(&mut harness.services.catalog).workspace = release.workspace.into();
            harness.release = Some(release.hash);
        }
        Ok(harness)
    }
}
