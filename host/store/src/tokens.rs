//! The service's tokens. Only their hashes are kept.

use std::fmt;

use jiff::Timestamp;
use paddock_agent::{Durability, StoreError};
use serde::{Deserialize, Serialize};

use crate::database::Database;
use crate::error::Result;
use crate::sql::{Mode, Tx};
use crate::value::{Row, to_json};

/// What a token may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Start runs, and see and cancel its own
    Run,
    /// See everything, and answer what waits
    Approve,
    /// See everything
    Read,
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// All of a token but its secret.
#[derive(Clone, Debug, Serialize)]
pub struct Token {
    /// Runs belong to this, so no later token may have it.
    pub name: String,
    /// What it may do.
    pub role: Role,
    /// When it was made.
    pub created: Timestamp,
    /// When it stopped working, if it has.
    pub revoked: Option<Timestamp>,
}

impl Token {
    fn read(row: &mut Row) -> Result<Self> {
        Ok(Self {
            name: row.take()?,
            role: row.json()?,
            created: row.take()?,
            revoked: row.take()?,
        })
    }
}

impl Database {
    /// Adds a token, unless its name has ever been taken.
    pub async fn create_token(
        &self,
        name: &str,
        hash: &str,
        role: Role,
    ) -> Result<bool, StoreError> {
        let (name, hash) = (name.to_owned(), hash.to_owned());
        self.run(Mode::Write(Durability::Power), move |tx| add(tx, &name, &hash, role)).await
    }

    /// Adds these names, hashes and roles, unless there has ever been a token.
    pub async fn create_first_tokens(
        &self,
        tokens: &[(&str, &str, Role)],
    ) -> Result<bool, StoreError> {
        let own = |&(name, hash, role): &(&str, &str, _)| (name.to_owned(), hash.to_owned(), role);
        let tokens: Vec<_> = tokens.iter().map(own).collect();
        self.run(Mode::Write(Durability::Power), move |tx| {
            tx.serialize()?;
            let known: Vec<String> = tx.select("SELECT hash FROM tokens", &[], Row::take)?;
            if !known.iter().all(|known| tokens.iter().any(|(_, hash, _)| hash == known)) {
                return Ok(false);
            }
            tokens
                .iter()
                .try_fold(true, |all, (name, hash, role)| Ok(add(tx, name, hash, *role)? && all))
        })
        .await
    }

    /// Every token that there has been, oldest first.
    pub async fn tokens(&self) -> Result<Vec<Token>, StoreError> {
        let sql = "SELECT name, role, created, revoked FROM tokens ORDER BY created, name";
        self.select(sql, &[], Token::read).await
    }

    /// The valid token with this hash.
    pub async fn token(&self, hash: &str) -> Result<Option<Token>, StoreError> {
        let sql = "SELECT name, role, created, revoked FROM tokens
                   WHERE hash = ?1 AND revoked IS NULL";
        Ok(self.select(sql, &[&hash], Token::read).await?.pop())
    }

    /// Makes the token `name` invalid, and says whether it was valid.
    pub async fn revoke_token(&self, name: &str) -> Result<bool, StoreError> {
        let (name, now) = (name.to_owned(), Timestamp::now());
        let sql = "UPDATE tokens SET revoked = ?2 WHERE name = ?1 AND revoked IS NULL";
        self.run(Mode::Write(Durability::Power), move |tx| Ok(tx.execute(sql, &[&name, &now])? > 0))
            .await
    }
}

/// Whether the token is now stored, by this attempt or an earlier one.
fn add(tx: &dyn Tx, name: &str, hash: &str, role: Role) -> Result<bool> {
    let sql = "INSERT INTO tokens VALUES (?1, ?2, ?3, ?4, NULL) ON CONFLICT DO NOTHING";
    tx.execute(sql, &[&name, &hash, &to_json(&role)?, &Timestamp::now()])?;
    Ok(tx.count("SELECT count(*) FROM tokens WHERE name = ?1 AND hash = ?2", &[&name, &hash])? > 0)
}
