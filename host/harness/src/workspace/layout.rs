//! Which host files no plugin may see, and which none may change.

use std::path::{Path, PathBuf};
use std::{env, iter};

use paddock_agent::model::ModelConfig;
use paddock_sandbox::files::{CodeFolder, Layout};

use super::instructions::PROMPTS_DIR;
use super::skills::{SHARED_FOLDERS, SkillFolder};
use super::{
    CONFIG_FILE, MISNAMED_CONFIG_FILE, PLUGIN_ENTRY_POINTS, WORKFLOW_EXTENSIONS, WORKFLOWS_DIR,
    Workspace,
};
use crate::config::CommandLine;
use crate::disk;

/// What the toolchains of `paddock plugin build` look for in the folder above a plugin's sources.
const BUILD_SETTINGS: [&str; 9] = [
    ".cargo",
    "Cargo.toml",
    "rust-toolchain",
    "rust-toolchain.toml",
    "go.mod",
    "go.work",
    "node_modules",
    "package.json",
    "tsconfig.json",
];

/// The layout of `workspace`, given the folder of compiled code.
pub(super) fn of(workspace: &Workspace, cache: PathBuf) -> Layout {
    let Workspace { root, config, .. } = workspace;
    let mut layout = Layout::default();
    layout.root.clone_from(root);
    layout.mounts = config.mounts.iter().map(|(name, at)| (name.clone(), root.join(at))).collect();

    // A later command without `--config` would obey a paddock.yaml that a plugin had written.
    layout.sealed = vec![
        workspace.state_path(),
        workspace.config_path.clone(),
        root.join(CONFIG_FILE),
        root.join(MISNAMED_CONFIG_FILE),
        workspace.lock_path(),
        cache,
    ];
    layout.sealed.extend(config.observability.log_file.iter().map(|file| root.join(file)));

    let scripts = config.model.flatten().into_iter().flat_map(|model| &model.script);
    let instructions =
        config.context.system_prompt.iter().chain(&config.context.examples_dir).chain(scripts);
    layout.frozen = instructions.map(|file| root.join(file)).collect();
    let weights = config.model.flatten().into_iter().filter_map(ModelConfig::embedded_path);
    layout.frozen.extend(weights.map(|path| root.join(path)));
    // The tree also freezes what the links in a frozen folder lead to.

    layout.frozen.push(root.join(SkillFolder::InUse.folder(workspace)));
    layout.frozen.extend(SHARED_FOLDERS.map(|folder| root.join(folder)));
    layout.frozen.extend(workspace.skills.prompts.iter().map(|file| root.join(file)));
    if !workspace.skills.faults.is_empty() {
        // Nobody knows which prompt a skill that does not parse will name once it is mended.
        layout.frozen.push(root.join(PROMPTS_DIR));
    }
    layout
        .frozen
        .extend(config.approvals.command.iter().flat_map(|line| command_files(root, line)));

    let mut plugins = CodeFolder::new(workspace.plugins_dir(), &["wasm"]);
    plugins.entry_points = &PLUGIN_ENTRY_POINTS;
    plugins.build_settings = &BUILD_SETTINGS;
    layout.code_folders =
        vec![plugins, CodeFolder::new(WORKFLOWS_DIR.into(), &WORKFLOW_EXTENSIONS)];
    layout
}

/// The files that `line` may run or read, whether or not they exist yet.
fn command_files(root: &Path, line: &CommandLine) -> Vec<PathBuf> {
    let words = || iter::once(&line.program).chain(&line.args);
    let mut files: Vec<PathBuf> = words().map(|word| root.join(word)).collect();
    if !line.program.contains('/') {
        // A virtual environment puts a folder of the workspace on the PATH.
        let search = env::var_os("PATH").unwrap_or_default();
        files.extend(env::split_paths(&search).map(|folder| root.join(folder).join(&line.program)));
    }
    files.retain(|file| {
        file.is_file() || file.is_symlink() && !file.exists() || disk::is_absent(file)
    });
    // As in `--rules=rules.json` or `sh -c "python approve.py"`.
    let inner = words().flat_map(|word| word.split([' ', '\n', '=', '"', '\'', ';', '<']));
    files.extend(inner.map(|word| root.join(word)).filter(|file| file.is_file()));
    files.sort();
    files.dedup();
    files
}
