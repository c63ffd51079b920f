//! Going through a folder and what is below it.

use std::io::ErrorKind;

use crate::disk::{self, Kind};
use crate::gitignore::{GIT, Ignores};
use crate::glob::Glob;
use crate::{Result, explain, names, path};

/// Which entries a walk gives, in the words of the tools' parameters.
pub(crate) struct Scope {
    pub(crate) path: Option<String>,
    pub(crate) glob: Option<String>,
    pub(crate) recursive: bool,
    pub(crate) include_ignored: bool,
}

pub(crate) struct Entry {
    /// In the form that the other tools take.
    pub(crate) path: String,
    pub(crate) kind: Kind,
}

/// What is in a folder, depth first and in order of name; or just the file, if it is one.
///
/// It passes over folders that it may not read, and enters no link, so it cannot go in circles.
/// It holds only the listings of the folders that it is in.
pub(crate) struct Walk {
    start: String,
    /// The file that was asked for by name, which nothing filters.
    file: Option<Entry>,
    /// Each folder that it is in, with the entries to come. The next entry is the last.
    folders: Vec<(String, Vec<(String, Kind)>)>,
    glob: Option<Glob>,
    /// `None` if ignored files are wanted, as they are in an ignored folder that was asked for.
    ignores: Option<Ignores>,
    recursive: bool,
    has_ignored: bool,
}

impl Walk {
    pub(crate) fn new(scope: Scope) -> Result<Self> {
        let glob = scope.glob.filter(|glob| !glob.is_empty());
        let glob = glob.as_deref().map(Glob::new).transpose()?;
        let start = path::clean(&scope.path.unwrap_or_default());
        let (start, listing) = names::attempt(&start, disk::list)?;
        let mut walk = Self {
            start: start.clone(),
            file: None,
            folders: Vec::new(),
            glob,
            ignores: None,
            recursive: scope.recursive,
            has_ignored: false,
        };
        match listing {
            Ok(entries) => {
                walk.ignores = (!scope.include_ignored).then(|| Ignores::above(&start)).flatten();
                walk.enter(start, entries);
            }
            Err(error) if error.kind() == ErrorKind::NotADirectory => {
                // The same error comes if a file is only on the way to the path.
                std::fs::metadata(&start).map_err(|error| explain::reading(&start, &error))?;
                walk.file = Some(Entry { path: start, kind: Kind::File });
            }
            Err(error) => return Err(explain::reading(&start, &error)),
        }
        Ok(walk)
    }

    /// A sentence to add when the walk was in vain, if ignored files may be why.
    pub(crate) fn ignored_hint(&self) -> &'static str {
        if self.has_ignored {
            " Files that git ignores were left out. To see them too, set include_ignored to true."
        } else {
            ""
        }
    }

    fn enter(&mut self, folder: String, mut entries: Vec<(String, Kind)>) {
        if let Some(ignores) = &mut self.ignores {
            ignores.enter(&folder, &entries);
        }
        entries.retain(|(name, _)| name != GIT);
        entries.sort_unstable_by(|(a, _), (b, _)| b.cmp(a));
        self.folders.push((folder, entries));
    }

    /// The next entry before any filter.
    fn advance(&mut self) -> Option<Entry> {
        loop {
            let (folder, entries) = self.folders.last_mut()?;
            if let Some((name, kind)) = entries.pop() {
                return Some(Entry { path: path::join(folder, &name), kind });
            }
            self.folders.pop();
            if let Some(ignores) = &mut self.ignores {
                ignores.leave();
            }
        }
    }
}

impl Iterator for Walk {
    type Item = Entry;

    fn next(&mut self) -> Option<Entry> {
        while let Some(Entry { path, kind }) = self.advance() {
            let dropped_by = self.glob.as_ref().filter(|glob| !glob.keeps(&self.start, &path));
            if dropped_by.is_some_and(|glob| !glob.looks_inside(kind)) {
                continue;
            }
            if self.ignores.as_ref().is_some_and(|ignores| ignores.covers(&path, kind)) {
                self.has_ignored = true;
                continue;
            }
            let is_kept = dropped_by.is_none();
            if self.recursive && kind == Kind::Folder {
                self.enter(path.clone(), disk::list(&path).unwrap_or_default());
            }
            if is_kept {
                return Some(Entry { path, kind });
            }
        }
        self.file.take()
    }
}
