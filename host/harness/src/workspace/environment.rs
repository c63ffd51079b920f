//! What a workspace takes from the program that opens it.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use etcetera::BaseStrategy;

use crate::error::usage;
use crate::reporter::{Reporter, Tracing};

/// The settings that come from the program, and not from the config.
#[derive(Clone)]
pub struct Environment {
    /// Who is told of warnings and progress.
    pub reporter: Arc<dyn Reporter>,
    /// Where compiled plugins are kept, if not in the user's cache.
    pub cache_dir: Option<PathBuf>,
}

impl Environment {
    pub(crate) fn cache_dir(&self) -> Result<PathBuf> {
        if let Some(folder) = &self.cache_dir {
            return Ok(std::path::absolute(folder)?);
        }
        let folders = etcetera::choose_base_strategy()
            .map_err(|_| usage("there is no home folder to keep compiled plugins in; set HOME"))?;
        Ok(folders.cache_dir().join("paddock"))
    }
}

impl Default for Environment {
    fn default() -> Self {
        Self { reporter: Arc::new(Tracing), cache_dir: None }
    }
}

impl fmt::Debug for Environment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Environment").field("cache_dir", &self.cache_dir).finish_non_exhaustive()
    }
}
