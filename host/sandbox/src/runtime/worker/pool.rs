//! The workers that wait for a call.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;

use super::lease::{Idle, Lease};
use super::process::Blank;
use crate::runtime::LoadError;

/// The one worker of a sandbox that is started ahead, for whichever plugin next needs one.
pub(in crate::runtime) struct Spare {
    program: Option<PathBuf>,
    blank: Mutex<Option<Blank>>,
}

impl Spare {
    pub(in crate::runtime) fn new(program: Option<PathBuf>) -> Self {
        Self { program, blank: Mutex::default() }
    }

    /// Starts it, unless it is there. Whoever takes one is told of any error.
    pub(in crate::runtime) fn prepare(&self) {
        let mut blank = self.blank.lock();
        if blank.is_none() {
            *blank = self.spawn().ok();
        }
    }

    /// Unless it has died as it waited.
    fn take(&self) -> Option<Blank> {
        self.blank.lock().take().filter(Blank::is_alive)
    }

    fn spawn(&self) -> Result<Blank, LoadError> {
        let missing = || LoadError::host("a plugin that runs in a worker needs `Options::worker`");
        Blank::spawn(self.program.as_deref().ok_or_else(missing)?).map_err(LoadError::host)
    }
}

/// The workers of one plugin.
pub(in crate::runtime) struct Workers {
    spare: Arc<Spare>,
    artifact: Arc<Vec<u8>>,
    idle: Idle,
}

impl Workers {
    /// Has a first worker link `artifact`, which shows whether that can be done.
    pub(in crate::runtime) async fn start(
        spare: Arc<Spare>,
        artifact: Arc<Vec<u8>>,
    ) -> Result<Self, LoadError> {
        let workers = Self { spare, artifact, idle: Idle::default() };
        drop(workers.lease().await?);
        Ok(workers)
    }

    /// A worker that no other call has. It never waits for one that is busy.
    pub(in crate::runtime) async fn lease(&self) -> Result<Lease<'_>, LoadError> {
        if let Some(lease) = self.idle.take() {
            return Ok(lease);
        }
        let blank = self.spare.take().map_or_else(|| self.spare.spawn(), Ok)?;
        let worker = blank.assign(&self.artifact).await?;
        self.spare.prepare();
        Ok(self.idle.lend(worker))
    }
}
