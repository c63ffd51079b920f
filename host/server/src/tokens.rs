//! Makes bearer tokens. The store holds only their hashes.

use anyhow::Result;
use paddock_harness::error::usage;
use paddock_store::{Database, Role};
use serde::Serialize;
use sha2::{Digest, Sha256};

/// Lets a secret scanner, and a person, tell what it is.
const PREFIX: &str = "pdk_";
const MAX_NAME: usize = 64;
const FIRST_APPROVER: &str = "first-approver";
const FIRST_RUNNER: &str = "first-runner";

/// The secrets that a first start makes. They are two, since none may both start and approve.
#[derive(Serialize)]
pub struct FirstTokens {
    /// The token that answers asks.
    pub approve: String,
    /// The token that starts runs.
    pub run: String,
}

/// Makes a token and returns its secret, which cannot be had again.
pub async fn create(store: &Database, name: &str, role: Role) -> Result<String> {
    let is_plain = |c: char| c.is_alphanumeric() || matches!(c, '-' | '_' | '.' | '@');
    if !(1..=MAX_NAME).contains(&name.chars().count()) || !name.chars().all(is_plain) {
        return Err(usage(format!(
            "a token's name is 1 to {MAX_NAME} letters, digits, `-`, `_`, `.` or `@`"
        )));
    }
    let secret = new_secret();
    if !store.create_token(name, &hash(&secret), role).await? {
        return Err(usage(format!(
            "there is or was a token `{name}`, and the record names it; choose another name"
        )));
    }
    Ok(secret)
}

/// Makes the first tokens, unless the store has ever had one.
pub async fn create_first(store: &Database) -> Result<Option<FirstTokens>> {
    let (approve, run) = (new_secret(), new_secret());
    let both =
        [(FIRST_APPROVER, &*hash(&approve), Role::Approve), (FIRST_RUNNER, &hash(&run), Role::Run)];
    Ok(store.create_first_tokens(&both).await?.then_some(FirstTokens { approve, run }))
}

fn new_secret() -> String {
    format!("{PREFIX}{}", hex::encode(rand::random::<[u8; 24]>()))
}

/// A secret of 192 random bits needs no salt and no slow hash.
pub(crate) fn hash(secret: &str) -> String {
    hex::encode(Sha256::digest(secret))
}
