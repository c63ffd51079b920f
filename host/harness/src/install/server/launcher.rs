//! Finds the server that `npx` or `uvx` would start, if it is installed already.

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::Value;

use crate::disk;
use crate::mcp::find_program;

/// `argv` with the installed program in place of the launcher and its package.
pub(super) fn without_launcher(
    argv: &[String],
    search_path: &[PathBuf],
    root: &Path,
) -> Option<Vec<String>> {
    let at = argv.iter().skip(1).position(|word| !["-y", "--yes", "-q"].contains(&&**word))? + 1;
    let package = without_version(&argv[at]);
    let program = match Path::new(&argv[0]).file_name()?.to_str()? {
        "npx" | "bunx" => {
            node_folders(search_path, root).iter().find_map(|it| node_program(&it.join(package)))?
        }
        "uvx" => find_program(package, search_path, root)?,
        _ => return None,
    };
    Some([&[program.to_str()?.to_owned()], &argv[at + 1..]].concat())
}

/// Only `latest` is dropped. A package of any other version is then not found, and stays as it is.
fn without_version(package: &str) -> &str {
    package.strip_suffix("@latest").unwrap_or(package)
}

/// The global `node_modules`, and then those that `npx` has filled.
fn node_folders(search_path: &[PathBuf], root: &Path) -> Vec<PathBuf> {
    let prefix = env::var_os("NPM_CONFIG_PREFIX").map(PathBuf::from);
    let beside_node = find_program("node", search_path, root)
        .and_then(|it| Some(it.parent()?.parent()?.to_owned()));
    let global =
        prefix.into_iter().chain(beside_node).chain(["/usr/local".into()]).map(|it| it.join("lib"));
    let cached = env::home_dir().and_then(|home| fs::read_dir(home.join(".npm/_npx")).ok());
    let cached = cached.into_iter().flatten().flatten().map(|entry| entry.path());
    global.chain(cached).map(|folder| folder.join("node_modules")).collect()
}

/// The one program of the package in `folder`.
fn node_program(folder: &Path) -> Option<PathBuf> {
    let package: Value =
        serde_json::from_str(&disk::read_text(&folder.join("package.json"), 1 << 20).ok()?).ok()?;
    let only =
        package["bin"].as_object().filter(|all| all.len() == 1).and_then(|all| all.values().next());
    folder.join(only.unwrap_or(&package["bin"]).as_str()?).canonicalize().ok()
}
