//! The `store` URL. It may hold a password, so no message quotes it.

use std::fmt;

use serde::Deserialize;

use crate::postgres::Postgres;

/// A PostgreSQL URL, such as `postgres://paddock@db.example/paddock`.
#[derive(Clone, Deserialize, schemars::JsonSchema)]
#[serde(transparent)]
pub struct StoreUrl(pub String);

impl StoreUrl {
    /// What is wrong with it, as far as that shows without a server.
    pub fn problem(&self) -> Option<String> {
        Postgres::check(&self.0).err()
    }
}

impl fmt::Debug for StoreUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StoreUrl").finish_non_exhaustive()
    }
}
