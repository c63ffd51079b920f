//! Stands in for PostgreSQL in a build without it. No value of its type can exist.

use std::convert::Infallible;
use std::path::Path;
use std::time::Duration;

use paddock_agent::StoreError;

use crate::error::Fault;
use crate::sql::{Mode, Work};

const ABSENT: &str =
    "this build has no PostgreSQL; turn on the cargo feature `postgres`, or take `store` out";

pub(crate) struct Postgres {
    never: Infallible,
    pub lease: Duration,
}

impl Postgres {
    pub(crate) fn check(_: &str) -> Result<(), String> {
        Err(ABSENT.to_owned())
    }

    pub(crate) async fn connect(_: &str, _: &Path) -> Result<Self, StoreError> {
        Err(StoreError::Backend(ABSENT.to_owned()))
    }

    pub(crate) async fn run<T>(&self, _: Mode, _: impl Work<T>) -> Result<T, StoreError> {
        match self.never {}
    }

    pub(crate) async fn run_within<T>(
        &self,
        _: Duration,
        _: Mode,
        _: impl Work<T>,
    ) -> Result<T, StoreError> {
        match self.never {}
    }

    pub(crate) fn explain(&self, _: Fault) -> StoreError {
        match self.never {}
    }
}
