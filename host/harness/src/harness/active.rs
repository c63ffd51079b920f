//! A run that goes on in the background.

use paddock_agent::Durability;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use super::drive::Driver;
use crate::error::Error;
use crate::view::report::Report;

/// A run that is under way. It goes on if this is dropped.
#[derive(Debug)]
pub struct ActiveRun {
    id: String,
    task: JoinHandle<Result<Report, Error>>,
}

impl ActiveRun {
    /// Drives the run on a task of its own, and returns once the store has it.
    pub(super) async fn spawn(driver: Driver) -> Result<Self, Error> {
        let id = driver.recorder.id().to_owned();
        let (saved, is_saved) = oneshot::channel();
        let task = tokio::spawn(async move {
            driver.recorder.save(Durability::Process).await?;
            let _ = saved.send(());
            driver.drive().await?;
            Ok(driver.recorder.read(Report::of))
        });
        let run = Self { id, task };
        match is_saved.await {
            Ok(()) => Ok(run),
            Err(closed) => {
                Err(run.wait().await.err().unwrap_or_else(|| Error::Failed(closed.to_string())))
            }
        }
    }

    /// The run's id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Waits until the run ends, or stops to wait for a person.
    pub async fn wait(self) -> Result<Report, Error> {
        let Self { id, task } = self;
        task.await
            .map_err(|cause| Error::Failed(format!("run {id} broke off ({cause}); resume it")))?
    }
}
