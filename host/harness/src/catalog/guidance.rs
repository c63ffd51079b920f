//! Reads each `AGENTS.md` from the workspace down to the current folder. One comes with a stranger's
//! repository and is sent to the model, so it is held to what a plugin could be shown.

use std::collections::HashSet;
use std::iter;

use anyhow::{Context, Result, bail, ensure};
use paddock_agent::run::Guidance;
use paddock_policy::{GUIDANCE_FILE, GuestPath};
use paddock_sandbox::files::{Node, Reader, Tree};

use super::Catalog;
use crate::disk;
use crate::text::without_bom;

/// How much of one file is read.
const MAX_BYTES: usize = 64 << 10;

/// The guidance for a run, and what the operator should know of it.
#[derive(Default)]
pub(crate) struct LoadedGuidance {
    /// The workspace's own comes first.
    pub files: Vec<Guidance>,
    pub warnings: Vec<String>,
}

impl Catalog {
    /// `rules_allow` says whether the read rules let a file be shown.
    pub(crate) fn guidance(&self, rules_allow: &dyn Fn(&GuestPath) -> bool) -> LoadedGuidance {
        let current = self.workspace.current_folder.clone();
        let folders: Vec<_> = iter::successors(Some(current), GuestPath::parent).collect();
        let paths = folders.iter().rev().flat_map(|folder| folder.join(GUIDANCE_FILE));
        let is_there =
            |path: &GuestPath| !disk::is_absent(&self.workspace.root.join(path.as_str()));
        let (mut loaded, mut seen) = (LoadedGuidance::default(), HashSet::new());
        // Hiding one is the way to turn it off, so that gets no warning.
        for path in paths.filter(is_there).filter(|path| !self.policy.is_hidden_from_any(path)) {
            match self.read_guidance(&path, rules_allow) {
                Ok((text, is_cut)) => {
                    let kib = MAX_BYTES >> 10;
                    let warning = || format!("{path} is cut to its first {kib} KiB; shorten it");
                    loaded.warnings.extend(is_cut.then(warning));
                    if !text.is_empty() && seen.insert(text.clone()) {
                        loaded.files.push(Guidance::new(path, text));
                    }
                }
                Err(cause) => loaded.warnings.push(format!("{path} is not loaded: {cause:#}")),
            }
        }
        loaded
    }

    /// The text at `path`, and whether there is more.
    fn read_guidance(
        &self,
        path: &GuestPath,
        rules_allow: &dyn Fn(&GuestPath) -> bool,
    ) -> Result<(String, bool)> {
        let tree = self.workspace.tree()?;
        let real = self.follow(&tree, path)?;
        ensure!(rules_allow(path) && rules_allow(&real), "a rule keeps it from being read unasked");
        // The reader follows no link, so what it reads is what was checked.
        let mut reader = Reader::new(&tree);
        let Some(Node::File(_)) = reader.stat(&real)? else {
            bail!("it is no regular file, or is one of Paddock's own");
        };
        let mut bytes = reader.read(&real, MAX_BYTES as u64 + 1)?;
        let is_cut = bytes.len() > MAX_BYTES;
        if is_cut {
            let starts_a_character = |byte: &u8| byte & 0xc0 != 0x80;
            bytes.truncate(bytes.iter().rposition(starts_a_character).unwrap_or(0));
        }
        let text = disk::text_of(bytes.as_slice(), MAX_BYTES as u64)?;
        Ok((without_bom(&text).replace("\r\n", "\n").trim().to_owned(), is_cut))
    }

    /// Where `path` leads, unless that is outside the workspace or hidden under any of its names.
    fn follow(&self, tree: &Tree, path: &GuestPath) -> Result<GuestPath> {
        let root = &self.workspace.root;
        let host = root.join(path.as_str()).canonicalize().context("it is a broken link")?;
        let inside =
            host.strip_prefix(root).ok().context("it links to a file outside the workspace")?;
        let real = GuestPath::parse(&inside.to_string_lossy())?;
        let mut names = tree.link_targets(&host).into_iter().chain([real.clone()]);
        ensure!(
            !names.any(|name| self.policy.is_hidden_from_any(&name)),
            "it links to a hidden file"
        );
        Ok(real)
    }
}
