//! `paddock.lock`: the plugins that the operator has accepted.
//!
//! It is JSON because JSON that was cut short never parses, and so cannot quietly lose a pin.

mod pin;
mod signer;

use std::collections::BTreeMap;
use std::fs::File;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::disk::{self, Stamp};
use crate::error::usage;
use crate::text::{inert_json, without_bom};
use crate::workspace::{LOCK_FILE, Workspace};

pub use self::pin::Pin;
pub(crate) use self::pin::own_name;
pub use self::signer::Signer;

/// Version 2 adds MCP servers and signers. A lock with neither is written as version 1, which 0.1.0 reads.
const VERSION: u64 = 2;
const MAX_BYTES: u64 = 64 << 20;

/// Why a plugin with no signer may not run, and the cure.
pub(crate) const UNSIGNED: &str =
    "the config has `require_signatures`; add it with `paddock plugin add SOURCE --key FILE`";

/// Pins, by the plugin's name.
pub(crate) type Pins = BTreeMap<String, Pin>;

/// The lock, as it was at one moment.
#[derive(Debug, Default)]
pub struct Lock {
    /// What it holds.
    pub pins: Pins,
    /// The file that held it.
    pub stamp: Option<Stamp>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored<P> {
    version: u64,
    plugins: P,
}

#[derive(Deserialize)]
struct Versioned {
    version: u64,
}

impl Lock {
    /// Reads the lock. A missing one is empty; a damaged or newer one is an error.
    pub fn read(workspace: &Workspace) -> Result<Self> {
        let path = workspace.lock_path();
        if disk::is_absent(&path) {
            return Ok(Self::default());
        }
        let stamp = Stamp::of(&path);
        let text = disk::read_text(&path, MAX_BYTES).map_err(damaged)?;
        let text = without_bom(&text);
        match serde_json::from_str(text).map_err(damaged)? {
            Versioned { version: 1..=VERSION } => {}
            Versioned { version: 0 } => return Err(damaged("there is no version 0")),
            Versioned { version } => {
                return Err(usage(format!(
                    "{LOCK_FILE} has version {version}, and this Paddock knows only up to {VERSION}; \
                     upgrade Paddock"
                )));
            }
        }
        let stored: Stored<Pins> = serde_json::from_str(text).map_err(damaged)?;
        Ok(Self { pins: stored.plugins, stamp })
    }

    /// Applies `change` to the newest pins and saves them. `_exclusive` is the proof that no
    /// other process is doing the same: see [`Workspace::exclusive`].
    pub fn update(
        workspace: &Workspace,
        _exclusive: &File,
        change: impl FnOnce(&mut Pins),
    ) -> Result<Self> {
        let old = Self::read(workspace)?;
        let mut pins = old.pins.clone();
        change(&mut pins);
        if pins == old.pins {
            return Ok(old);
        }
        let version =
            if pins.values().any(|pin| pin.mcp || pin.signer.is_some()) { VERSION } else { 1 };
        let json = serde_json::to_string_pretty(&Stored { version, plugins: &pins })? + "\n";
        let json = inert_json(&json);
        anyhow::ensure!(
            json.len() as u64 <= MAX_BYTES,
            "{LOCK_FILE} would pass {} MiB",
            MAX_BYTES >> 20
        );
        let path = workspace.lock_path();
        disk::replace_through(&path, json.as_bytes())
            .with_context(|| format!("cannot write {LOCK_FILE}"))?;
        Ok(Self { pins, stamp: Stamp::of(&path) })
    }
}

fn damaged(cause: impl std::fmt::Display) -> anyhow::Error {
    usage(format!(
        "{LOCK_FILE} is damaged: {cause}. Restore it from version control, \
         or delete it to trust the plugins as they are now"
    ))
}
