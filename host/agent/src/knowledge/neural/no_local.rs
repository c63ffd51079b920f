//! What takes the place of local models in a build without them.

use std::future::{Ready, ready};

use super::{Places, Unavailable};

#[derive(Debug)]
pub(super) struct Local(Unavailable);

impl Local {
    pub(super) fn new(name: &str, _: &Places) -> Self {
        Self(Unavailable(format!(
            "{name} needs a build of Paddock with the `local-models` feature"
        )))
    }

    pub(super) fn pending_download(&self) -> Option<&str> {
        None
    }

    pub(super) fn embed(&self, _: Vec<String>) -> Ready<Result<Vec<Vec<f32>>, Unavailable>> {
        ready(Err(self.0.clone()))
    }

    pub(super) fn judge(&self, _: String, _: Vec<String>) -> Ready<Result<Vec<f32>, Unavailable>> {
        ready(Err(self.0.clone()))
    }
}
