//! The paths that no grant opens: sealed ones cannot be seen, frozen ones cannot be written.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::HashSet;
use std::fs;
#[cfg(target_os = "linux")]
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use paddock_policy::GuestPath;
use unicode_normalization::UnicodeNormalization;

use super::code_folder::CodeFolder;
use super::host_path;
use super::tree::{Tree, Zone};
use super::volume::Meta;
use crate::os;

/// How the names of a commit's temporary files begin. They hold content that was granted under
/// another name, so they are sealed everywhere.
pub(super) const SPARE_PREFIX: &str = ".paddock-commit-";

/// A tree's protected paths, resolved on first use. Links change, so each call and each commit
/// makes its own.
pub(super) struct Protection {
    tree: Tree,
    sealed: OnceCell<Vec<PathBuf>>,
    frozen: OnceCell<Vec<PathBuf>>,
    /// Each of the tree's code folders, resolved.
    code_folders: OnceCell<Vec<CodeFolder>>,
    /// `None` if the system does not tell them, so that any file may be one.
    sealed_inodes: OnceCell<Option<HashSet<(u64, u64)>>>,
}

impl Protection {
    pub(super) fn new(tree: Tree) -> Self {
        Self {
            tree,
            sealed: OnceCell::new(),
            frozen: OnceCell::new(),
            code_folders: OnceCell::new(),
            sealed_inodes: OnceCell::new(),
        }
    }

    /// Whether no guest may see `path`.
    pub(super) fn seals(&self, path: &GuestPath) -> bool {
        path.segments().any(|name| self.spelling(name).starts_with(SPARE_PREFIX))
            || self.host(path).is_some_and(|host| self.sealed().iter().any(|s| within(&host, s)))
    }

    /// Whether no guest may write `path`.
    pub(super) fn freezes(&self, path: &GuestPath) -> bool {
        let frozen = |host: PathBuf| {
            host.iter().any(|name| name.eq_ignore_ascii_case(".git"))
                || self.frozen().iter().any(|frozen| within(&host, frozen))
                || self.code_folders().iter().any(|folder| folder.would_load(&host))
        };
        let in_git = path.segments().any(|name| name.eq_ignore_ascii_case(".git"));
        (in_git && self.tree.zone(path) != Zone::Scratch)
            || self.seals(path)
            || self.host(path).is_some_and(frozen)
    }

    /// Whether a protected path lies below `path`, or would if it existed.
    pub(super) fn lies_below(&self, path: &GuestPath) -> bool {
        let mut protected = self.sealed().iter().chain(self.frozen());
        self.host(path).is_some_and(|host| protected.any(|inner| within(inner, &host)))
    }

    /// Whether a file is a hard link to a sealed one. Frozen files need no such check, because a
    /// commit never writes into a file that exists.
    pub(super) fn seals_file(&self, path: &GuestPath, meta: &Meta) -> bool {
        let inodes = || {
            let sealed = self.tree.sealed().iter();
            let inside = sealed.clone().flat_map(|path| host_path::walk(path));
            let paths = inside.map(|entry| entry.path()).chain(sealed.cloned());
            paths.flat_map(fs::metadata).map(|meta| os::file_id(&meta)).collect()
        };
        meta.links > 1
            && self.tree.zone(path) == Zone::Shared
            && (self.sealed_inodes.get_or_init(inodes).as_ref())
                .is_none_or(|sealed| sealed.contains(&(meta.device, meta.inode)))
    }

    /// Whether any sealed file has a second name, so that each file needs a look. The `cache` of
    /// programs is left out, since it is large and holds only what they wrote.
    #[cfg(target_os = "linux")]
    pub(super) fn has_hard_links(&self, cache: &Path) -> bool {
        let is_other = |path: &&PathBuf| !path.canonicalize().is_ok_and(|it| cache.starts_with(it));
        let sealed = self.tree.sealed().iter().filter(is_other);
        let inside = sealed.clone().flat_map(|path| host_path::walk(path)).map(|it| it.path());
        let mut found = inside.chain(sealed.cloned()).flat_map(fs::metadata);
        found.any(|meta| meta.is_file() && meta.nlink() > 1)
    }

    /// `/.state` is exempt: it lies in a sealed folder, and is reached by no other name.
    fn host(&self, path: &GuestPath) -> Option<PathBuf> {
        let host = self.tree.host_path(path).filter(|_| self.tree.zone(path) == Zone::Shared);
        host.map(|host| self.comparable(host))
    }

    pub(super) fn sealed(&self) -> &[PathBuf] {
        self.sealed.get_or_init(|| self.resolved(self.tree.sealed().iter().cloned()))
    }

    fn frozen(&self) -> &[PathBuf] {
        self.frozen.get_or_init(|| {
            let code = self.tree.code_folders().iter().flat_map(CodeFolder::further_code);
            let listed: Vec<_> = self.tree.frozen().iter().cloned().chain(code).collect();
            // What a link in a frozen folder leads to is loaded too, wherever it lies.
            let links = (listed.iter().flat_map(|folder| host_path::walk(folder)))
                .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()))
                .map(|entry| entry.path());
            let git = (self.tree.areas().iter())
                .flat_map(|area| [area.host.join(".git"), area.host.join(".git/hooks")]);
            self.resolved(listed.iter().cloned().chain(links).chain(git))
        })
    }

    fn code_folders(&self) -> &[CodeFolder] {
        self.code_folders.get_or_init(|| {
            let resolved = |folder: &CodeFolder| {
                let path = host_path::Resolver::default().resolve(&folder.path)?;
                Some(CodeFolder { path: self.comparable(path), ..*folder })
            };
            self.tree.code_folders().iter().filter_map(resolved).collect()
        })
    }

    /// Where each path leads and, if it is itself a link, where that link lies.
    fn resolved(&self, paths: impl Iterator<Item = PathBuf>) -> Vec<PathBuf> {
        let mut links = host_path::Resolver::default();
        let ends = |path: PathBuf| {
            let is_link = links.target(&path).is_some();
            let own = || Some(links.resolve(path.parent()?)?.join(path.file_name()?));
            [is_link.then(own).flatten(), links.resolve(&path)]
        };
        paths.flat_map(ends).flatten().map(|path| self.comparable(path)).collect()
    }

    fn comparable(&self, host: PathBuf) -> PathBuf {
        if self.tree.folds_names() { fold(&host.to_string_lossy()).into() } else { host }
    }

    fn spelling<'a>(&self, name: &'a str) -> Cow<'a, str> {
        if self.tree.folds_names() { fold(name).into() } else { name.into() }
    }
}

/// [`Path::starts_with`] for paths in normal form, several times as fast.
fn within(path: &Path, folder: &Path) -> bool {
    let [path, folder] = [path, folder].map(|path| {
        let bytes = path.as_os_str().as_encoded_bytes();
        bytes.strip_suffix(b"/").unwrap_or(bytes)
    });
    path.strip_prefix(folder).is_some_and(|rest| matches!(rest, [] | [b'/', ..]))
}

/// One spelling for all that differ only in case or Unicode form.
fn fold(text: &str) -> String {
    text.chars().flat_map(char::to_uppercase).flat_map(char::to_lowercase).nfd().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folding_joins_cases_and_unicode_forms() {
        assert_eq!(fold(".PADDOCK"), fold(".paddoc\u{212a}"));
        assert_eq!(fold("plugin\u{17f}"), fold("Plugins"));
        assert_eq!(fold("CAF\u{c9}"), fold("cafe\u{301}"));
        assert_ne!(fold("cafe"), fold("caf\u{e9}"));
    }

    #[test]
    fn a_folder_holds_only_whole_names() {
        let holds = |folder, path| within(Path::new(path), Path::new(folder));
        assert!(holds("/a/b", "/a/b") && holds("/a/b", "/a/b/c") && holds("/a/b/", "/a/b"));
        assert!(holds("/", "/a"));
        assert!(!holds("/a/b", "/a/bc") && !holds("/a/b", "/a"));
    }
}
