//! What takes the place of the embedded model in a build without it.

use std::future::Ready;
use std::path::Path;
use std::time::Duration;

use serde_json::Value;

use super::Watcher;
use crate::model::codec::OnText;
use crate::model::server::Env;
use crate::model::{ModelConfig, ModelError, Reply, SetupError};

#[derive(Debug)]
pub(in crate::model) enum Embedded {}

impl Embedded {
    pub(in crate::model) fn new(
        _: &str,
        _: &ModelConfig,
        _: &Path,
        _: Env<'_>,
        _: Duration,
    ) -> Result<Self, SetupError> {
        let problem = "is `local`, which needs a build of Paddock with the `local-models` feature";
        Err(SetupError::setting("preset", problem))
    }

    pub(in crate::model) fn watch(&mut self, _: Watcher) {
        match *self {}
    }

    pub(in crate::model) fn prepare(&self) -> Ready<Result<(), ModelError>> {
        match *self {}
    }

    pub(in crate::model) fn ask(
        &self,
        _: &Value,
        _: OnText<'_>,
    ) -> Ready<Result<Reply, ModelError>> {
        match *self {}
    }
}
