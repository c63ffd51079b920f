//! Reads a folder of skills. One that is broken is named, and keeps no other from loading.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use paddock_agent::skill::{Skill, quote_description, split_front_matter};
use paddock_policy::GuestPath;

use super::prompt;
use crate::config::{Document, did_you_mean};
use crate::disk;
use crate::text::without_bom;
use crate::workspace::Workspace;

/// The cases that come with a skill, in its folder.
pub const SUITE_FILE: &str = "suite.yaml";
/// The YAML form's file, in a skill that is a folder.
pub const YAML_FILE: &str = "skill.yaml";
/// Where other agents keep their skills. These are searched after the workspace's own folder.
pub(crate) const SHARED_FOLDERS: [&str; 6] = [
    ".agents/skills",
    ".claude/skills",
    ".codex/skills",
    ".cursor/skills",
    ".gemini/skills",
    ".github/skills",
];
const MARKDOWN_FILE: &str = "SKILL.md";
/// How many folders may lie above a skill's own.
const MAX_DEPTH: usize = 3;
const MAX_ENTRIES: usize = 2000;

/// The skills of some folders, in the order of their paths.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Library {
    /// Those that loaded.
    pub entries: Vec<Entry>,
    /// What was skipped, and why.
    pub faults: Vec<String>,
    /// The prompt files that they name, whether or not those exist.
    pub prompts: Vec<PathBuf>,
    /// The prompt files that they name and may not.
    pub(super) refused: Vec<PathBuf>,
}

/// A skill and where it is, from the workspace.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// What it says.
    pub skill: Skill,
    /// Its folder, or its file if it has none.
    pub path: PathBuf,
    /// The file that defines it.
    pub file: PathBuf,
    /// That file's content.
    pub text: String,
}

impl Library {
    /// Reads `folders`. One that is missing has no skills.
    pub(super) fn read(workspace: &Workspace, folders: &[PathBuf]) -> Self {
        let mut scan = Scan { workspace, found: Self::default(), seen: 0 };
        for folder in folders.iter().filter(|it| !disk::is_absent(&workspace.instruction(it))) {
            scan.seen = 0;
            scan.visit(folder, 0);
            if scan.seen > MAX_ENTRIES {
                let folder = folder.display();
                let fault =
                    format!("only the first {MAX_ENTRIES} entries of {folder} are read for skills");
                scan.found.faults.push(fault);
            }
        }
        scan.found
    }

    /// Those that loaded.
    pub fn skills(&self) -> impl Iterator<Item = &Skill> {
        self.entries.iter().map(|entry| &entry.skill)
    }

    /// The skill called `name`.
    pub fn find(&self, name: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.skill.name == name)
    }

    /// What the operator should know: the faults, and names that match none of the `offered` tools.
    pub fn notices(&self, offered: &[&str]) -> Vec<String> {
        let mut notices = self.faults.clone();
        for Entry { skill, file, .. } in &self.entries {
            let allowed = skill.narrows_to(offered).unwrap_or_default();
            let named = skill.context_template.tool_order.iter().chain(&allowed);
            notices.extend(named.filter(|name| !offered.contains(&name.as_str())).map(|name| {
                let hint = did_you_mean(name, offered.iter().copied());
                let hint = hint.as_deref().unwrap_or("see `paddock tools`");
                format!("{}: no tool `{name}` is on offer; {hint}", file.display())
            }));
        }
        notices
    }
}

struct Scan<'a> {
    workspace: &'a Workspace,
    found: Library,
    /// How many entries it has come to.
    seen: usize,
}

impl Scan<'_> {
    fn visit(&mut self, path: &Path, depth: usize) {
        if let Err(error) = self.try_visit(path, depth) {
            self.found.faults.push(format!("a skill is skipped: {error:#}"));
        }
    }

    fn try_visit(&mut self, path: &Path, depth: usize) -> Result<()> {
        let (host, shown) = (self.workspace.instruction(path), path.display());
        if depth > 0 && !host.is_dir() {
            ensure!(host.exists(), "{shown} is a link that leads nowhere");
            ensure!(!is_named(path, MARKDOWN_FILE), "{shown} needs a folder of its own");
            return if is_yaml(path) { self.load(path, path, false) } else { Ok(()) };
        }
        let listing = fs::read_dir(host).with_context(|| format!("cannot list {shown}"))?;
        let names = listing.flatten().map(|entry| entry.file_name());
        let mut inside: Vec<PathBuf> = names
            .filter(|name| !name.as_encoded_bytes().starts_with(b"."))
            .map(|name| path.join(name))
            .collect();
        inside.sort();

        let named = |name| inside.iter().find(|path| is_named(path, name)).filter(|_| depth > 0);
        if let Some(file) = named(MARKDOWN_FILE).or_else(|| named(YAML_FILE)) {
            let has_more = inside.iter().any(|it| it != file && !is_named(it, SUITE_FILE));
            return self.load(path, file, has_more);
        }
        ensure!(depth <= MAX_DEPTH, "{shown} lies too deep to be searched for skills");
        for path in inside {
            self.seen += 1;
            if self.seen > MAX_ENTRIES {
                break;
            }
            self.visit(&path, depth + 1);
        }
        Ok(())
    }

    fn load(&mut self, path: &Path, file: &Path, has_more: bool) -> Result<()> {
        let shown = || file.display().to_string();
        ensure!(!self.is_hidden(file), "{} is hidden, or links to a hidden file", shown());
        let text = disk::read_text(&self.workspace.instruction(file), Document::MAX_BYTES)
            .with_context(shown)?;
        let mut skill = parse(file, &text)?;
        if skill.name.is_empty() {
            let name = if path == file { path.file_stem() } else { path.file_name() };
            skill.name = name.unwrap_or_default().to_string_lossy().into_owned();
        }
        skill.folder = (has_more && path.is_relative()).then(|| path.display().to_string());
        if let Some(named) = &skill.context_template.system_prompt {
            let about = || format!("{}: `system_prompt` {}", shown(), named.display());
            let prompt = self.admit(named).with_context(about)?;
            // Before it is read: one that is missing must not be for a plugin to supply.
            self.found.prompts.push(prompt.clone());
            skill.prompt = Some(prompt::read(self.workspace, &prompt).with_context(about)?);
        }
        skill.check().with_context(shown)?;
        if let Some(first) = self.found.find(&skill.name) {
            // Repositories link or copy one skill into the folder of each agent.
            if first.text == text {
                return Ok(());
            }
            let (name, first) = (&skill.name, first.file.display());
            return Err(anyhow!("{first} is called `{name}` too; rename one").context(shown()));
        }
        self.found.entries.push(Entry { skill, path: path.into(), file: file.into(), text });
        Ok(())
    }

    /// The operator may hide their own folder of skills from plugins and still use it. What a link
    /// or another agent's folder brings in gets no such leave.
    fn is_hidden(&self, file: &Path) -> bool {
        let (root, host) = (&self.workspace.root, self.workspace.root.join(file));
        let is_hidden = |path: &Path| {
            let path = path.to_str().and_then(|path| GuestPath::parse(path).ok());
            path.is_some_and(|path| prompt::hiding(self.workspace).is_hidden_from_any(&path))
        };
        let leads_to_hidden =
            || host.canonicalize().is_ok_and(|real| real.strip_prefix(root).is_ok_and(is_hidden));
        match SHARED_FOLDERS.iter().any(|folder| file.starts_with(folder)) {
            true => is_hidden(file) || leads_to_hidden(),
            false => host.is_symlink() && leads_to_hidden(),
        }
    }

    /// A snapshot has copies in place of links, so it goes by what the working files showed.
    fn admit(&mut self, prompt: &PathBuf) -> Result<PathBuf> {
        let Workspace { snapshot, skills, .. } = self.workspace;
        ensure!(snapshot.is_none() || !skills.refused.contains(prompt), "no skill may show it");
        prompt::check(self.workspace, prompt)
            .inspect_err(|_| self.found.refused.push(prompt.clone()))
    }
}

fn parse(file: &Path, text: &str) -> Result<Skill> {
    let (name, text) = (file.display().to_string(), without_bom(text).replace("\r\n", "\n"));
    let read = |yaml: &str| {
        Document { name: name.clone(), text: quote_description(yaml) }
            .read_data::<Option<Skill>>()
            .map(Option::unwrap_or_default)
    };
    if is_yaml(file) {
        return Ok(read(&text)?);
    }
    let (front, body) = split_front_matter(&text).with_context(|| name.clone())?;
    let mut skill: Skill = read(&front)?;
    body.clone_into(&mut skill.instructions);
    Ok(skill)
}

fn is_yaml(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    extension.eq_ignore_ascii_case("yaml") || extension.eq_ignore_ascii_case("yml")
}

fn is_named(path: &Path, name: &str) -> bool {
    path.file_name().is_some_and(|own| own.eq_ignore_ascii_case(name))
}
