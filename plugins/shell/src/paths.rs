//! From a path as a script spells it to the path that the host knows.

use std::path::{Path, PathBuf};

use crate::environment::EMPTY_PATH;

/// Where the workspace is if its real path is not known. It is not `/`, so that `tmp` and `/tmp` differ.
const WORKSPACE: &str = "/workspace";
/// Where the host has this plugin's scratch space, which scripts call `/tmp`.
const SCRATCH: &str = "/.tmp";
/// What `rg` looks for in every folder above the one that it searches.
const IGNORE_FILES: [&str; 4] = [".git", ".gitignore", ".ignore", ".rgignore"];

/// What a path stands for.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Place {
    /// The host's file or folder at this path.
    Host(PathBuf),
    /// A folder on the way to the workspace's real path, with the name of the next one.
    Ancestor(String),
    Device(Device),
    /// Something that the interpreter looks for by itself, and that the host is not asked about.
    Missing,
}

/// A file of `/dev`. All of them discard what is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Device {
    Null,
    Zero,
    Random,
}

/// Where the workspace is, as scripts and programs see it.
pub(crate) struct Paths {
    root: PathBuf,
}

impl Paths {
    /// `root` is the workspace's real path, which is known only when programs are granted.
    pub(crate) fn new(root: Option<String>) -> Self {
        Self { root: root.map_or_else(|| WORKSPACE.into(), PathBuf::from) }
    }

    /// The folder in which the shell starts.
    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    /// Looks up an absolute path that has no `.` or `..`.
    pub(crate) fn place(&self, path: &Path) -> Place {
        match path.to_str().unwrap_or_default() {
            // The interpreter serves the standard streams itself wherever it can.
            "/dev/null" | "/dev/stdin" | "/dev/stdout" | "/dev/stderr" | "/dev/tty" => {
                return Place::Device(Device::Null);
            }
            "/dev/zero" => return Place::Device(Device::Zero),
            "/dev/random" | "/dev/urandom" => return Place::Device(Device::Random),
            "/" => return Place::Host(path.to_owned()),
            "/tmp" if path != self.root => return Place::Host(SCRATCH.into()),
            _ if path.starts_with(EMPTY_PATH) || path.starts_with("/dev/fd") => {
                return Place::Missing;
            }
            _ => {}
        }
        if let Ok(below) = path.strip_prefix(&self.root) {
            Place::Host(Path::new("/").join(below))
        } else if let Some(next) = self.root.strip_prefix(path).ok().and_then(|p| p.iter().next()) {
            Place::Ancestor(next.to_string_lossy().into_owned())
        } else if self.is_ignore_file_above(path) {
            Place::Missing
        } else if let Ok(below) = path.strip_prefix("/tmp") {
            Place::Host(Path::new(SCRATCH).join(below))
        } else {
            Place::Host(path.to_owned())
        }
    }

    fn is_ignore_file_above(&self, path: &Path) -> bool {
        path.ancestors().any(|path| {
            IGNORE_FILES.iter().any(|name| path.ends_with(name))
                && path.parent().is_some_and(|up| matches!(self.place(up), Place::Ancestor(_)))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn place(root: Option<&str>, path: &str) -> Place {
        Paths::new(root.map(str::to_owned)).place(Path::new(path))
    }

    fn host(path: &str) -> Place {
        Place::Host(path.into())
    }

    #[test]
    fn without_programs_a_path_stays_as_it_is() {
        for path in ["/", "/src/a.rs", "/dev", "/dev/notes.md", "/bin/run"] {
            assert_eq!(place(None, path), host(path));
        }
    }

    #[test]
    fn scratch_space_is_apart_from_the_workspaces_tmp() {
        assert_eq!(place(None, "/workspace/tmp/a"), host("/tmp/a"));
        assert_eq!(place(None, "/tmp/a"), host("/.tmp/a"));
    }

    #[test]
    fn the_real_path_leads_to_the_workspace() {
        let root = Some("/home/ann/app");
        assert_eq!(place(root, "/home/ann/app"), host("/"));
        assert_eq!(place(root, "/home/ann/app/src/a.rs"), host("/src/a.rs"));
        assert_eq!(place(root, "/home"), Place::Ancestor("ann".into()));
        for path in ["/", "/src/a.rs", "/home/ann/apple", "/.gitignore"] {
            assert_eq!(place(root, path), host(path));
        }
    }

    #[test]
    fn the_real_path_may_lie_in_tmp() {
        let root = Some("/tmp/test/app");
        assert_eq!(place(root, "/tmp/test/app/a"), host("/a"));
        assert_eq!(place(root, "/tmp/test"), Place::Ancestor("app".into()));
        assert_eq!(place(root, "/tmp"), host("/.tmp"));
        assert_eq!(place(root, "/tmp/a"), host("/.tmp/a"));
        assert_eq!(place(Some("/tmp"), "/tmp"), host("/"));
    }

    #[test]
    fn devices_and_searches_do_not_reach_the_host() {
        assert_eq!(place(None, "/dev/null"), Place::Device(Device::Null));
        assert_eq!(place(None, &format!("{EMPTY_PATH}/python3")), Place::Missing);
        assert_eq!(place(Some("/home/app"), "/home/.gitignore"), Place::Missing);
        assert_eq!(place(Some("/home/app"), "/home/.git/info/exclude"), Place::Missing);
    }
}
