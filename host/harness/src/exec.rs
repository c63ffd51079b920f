//! Where a plugin's native programs run, and the helper process that confines them.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{self, ExitCode};

use anyhow::Result;
use paddock_sandbox::exec::{Programs, helper_main, is_helper};
use paddock_store::hash_of;
use serde_json::json;

use crate::workspace::Workspace;

/// This program, also after an upgrade has replaced its file.
const HELPER: &str = "/proc/self/exe";

/// The surroundings of the programs of `plugin`, or of its MCP server.
pub(crate) fn programs(workspace: &Workspace, plugin: &str) -> Result<Programs> {
    let entry = workspace.config.plugin(plugin);
    let name = hash_of(json!([workspace.root.to_string_lossy(), plugin]));
    let cache = workspace.cache_dir()?.join("exec").join(&name[..16]);
    let mut programs = Programs::new(HELPER.into(), cache);
    programs.home = env::home_dir();
    programs.paths = entry.exec_paths.iter().map(|path| expand_home(path)).collect();
    let search_path = entry.env.get("PATH").map(Into::into).or_else(|| env::var_os("PATH"));
    programs.search_path = search_path.iter().flat_map(env::split_paths).collect();
    programs.grants.clone_from(&entry.exec);
    programs.has_network = !entry.http.is_empty();
    programs.proxies_loopback = entry.grants(false).names_loopback();
    let config = &workspace.config;
    programs.cache_key =
        hash_of(json!([entry.summary(), entry.env, config.hide, format!("{:?}", config.mounts)]));
    Ok(programs)
}

/// `command`, with the home folder in place of each word's leading `~`.
pub(crate) fn expand_command(command: &[String]) -> Vec<String> {
    command.iter().map(|word| expand_home(Path::new(word)).to_string_lossy().into_owned()).collect()
}

/// `path`, with the home folder in place of a leading `~`.
fn expand_home(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.to_owned(),
    }
}

/// Takes the helper over before `main`, so that none of an embedder's own code runs in it.
// SAFETY: other processes only read one variable. The helper uses files and system calls, which
// need no setup by `main`, and exits without returning.
#[allow(unsafe_code, reason = "code that runs before `main` is unsafe by definition")]
#[ctor::ctor(unsafe)]
fn confine_if_helper() {
    if is_helper() {
        process::exit(i32::from(helper_main() != ExitCode::SUCCESS));
    }
}
