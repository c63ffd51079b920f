//! What a sign-in leaves behind, in a file that only its owner can read.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationMetadata, CredentialStore,
    InMemoryCredentialStore, OAuthClientConfig, StoredCredentials,
};
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::Url;

use super::reach::{Reach, with_causes};
use crate::os;

pub(super) const VERSION: u64 = 1;

/// The file of one server.
#[derive(Clone)]
pub(super) struct Tokens {
    pub path: PathBuf,
    pub url: Url,
    pub reach: Reach,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Saved {
    pub version: u64,
    /// The only server that gets these tokens.
    pub url: Url,
    pub metadata: AuthorizationMetadata,
    pub client_secret: Option<String>,
    pub redirect_uri: String,
    pub credentials: StoredCredentials,
    /// How the server last asked for more than the tokens allow.
    pub challenge: Option<String>,
}

impl Tokens {
    /// `None` if nobody has signed in to this URL.
    pub(super) fn load(&self) -> Result<Option<Saved>, String> {
        let bytes = match fs::read(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            read => read.map_err(|error| format!("its tokens cannot be read: {error}"))?,
        };
        // A parser's message could quote a token.
        let damaged =
            |_| format!("its tokens are damaged; delete {} and sign in again", self.path.display());
        let value: serde_json::Value = serde_json::from_slice(&bytes).map_err(damaged)?;
        if value["version"].as_u64() > Some(VERSION) {
            return Err("its tokens were stored by a newer Paddock; upgrade".to_owned());
        }
        let saved: Saved = serde_json::from_value(value).map_err(damaged)?;
        Ok((saved.url == self.url).then_some(saved))
    }

    pub(super) fn save(&self, saved: &Saved) -> Result<(), String> {
        let write = || -> io::Result<()> {
            let mut file = tempfile::NamedTempFile::new_in(self.folder()?)?;
            file.write_all(&serde_json::to_vec(saved)?)?;
            file.as_file().sync_all()?;
            Ok(file.persist(&self.path).map(drop)?)
        };
        write().map_err(|error| format!("its tokens cannot be stored: {error}"))
    }

    fn folder(&self) -> io::Result<&Path> {
        let folder = self.path.parent().ok_or(io::ErrorKind::NotFound)?;
        os::create_private_folder(folder).map(|()| folder)
    }

    /// Keeps other calls and processes from the file. A refresh token may be good for one use only.
    pub(super) async fn lock(&self) -> Result<File, String> {
        let this = self.clone();
        let locked = tokio::task::spawn_blocking(move || {
            let file = File::create(this.folder().map(|_| this.path.with_extension("lock"))?)?;
            file.lock().map(|()| file)
        });
        let locked = locked.await.unwrap_or_else(|error| Err(io::Error::other(error)));
        locked.map_err(|error| format!("its tokens cannot be locked: {error}"))
    }

    pub(super) async fn manager(
        &self,
    ) -> Result<(AuthorizationManager, InMemoryCredentialStore), AuthError> {
        let client = Arc::new(self.reach.clone());
        let mut manager =
            AuthorizationManager::new_with_oauth_http_client(self.url.clone(), client).await?;
        let store = InMemoryCredentialStore::new();
        manager.set_credential_store(store.clone());
        Ok((manager, store))
    }

    /// The access token, refreshed if it is about to expire or is the `rejected` one. `None` if a
    /// person has to sign in.
    pub(super) async fn access(&self, rejected: Option<String>) -> Result<Option<String>, String> {
        if self.load()?.is_none() {
            return Ok(None);
        }
        // A task of its own, so that a refresh is stored although its call is cancelled.
        let this = self.clone();
        let task = tokio::spawn(async move {
            let _lock = this.lock().await?;
            let Some(mut saved) = this.load()? else { return Ok(None) };
            let before = json!(saved.credentials);
            let token = match this.refresh(&mut saved, rejected).await {
                Err(AuthError::AuthorizationRequired | AuthError::TokenRefreshRejected(_)) => {
                    return Ok(None);
                }
                // The cause may quote the reply, and that a token.
                Err(AuthError::TokenRefreshFailed(_)) => {
                    return Err(
                        "its token could not be refreshed; try again, or sign in again".to_owned()
                    );
                }
                token => token.map_err(|error| with_causes(&error))?,
            };
            if json!(saved.credentials) != before {
                this.save(&saved)?;
            }
            Ok(Some(token))
        });
        task.await.map_err(|error| error.to_string())?
    }

    async fn refresh(
        &self,
        saved: &mut Saved,
        rejected: Option<String>,
    ) -> Result<String, AuthError> {
        let (mut manager, store) = self.manager().await?;
        store.save(saved.credentials.clone()).await?;
        manager.set_metadata(saved.metadata.clone());
        let mut client = OAuthClientConfig::new(&saved.credentials.client_id, &saved.redirect_uri);
        client.client_secret.clone_from(&saved.client_secret);
        manager.configure_client(client)?;
        let mut token = manager.get_access_token().await?;
        if Some(&token) == rejected.as_ref() {
            manager.refresh_token().await?;
            token = manager.get_access_token().await?;
        }
        saved.credentials = store.load().await?.ok_or(AuthError::AuthorizationRequired)?;
        Ok(token)
    }

    /// Has the next sign-in ask for what `challenge` names.
    pub(super) async fn note_challenge(&self, challenge: &str) -> Result<(), String> {
        if self.load()?.is_none() {
            return Ok(());
        }
        let _lock = self.lock().await?;
        self.load()?.map_or(Ok(()), |saved| {
            self.save(&Saved { challenge: Some(challenge.to_owned()), ..saved })
        })
    }
}
