//! The grants that let an agent work on the kind of repository that `init` finds.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};

use serde_json::json;

struct Kind {
    name: &'static str,
    /// Any of these files gives it away.
    markers: &'static [&'static str],
    /// The first names the program whose installation has to be readable.
    exec: &'static [&'static str],
    /// The variables that name its folders, each with the default below the home folder.
    folders: &'static [(&'static str, &'static str)],
    env: &'static [(&'static str, &'static str)],
}

const KINDS: [Kind; 3] = [
    Kind {
        name: "Rust",
        markers: &["Cargo.toml"],
        exec: &["cargo build", "cargo check", "cargo clippy", "cargo fmt", "cargo test"],
        folders: &[("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")],
        env: &[("CARGO_NET_OFFLINE", "true")],
    },
    Kind {
        name: "Node",
        markers: &["package.json"],
        exec: &["node", "npm run", "npm test"],
        folders: &[],
        env: &[("NO_UPDATE_NOTIFIER", "1")],
    },
    Kind {
        name: "Python",
        markers: &["pyproject.toml", "requirements.txt", "setup.py"],
        exec: &["python3"],
        folders: &[],
        env: &[],
    },
];

/// The starter config's grant to the file tools, and the line after it.
const NOTES_ONLY: &str = "    write: [\"notes/**\"]";
const NEXT_PLUGIN: &str = "  # fetch:\n";

/// The kinds of project in one folder.
pub(super) struct Toolchains {
    root: PathBuf,
    kinds: Vec<&'static Kind>,
}

impl Toolchains {
    pub(super) fn of(root: &Path) -> Option<Self> {
        let root = Path::new(".").join(root).canonicalize().ok()?;
        let is_here = |kind: &&Kind| kind.markers.iter().any(|name| root.join(name).is_file());
        let kinds: Vec<_> = KINDS.iter().filter(is_here).collect();
        (!kinds.is_empty()).then_some(Self { root, kinds })
    }

    pub(super) fn kinds(&self) -> String {
        self.kinds.iter().map(|kind| kind.name).collect::<Vec<_>>().join(" and ")
    }

    pub(super) fn question(&self) -> String {
        let (kinds, programs) = (self.kinds(), self.exec().join(", "));
        format!(
            "This is a {kinds} project. Let the agent propose changes to it, and run {programs} confined?"
        )
    }

    /// A system prompt for work on the project.
    pub(super) fn prompt(&self) -> String {
        let prompt = include_str!("../../../assets/starter/prompts/project.md");
        prompt.replace("{kinds}", &self.kinds())
    }

    /// The starter `config` with an entry for the shell, which is a comment unless `accepted`.
    pub(super) fn add_to(&self, config: &str, accepted: bool) -> String {
        let margin = if accepted { "  " } else { "  # " };
        let entry: String = self.entry().iter().map(|line| format!("{margin}{line}\n")).collect();
        let config = config.replace(NEXT_PLUGIN, &(entry + NEXT_PLUGIN));
        if accepted { config.replace(NOTES_ONLY, "    write: [\"**\"]") } else { config }
    }

    fn exec(&self) -> Vec<&'static str> {
        self.kinds.iter().flat_map(|kind| kind.exec).copied().collect()
    }

    fn entry(&self) -> Vec<String> {
        let home = env::home_dir().unwrap_or_default();
        let (mut folders, mut variables) = (BTreeSet::new(), serde_json::Map::new());
        for kind in &self.kinds {
            variables
                .extend(kind.env.iter().map(|(name, value)| ((*name).to_owned(), json!(value))));
            for (name, usual) in kind.folders {
                let own = env::var(name).ok().filter(|it| Path::new(it) != home.join(usual));
                folders.insert(own.as_ref().map_or_else(|| home.join(usual), PathBuf::from));
                variables.extend(own.map(|folder| ((*name).to_owned(), json!(folder))));
            }
            let program = kind.exec.iter().flat_map(|entry| entry.split(' ')).next();
            folders.extend(program.into_iter().flat_map(|program| installed_in(program, &home)));
        }
        let is_needed =
            |it: &&PathBuf| it.is_dir() && !it.starts_with("/usr") && !it.starts_with(&self.root);
        let shorten = |it: &PathBuf| {
            it.strip_prefix(&home).map_or(it.clone(), |rest| Path::new("~").join(rest))
        };
        let folders: Vec<_> =
            folders.iter().filter(is_needed).map(|it| shorten(it).display().to_string()).collect();

        let mut lines = vec![
            "shell:".to_owned(),
            "  write: [\"**\"]".to_owned(),
            format!("  exec: {} # these run confined, with no network", json!(self.exec())),
        ];
        if !folders.is_empty() {
            lines.push(format!("  exec_paths: {} # and can read these folders", json!(folders)));
        }
        lines.extend((!variables.is_empty()).then(|| format!("  env: {}", json!(variables))));
        lines
    }
}

/// The folders that hold `program` as the PATH has it, and what that links to.
fn installed_in(program: &str, home: &Path) -> Vec<PathBuf> {
    let search = env::var_os("PATH").unwrap_or_default();
    let found =
        env::split_paths(&search).map(|folder| folder.join(program)).find(|it| it.is_file());
    let real = found.as_ref().and_then(|path| path.canonicalize().ok());
    let folder = |path: PathBuf| {
        let bin = path.parent()?.canonicalize().ok()?;
        // These hold much else, and some of it is secret.
        let is_own =
            |it: &&Path| it.parent().is_some() && *it != home && *it != home.join(".local");
        Some(bin.parent().filter(is_own).unwrap_or(&bin).to_owned())
    };
    found.into_iter().chain(real).filter_map(folder).collect()
}
