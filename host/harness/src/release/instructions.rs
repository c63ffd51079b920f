//! The prompts, examples, skills and workflows of a workspace, in memory.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::Result;
use sha2::{Digest, Sha256};

use crate::error::usage;
use crate::workspace::instructions::name_in_snapshot;
use crate::workspace::{Workspace, skills};

const MAX_ENTRIES: usize = 10_000;
const MAX_BYTES: u64 = 64 << 20;

/// Each file's content by its name in a snapshot. A folder has none.
#[derive(Default)]
pub(crate) struct Instructions {
    entries: BTreeMap<PathBuf, Option<Vec<u8>>>,
    bytes: u64,
}

impl Instructions {
    /// Reads them through links, as a run does. A snapshot is read whole, so that it does not
    /// depend on what today's workspace names.
    pub(crate) fn read(workspace: &Workspace) -> Result<Self> {
        let (mut ahead, clutter) = match workspace.snapshot {
            Some(_) => (vec![PathBuf::new()], ".DS_Store"),
            None => (workspace.instruction_paths(), "."),
        };
        let mut found = Self::default();
        while let Some(path) = ahead.pop() {
            if workspace.snapshot.is_none() && skills::is_refused_link(workspace, &path) {
                continue;
            }
            let names = found.add(&workspace.instruction(&path), name_in_snapshot(&path));
            let refuse = |cause| usage(format!("cannot read {}: {cause}", path.display()));
            let mut names = names.map_err(refuse)?;
            names.retain(|name| !name.as_encoded_bytes().starts_with(clutter.as_bytes()));
            ahead.extend(names.iter().map(|name| path.join(name)));
        }
        Ok(found)
    }

    /// Adds what is at `host` as `name`, and returns the names in it if it is a folder.
    fn add(&mut self, host: &Path, name: PathBuf) -> io::Result<Vec<OsString>> {
        let meta = match fs::metadata(host) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            _ if self.entries.contains_key(&name) => return Ok(Vec::new()),
            meta => meta?,
        };
        self.bytes = self.bytes.saturating_add(if meta.is_file() { meta.len() } else { 0 });
        if self.entries.len() >= MAX_ENTRIES || self.bytes > MAX_BYTES {
            return Err(io::Error::other(format!(
                "prompts, examples, skills and workflows come to more than {MAX_ENTRIES} files or \
                 {} MiB; move out what the model does not need",
                MAX_BYTES >> 20
            )));
        }
        if meta.is_dir() {
            self.entries.insert(name, None);
            return fs::read_dir(host)?.map(|entry| Ok(entry?.file_name())).collect();
        }
        if meta.is_file() {
            self.entries.insert(name, Some(fs::read(host)?));
        }
        Ok(Vec::new())
    }

    /// Makes `folder` a snapshot.
    pub(crate) fn write(&self, folder: &Path) -> io::Result<()> {
        fs::create_dir_all(folder)?;
        self.entries.iter().try_for_each(|(name, content)| {
            let path = folder.join(name);
            let Some(content) = content else { return fs::create_dir_all(path) };
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::write(path, content)
        })
    }

    /// The SHA-256 of each file.
    pub(super) fn digests(&self) -> BTreeMap<String, String> {
        let digest = |(name, content): (&PathBuf, &Option<Vec<u8>>)| {
            Some((name.display().to_string(), hex::encode(Sha256::digest(content.as_ref()?))))
        };
        self.entries.iter().filter_map(digest).collect()
    }
}
