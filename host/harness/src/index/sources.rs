//! Which files belong in the index.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, ensure};
use paddock_agent::knowledge::Format;
use paddock_policy::{GuestPath, Policy};
use paddock_sandbox::files::{FileInfo, Node, Reader};
use serde::Serialize;

const MAX_FILES: usize = 200_000;
const MISSING: &str = "it is a source, but no such file or folder is in the workspace; \
    correct its path, or add an outside folder under `mounts`";
const HIDDEN: &str = "it is a source, but is hidden from a plugin";
const LINK: &str = "it is a link; make its target a source, under `mounts` if it lies outside";
const NOT_TEXT: &str = "it is a source, but is not named as Markdown or plain text (.md, .txt)";

/// Something that looks as if it belonged in the index, and is not there.
#[derive(Clone, Debug, Serialize)]
pub struct Skipped {
    /// The file or folder.
    pub path: GuestPath,
    /// Cause and cure.
    pub reason: String,
}

/// `context.rag.sources`, less what is hidden.
#[derive(Debug)]
pub(super) struct Sources {
    pub roots: Vec<GuestPath>,
    pub policy: Arc<Policy>,
}

/// What the sources hold at one moment.
#[derive(Default)]
pub(super) struct Listing {
    pub files: BTreeMap<GuestPath, (FileInfo, Format)>,
    pub skipped: Vec<Skipped>,
}

impl Sources {
    /// Whether `path` may be in the index. A process with another config may have put it there.
    pub(super) fn admit(&self, path: &GuestPath) -> bool {
        self.roots.iter().any(|root| path.below(root).is_some())
            && !self.policy.is_hidden_from_any(path)
    }

    /// Walks the sources, opening no file.
    pub(super) fn list(&self, reader: &mut Reader) -> Result<Listing> {
        let mut listing = Listing::default();
        let mut ahead = Vec::new();
        for root in &self.roots {
            match self.objection(root, reader) {
                Some(reason) => listing.skip(root, reason),
                None => ahead.push(root.clone()),
            }
        }
        while let Some(path) = ahead.pop() {
            match (reader.stat(&path), format(&path)) {
                (Ok(Some(Node::File(info))), Some(format)) => {
                    listing.files.insert(path, (info, format));
                }
                (Ok(Some(Node::Folder)), _) => match reader.list(&path) {
                    Ok(inside) => ahead.extend(inside.into_iter().filter(|it| self.enters(it))),
                    Err(cause) => listing.skip(&path, cause),
                },
                (Ok(Some(Node::Link)), _) => listing.skip(&path, LINK),
                (Ok(_), _) => {}
                (Err(cause), _) => listing.skip(&path, cause),
            }
            ensure!(
                listing.files.len() <= MAX_FILES,
                "`context.rag.sources` holds more than {MAX_FILES} files; name smaller folders"
            );
        }
        Ok(listing)
    }

    fn objection(&self, root: &GuestPath, reader: &mut Reader) -> Option<&'static str> {
        match reader.stat(root) {
            _ if self.policy.is_hidden_from_any(root) => Some(HIDDEN),
            Ok(None) => Some(MISSING),
            Ok(Some(_)) if !reader.spells(root).unwrap_or(false) => Some(MISSING),
            Ok(Some(Node::File(_))) if format(root).is_none() => Some(NOT_TEXT),
            _ => None,
        }
    }

    /// Editors keep their trash and settings under names with a dot.
    fn enters(&self, path: &GuestPath) -> bool {
        path.file_name().is_some_and(|name| !name.starts_with('.') && name != "node_modules")
            && !self.policy.is_hidden_from_any(path)
    }
}

impl Listing {
    fn skip(&mut self, path: &GuestPath, reason: impl ToString) {
        self.skipped.push(Skipped { path: path.clone(), reason: reason.to_string() });
    }
}

fn format(path: &GuestPath) -> Option<Format> {
    path.file_name().and_then(Format::of)
}
