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
const NOT_TEXT: &str = "it is a source, but is not named as Markdown or plain text, or as a PDF, \
    Word or Excel file (.md, .txt, .pdf, .docx, .xlsx)";
/// The last four cannot be read, and are here so that they are skipped with a reason.
const DOCUMENT_EXTENSIONS: [&str; 12] =
    ["pdf", "docx", "docm", "xlsx", "xlsm", "xlsb", "xls", "ods", "doc", "odt", "ppt", "pptx"];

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

/// How a file's bytes become text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// They are text already.
    Text(Format),
    /// The extractor makes Markdown of them.
    Document,
}

/// What the sources hold at one moment.
#[derive(Default)]
pub(super) struct Listing {
    pub files: BTreeMap<GuestPath, (FileInfo, Kind)>,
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
            match (reader.stat(&path), Kind::of(&path)) {
                (Ok(Some(Node::File(info))), Some(kind)) => {
                    listing.files.insert(path, (info, kind));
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
            Ok(Some(Node::File(_))) if Kind::of(root).is_none() => Some(NOT_TEXT),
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

impl Kind {
    fn of(path: &GuestPath) -> Option<Self> {
        let name = path.file_name()?;
        let (_, extension) = name.rsplit_once('.')?;
        // Office keeps a lock file with such a name beside each document that is open.
        let is_document = !name.starts_with("~$")
            && DOCUMENT_EXTENSIONS.iter().any(|it| it.eq_ignore_ascii_case(extension));
        if is_document { Some(Self::Document) } else { Format::of(name).map(Self::Text) }
    }
}
