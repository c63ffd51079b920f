//! Finds the links that are called `AGENTS.md`, so that policy can ask before their targets change.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use paddock_policy::{GUIDANCE_FILE, GuestPath, GuidanceLinks, is_guidance_name};
use paddock_sandbox::files::Tree;

use super::{STATE_DIR, Workspace};

/// The most folders that one search lists, nearest first.
const MAX_FOLDERS: usize = 20_000;
/// How long a search serves. No plugin can make or move a link, so only a person can outdate it.
const MAX_AGE: Duration = Duration::from_secs(1);
/// Nobody works in these, and they can be huge.
const SKIPPED: [&str; 5] = [".git", STATE_DIR, ".venv", "node_modules", "target"];

/// Searches only once a write is judged, so that a run which only reads never pays for it.
#[derive(Debug)]
pub(crate) struct LinkSearch {
    tree: Tree,
    root: PathBuf,
    current_folder: PathBuf,
    latest: Mutex<Option<(Instant, Vec<GuestPath>)>>,
}

impl LinkSearch {
    pub(crate) fn new(workspace: &Workspace, tree: Tree) -> Self {
        let root = workspace.root.clone();
        let current_folder = root.join(workspace.current_folder.as_str());
        Self { tree, root, current_folder, latest: Mutex::default() }
    }

    fn search(&self) -> Vec<GuestPath> {
        // Those that a run loads count even where the walk does not reach.
        let loaded = self.current_folder.ancestors().take_while(|it| it.starts_with(&self.root));
        let loaded = loaded.map(|folder| folder.join(GUIDANCE_FILE)).filter(|it| it.is_symlink());
        let links = loaded.chain(links_below(&self.root));
        links.flat_map(|link| self.tree.link_targets(&link)).collect()
    }
}

impl GuidanceLinks for LinkSearch {
    fn targets(&self) -> Vec<GuestPath> {
        let mut latest = self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        latest.take_if(|(searched, _)| searched.elapsed() > MAX_AGE);
        let (_, targets) = latest.get_or_insert_with(|| {
            let targets = self.search();
            (Instant::now(), targets)
        });
        targets.clone()
    }
}

fn links_below(root: &Path) -> Vec<PathBuf> {
    let (mut links, mut ahead) = (Vec::new(), VecDeque::from([root.to_owned()]));
    for _ in 0..MAX_FOLDERS {
        let Some(folder) = ahead.pop_front() else { break };
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let (name, Ok(kind)) = (entry.file_name(), entry.file_type()) else { continue };
            if kind.is_symlink() && name.to_str().is_some_and(is_guidance_name) {
                links.push(entry.path());
            } else if kind.is_dir() && !SKIPPED.iter().any(|skipped| name == *skipped) {
                ahead.push_back(entry.path());
            }
        }
    }
    links
}
