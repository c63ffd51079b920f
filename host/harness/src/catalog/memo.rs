//! What one start learns of the plugins' files and the next need not find out again.

use std::collections::BTreeMap;
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use paddock_sandbox::runtime::{Isolation, LoadError, Sandbox, Source};
use paddock_store::hash_of;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::found::{Content, Described, Place};
use super::standard;
use crate::disk::{self, Stamp};
use crate::lock::{Pin, UNSIGNED};
use crate::workspace::Workspace;

/// The version is in the name, so that a newer format is left alone.
const FILE: &str = "plugins-1.json";
const MAX_BYTES: u64 = 16 << 20;
/// A failure that takes longer is remembered, or one file could hold up every command.
const SLOW: Duration = Duration::from_secs(3);
/// A busy machine can make a good file fail, so a failure is not remembered for good.
const RETRY_AFTER: Duration = Duration::from_secs(3600);

/// Nothing is trusted to this. Code is only ever loaded by its digest, so a wrong entry could at
/// worst keep the accepted version running, or keep a plugin from running.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
struct Memo {
    /// By the plugin's name.
    digests: BTreeMap<String, (Stamp, String)>,
    /// By the digest of the file, or of an MCP server's name and config.
    failures: BTreeMap<String, (SystemTime, String)>,
}

/// Describes plugins, with as little hashing and compiling as the memo allows.
pub(super) struct Describer<'a> {
    workspace: &'a Workspace,
    sandbox: &'a Sandbox,
    old: Memo,
    new: Memo,
}

impl<'a> Describer<'a> {
    pub(super) fn new(workspace: &'a Workspace, sandbox: &'a Sandbox) -> Self {
        let text = disk::read_text(&workspace.state_path().join(FILE), MAX_BYTES);
        let old = text.ok().and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
        Self { workspace, sandbox, old, new: Memo::default() }
    }

    /// What is in `place`, whose `stamp` was taken earlier. Fails only if no plugin could load.
    pub(super) async fn describe(
        &mut self,
        name: &str,
        place: &Place,
        stamp: Option<Stamp>,
        pin: Option<&Pin>,
    ) -> Result<Content> {
        let settled = stamp.filter(Stamp::is_settled);
        let content = match self.recall(name, place, stamp) {
            Some(described) => Content::Plugin(described),
            None => match place.source() {
                Ok(source) => self.load(name, place, &source, pin).await?,
                Err(error) => Content::Broken(error.to_string()),
            },
        };
        if let (Content::Plugin(described), Some(stamp)) = (&content, settled) {
            self.new.digests.insert(name.to_owned(), (stamp, described.digest.clone()));
        }
        Ok(content)
    }

    /// The tools of the MCP server `name`. It is asked only if it has no pin.
    pub(super) async fn describe_server(
        &mut self,
        name: &str,
        pin: Option<&Pin>,
    ) -> Result<Content> {
        if let Some(manifest) = pin.and_then(Pin::server_manifest) {
            return Ok(Content::Plugin(Described::of_server(manifest)));
        }
        let Self { workspace, sandbox, .. } = *self;
        let key = hash_of(json!([name, workspace.config_digest()]));
        self.unless_it_failed(name, &key, Place::Server.describe(name, sandbox, workspace)).await
    }

    /// Saves the memo. A failure only costs the next start some time.
    pub(super) fn finish(self) {
        if self.new != self.old
            && let (Ok(folder), Ok(json)) =
                (self.workspace.state_dir(), serde_json::to_vec(&self.new))
        {
            let _ = disk::replace(&folder.join(FILE), &json);
        }
    }

    fn recall(&self, name: &str, place: &Place, stamp: Option<Stamp>) -> Option<Described> {
        let digest = match place {
            Place::Standard(_) => standard::digest(name)?,
            _ => &self.old.digests.get(name).filter(|(known, _)| Some(*known) == stamp)?.1,
        };
        Some(Described {
            digest: digest.to_owned(),
            manifest: self.sandbox.cached_manifest(digest)?,
        })
    }

    async fn load(
        &mut self,
        name: &str,
        place: &Place,
        source: &Source,
        pin: Option<&Pin>,
    ) -> Result<Content> {
        let (config, is_standard) = (&self.workspace.config, matches!(place, Place::Standard(_)));
        let has_changed = !is_standard && pin.is_some_and(|pin| pin.sha256 != source.digest());
        if has_changed && config.require_signatures {
            return Ok(Content::Broken(format!(
                "it has changed since it was signed, and {UNSIGNED}"
            )));
        }
        // `inline` was said of the file that was accepted.
        let isolation = match has_changed {
            true => Isolation::strongest(),
            false => config.plugin(name).isolation(is_standard),
        };
        let sandbox = self.sandbox.with_isolation(isolation);
        let described = Described::of(name, source, &sandbox, self.workspace);
        self.unless_it_failed(name, source.digest(), described).await
    }

    async fn unless_it_failed(
        &mut self,
        name: &str,
        digest: &str,
        described: impl Future<Output = Result<Described, LoadError>>,
    ) -> Result<Content> {
        if let Some(failure @ (when, why)) = self.old.failures.get(digest)
            && when.elapsed().is_ok_and(|age| age < RETRY_AFTER)
            && self.sandbox.cached_manifest(digest).is_none()
        {
            self.new.failures.insert(digest.to_owned(), failure.clone());
            return Ok(Content::Broken(format!(
                "{why} (`paddock plugin inspect {name}` tries again)"
            )));
        }
        let started = Instant::now();
        match described.await {
            Ok(described) => Ok(Content::Plugin(described)),
            Err(error @ (LoadError::Cache { .. } | LoadError::Host(_))) => Err(error.into()),
            Err(error) => {
                if started.elapsed() > SLOW {
                    self.new
                        .failures
                        .insert(digest.to_owned(), (SystemTime::now(), error.to_string()));
                }
                Ok(Content::Broken(error.to_string()))
            }
        }
    }
}
