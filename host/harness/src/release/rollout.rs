//! Which releases there are, and which are in use. It is read anew for every run.

use std::fs::{self, File};

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{FORMAT, Newer, folder, read_versioned, short};
use crate::config::did_you_mean;
use crate::disk;
use crate::error::usage;
use crate::workspace::Workspace;

const FILE: &str = "rollout.json";
/// The fewest characters of a hash that name a release.
const MIN_PREFIX: usize = 4;

/// The releases of a workspace.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Rollout {
    format: u64,
    /// Oldest first.
    pub releases: Vec<Listed>,
    /// The hashes that were promoted and not rolled back. The last is active.
    pub promoted: Vec<String>,
    pub canary: Option<Canary>,
}

/// A release as people know it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Listed {
    pub hash: String,
    pub name: Option<String>,
    pub created: Timestamp,
}

/// A release that is on trial.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Canary {
    pub hash: String,
    /// Its share of new sessions.
    pub percent: u8,
}

impl Rollout {
    /// As it stands now.
    pub fn read(workspace: &Workspace) -> Result<Self> {
        let path = folder(workspace).join(FILE);
        if disk::is_absent(&path) {
            return Ok(Self { format: FORMAT, ..Self::default() });
        }
        read_versioned(&path).map_err(|cause| match cause.is::<Newer>() {
            true => cause,
            false => cause.context(format!(
                "{} is damaged; restore it, or remove it to go back to the working files",
                path.display()
            )),
        })
    }

    /// Applies `change` in turn with other processes. Nothing is saved if it fails.
    pub fn update<T>(
        workspace: &Workspace,
        change: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        workspace.state_dir()?;
        let folder = folder(workspace);
        let unwritable = || format!("cannot write in {}", folder.display());
        let _exclusive = fs::create_dir_all(&folder)
            .and_then(|()| File::create(folder.join("guard")))
            .and_then(|guard| guard.lock().map(|()| guard))
            .with_context(unwritable)?;
        let mut rollout = Self::read(workspace)?;
        let result = change(&mut rollout)?;
        disk::replace(&folder.join(FILE), &serde_json::to_vec_pretty(&rollout)?)
            .with_context(unwritable)?;
        Ok(result)
    }

    /// The release of every session that is not on the canary. `None`: the working files.
    pub fn active(&self) -> Option<&str> {
        self.promoted.last().map(String::as_str)
    }

    /// The release with exactly this hash.
    pub(crate) fn listed(&self, hash: &str) -> Option<&Listed> {
        self.releases.iter().find(|release| release.hash == hash)
    }

    /// Makes `hash` the last release. A name is given once, and means one release for good.
    pub(super) fn list(&mut self, hash: &str, name: Option<&str>) -> Result<()> {
        let clashes = |other: &&Listed| match other.name.as_deref().zip(name) {
            Some((theirs, ours)) => (theirs == ours) != (other.hash == hash),
            None => false,
        };
        if let Some(Listed { hash: other, name: Some(name), .. }) =
            self.releases.iter().find(clashes)
        {
            return Err(usage(match other == hash {
                true => format!("nothing has changed since the release `{name}`"),
                false => {
                    format!("`{name}` names the release {}; choose another name", short(other))
                }
            }));
        }
        let earlier = self.releases.extract_if(.., |release| release.hash == hash).last();
        let name = earlier.and_then(|release| release.name).or(name.map(str::to_owned));
        self.releases.push(Listed { hash: hash.to_owned(), name, created: Timestamp::now() });
        Ok(())
    }

    /// The hash of the release that the operator means: a name, the start of a hash, or `last`.
    pub fn find(&self, word: &str) -> Result<String> {
        let named = match word {
            "last" => self.releases.last(),
            _ => self.releases.iter().find(|release| release.name.as_deref() == Some(word)),
        };
        let starts = |release: &&Listed| word.len() >= MIN_PREFIX && release.hash.starts_with(word);
        let mut started = self.releases.iter().filter(starts);
        match (named, started.next(), started.next()) {
            (Some(release), ..) | (None, Some(release), None) => Ok(release.hash.clone()),
            (None, Some(_), Some(_)) => {
                Err(usage(format!("several releases start with `{word}`; give more of the hash")))
            }
            (None, None, _) => {
                let names = self.releases.iter().filter_map(|release| release.name.as_deref());
                let hint = did_you_mean(word, names);
                let hint = hint.as_deref().unwrap_or("`paddock release list` shows them");
                Err(usage(format!("there is no release `{word}`; {hint}")))
            }
        }
    }
}

impl Canary {
    /// Whether a new session falls in its share. Each canary draws its own sessions.
    pub(crate) fn draws(&self, session: &str) -> bool {
        let digest = Sha256::new().chain_update(&self.hash).chain_update(session).finalize();
        let lot = digest.iter().fold(0, |rest, byte| (rest * 256 + u32::from(*byte)) % 100);
        lot < u32::from(self.percent)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn drawn(hash: &str, percent: u8) -> Vec<u32> {
        let canary = Canary { hash: hash.to_owned(), percent };
        (0..5000).filter(|number| canary.draws(&format!("user-{number}"))).collect()
    }

    #[test]
    fn a_canary_draws_its_share_and_keeps_it_as_it_grows() {
        let (tenth, half) = (drawn("a", 10), drawn("a", 50));
        assert!((430..570).contains(&tenth.len()), "{}", tenth.len());
        assert!((2400..2600).contains(&half.len()), "{}", half.len());
        assert!(tenth.iter().all(|session| half.contains(session)));
        assert_eq!(drawn("a", 100).len(), 5000);
        assert_ne!(tenth, drawn("b", 10));
    }
}
