//! Stands in for the workers on Windows, where none starts.

use std::convert::Infallible;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use super::broker::CallBroker;
use super::job::{Ended, Setup, Task};
use super::{Clock, Failure, LoadError};
use crate::os::unsupported;

/// Whether a sandbox started this process as its worker, which none does on Windows.
pub fn is_worker() -> bool {
    false
}

/// The `main` of a worker, which fails at once on Windows.
pub fn worker_main() -> ExitCode {
    ExitCode::FAILURE
}

pub(super) struct Spare;

impl Spare {
    pub(super) fn new(_: Option<PathBuf>) -> Self {
        Self
    }

    pub(super) fn prepare(&self) {}
}

pub(super) struct Workers(Infallible);

impl Workers {
    pub(super) async fn start(_: Arc<Spare>, _: Arc<Vec<u8>>) -> Result<Self, LoadError> {
        Err(LoadError::host(unsupported()))
    }

    pub(super) async fn lease(&self) -> Result<Lease<'_>, LoadError> {
        Ok(Lease(&self.0))
    }
}

pub(super) struct Lease<'a>(&'a Infallible);

impl Lease<'_> {
    pub(super) async fn run(
        &mut self,
        _: &Setup,
        _: &Task,
        _: &CallBroker,
        _: &Clock,
    ) -> Result<Ended, Failure> {
        match *self.0 {}
    }
}
