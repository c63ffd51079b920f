//! The host folders that a local server is made of.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::{env, fs, iter};

use crate::disk;

/// The most links and interpreters that are followed from one word.
const MAX_STEPS: usize = 16;
/// Every confined program can read these.
const SYSTEM: [&str; 5] = ["/usr", "/bin", "/sbin", "/lib", "/nix/store"];
/// What marks the top folder of a server's sources.
const PROJECT_FILES: [&str; 2] = ["package.json", "pyproject.toml"];

/// Where the program of a command lies, with its interpreter and any script that it is given.
#[derive(Debug, Default)]
pub(crate) struct Installation {
    /// Folders that a package manager has filled: a `node_modules`, or an installation of Python or Node.
    pub packages: BTreeSet<PathBuf>,
    /// Other folders, which may hold the user's own files too.
    pub others: BTreeSet<PathBuf>,
}

impl Installation {
    /// Relative paths in `argv` start at `root`.
    pub(crate) fn of(argv: &[String], search_path: &[PathBuf], root: &Path) -> Self {
        let mut found = Self::default();
        let program = argv.first().and_then(|name| find_program(name, search_path, root));
        let script =
            argv.iter().skip(1).find(|word| !word.starts_with('-')).map(|word| root.join(word));
        for file in program.into_iter().chain(script.filter(|it| it.is_file())) {
            let next =
                |file: &PathBuf| link_target(file).or_else(|| interpreter(file, search_path, root));
            iter::successors(Some(file), next).take(MAX_STEPS).for_each(|file| found.add(&file));
        }
        let all: Vec<_> = found.packages.iter().chain(&found.others).cloned().collect();
        let is_outermost =
            |path: &PathBuf| !all.iter().any(|it| it != path && path.starts_with(it));
        found.packages.retain(is_outermost);
        found.others.retain(is_outermost);
        found
    }

    fn add(&mut self, file: &Path) {
        let Some(folder) = file.parent() else { return };
        if SYSTEM.iter().any(|system| folder.starts_with(system)) {
            return;
        }
        let home = env::home_dir().unwrap_or_default();
        let is_narrow = |it: &&Path| it.parent().is_some() && !home.join(".local").starts_with(it);
        let modules = folder.ancestors().filter(|it| it.ends_with("node_modules")).last();
        let prefix = folder.parent().filter(|it| folder.ends_with("bin") && is_prefix(it));
        let is_project = |it: &&Path| PROJECT_FILES.iter().any(|name| it.join(name).is_file());
        match modules.or(prefix).filter(is_narrow) {
            Some(package) => self.packages.extend([package.to_owned()]),
            None => {
                let project = folder.ancestors().take_while(is_narrow).find(is_project);
                self.others.extend(project.or(Some(folder).filter(is_narrow)).map(Path::to_owned));
            }
        }
    }
}

fn is_prefix(folder: &Path) -> bool {
    let has_python = |entry: fs::DirEntry| entry.path().join("site-packages").is_dir();
    folder.join("lib/node_modules").is_dir()
        || fs::read_dir(folder.join("lib")).into_iter().flatten().flatten().any(has_python)
}

/// The file that a command's first word means.
pub(crate) fn find_program(name: &str, search_path: &[PathBuf], root: &Path) -> Option<PathBuf> {
    let named = if name.contains('/') { root.join(name) } else { name.into() };
    // Joining an absolute name gives that name.
    let places = search_path.iter().map(|folder| folder.join(&named));
    places.chain([named.clone()]).find(|path| path.is_absolute() && path.is_file())
}

fn link_target(file: &Path) -> Option<PathBuf> {
    let target = file.parent()?.join(fs::read_link(file).ok()?);
    Some(target.parent()?.canonicalize().ok()?.join(target.file_name()?))
}

fn interpreter(file: &Path, search_path: &[PathBuf], root: &Path) -> Option<PathBuf> {
    let line = BufReader::new(disk::open_regular(file).ok()?.take(512)).lines().next()?.ok()?;
    let mut words = line.strip_prefix("#!")?.split_whitespace();
    let name = words.find(|word| !word.ends_with("/env") && !word.starts_with('-'))?;
    find_program(name, search_path, root)
}

/// What to do about a command that would download its server, or start a container.
pub(crate) fn install_advice(argv: &[String]) -> Option<String> {
    let launcher = Path::new(argv.first()?).file_name().and_then(OsStr::to_str)?;
    let installer = match launcher {
        "npx" | "bunx" => "npm install --global",
        "uvx" => "uv tool install",
        "docker" | "podman" => {
            return Some(format!(
                "{launcher} cannot run confined; install the server itself, and name its program in `mcp.command`"
            ));
        }
        _ => return None,
    };
    let package = argv.iter().skip(1).find(|word| !word.starts_with('-'))?;
    Some(format!(
        "{launcher} downloads the server, which starts with no network; run `{installer} {package}`, \
         and then add it again with --replace"
    ))
}
