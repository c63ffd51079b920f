//! Folders that a project shares with Paddock, such as `plugins/`, and which files in them are code.

use std::fs;
use std::path::{Path, PathBuf};

/// A host folder from which some files are loaded as code or instructions. No guest writes those,
/// whether or not they exist, nor what they link to.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CodeFolder {
    /// The folder.
    pub path: PathBuf,
    /// A file directly in the folder is code if it has one of these extensions.
    pub extensions: &'static [&'static str],
    /// All of a subfolder is code if it holds one of these files.
    pub entry_points: &'static [&'static str],
    /// Names directly in the folder that steer the build of such a subfolder, if there is one.
    pub build_settings: &'static [&'static str],
}

impl CodeFolder {
    /// A folder whose code is the files with one of `extensions`.
    pub fn new(path: PathBuf, extensions: &'static [&'static str]) -> Self {
        Self { path, extensions, entry_points: &[], build_settings: &[] }
    }

    /// Whether a file at `host` is code by its name alone. Both paths must be resolved.
    pub(super) fn would_load(&self, host: &Path) -> bool {
        let Ok(inside) = host.strip_prefix(&self.path) else { return false };
        let mut names = inside.iter();
        let Some(first) = names.next() else { return false };
        let rest = names.as_path().as_os_str();
        if rest.is_empty() {
            return self.has_extension(Path::new(first));
        }
        self.entry_points.iter().any(|entry_point| rest.eq_ignore_ascii_case(entry_point))
    }

    /// The code that no name gives away: subfolders with an entry point, and links.
    pub(super) fn further_code(&self) -> Vec<PathBuf> {
        let (mut code, mut has_sources) = (Vec::new(), false);
        for entry in fs::read_dir(&self.path).into_iter().flatten().flatten() {
            if entry.file_type().is_ok_and(|kind| kind.is_file()) {
                continue;
            }
            let path = entry.path();
            let entry_points = self.entry_points.iter().map(|entry_point| path.join(entry_point));
            let is_source = entry_points.clone().any(|file| file.is_file());
            has_sources |= is_source;
            if is_source || self.has_extension(&path) {
                code.push(path);
                continue;
            }
            // Behind a link, an entry point could be created under another name.
            code.extend(entry_points.filter(|file| {
                file.ancestors().take_while(|step| *step != self.path).any(Path::is_symlink)
            }));
        }
        code.extend(
            self.build_settings.iter().filter(|_| has_sources).map(|it| self.path.join(it)),
        );
        code
    }

    fn has_extension(&self, file: &Path) -> bool {
        // Unlike `Path::extension`, this takes `.wasm` for one, as the loaders do.
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
        self.extensions.iter().any(|code| extension.eq_ignore_ascii_case(code))
    }
}
