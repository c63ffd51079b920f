//! `paddock init`

mod toolchain;

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use paddock_harness::config::schema;
use paddock_harness::text::inert_line;
use paddock_harness::workspace::CONFIG_FILE;
use serde_json::json;

use self::toolchain::Toolchains;
use crate::args::Global;
use crate::exit::Exit;
use crate::output;

const CONFIG: &str = include_str!("../../../assets/starter/paddock.yaml");
/// The name that the first line of [`CONFIG`] gives to editors.
const SCHEMA_FILE: &str = "paddock.schema.json";
const PROMPT_FILE: &str = "prompts/system.md";
/// For a workspace that is no project.
const FILES: [(&str, &str); 2] = [
    (PROMPT_FILE, include_str!("../../../assets/starter/prompts/system.md")),
    ("notes/welcome.md", include_str!("../../../assets/starter/notes/welcome.md")),
];

/// The options of `init`.
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Where to write it [default: the current folder]
    #[arg(conflicts_with = "config")]
    folder: Option<PathBuf>,
    /// Let the agent edit the repository and run its tools, confined, without asking here
    #[arg(long)]
    exec: bool,
}

/// Writes a starter workspace around whatever is there already.
pub(crate) async fn run(args: Args, global: &Global) -> Result<Exit> {
    let default = || args.folder.unwrap_or_default().join(CONFIG_FILE);
    let config = global.config.clone().unwrap_or_else(default);
    if config.symlink_metadata().is_ok() {
        bail!("{} already exists, so nothing was written", config.display());
    }
    let root = config.parent().unwrap_or(Path::new("")).to_owned();
    let found = Toolchains::of(&root);
    if args.exec && found.is_none() {
        bail!(
            "found no Rust, Node or Python project here; run `paddock init`, then see docs/shell.md"
        );
    }
    let is_wanted = |it: &Toolchains| {
        args.exec || (!global.json && output::confirm(&it.question()) == Some(true))
    };
    let accepted = found.as_ref().is_some_and(is_wanted);
    let settings = found.as_ref().map_or(CONFIG.to_owned(), |it| it.add_to(CONFIG, accepted));
    let plugins = root.join("plugins");
    fs::create_dir_all(&plugins).with_context(|| format!("cannot create {}", plugins.display()))?;

    let (mut created, mut kept) = (Vec::new(), Vec::new());
    let schema = serde_json::to_string_pretty(&schema())? + "\n";
    let prompt = found.as_ref().filter(|_| accepted).map(Toolchains::prompt);
    let files = prompt.as_deref().map_or(FILES.to_vec(), |prompt| vec![(PROMPT_FILE, prompt)]);
    let files = files.into_iter().map(|(name, text)| (root.join(name), text));
    // The config comes last, so that a failure halfway can be repaired by running this again.
    for (path, text) in files.chain([(root.join(SCHEMA_FILE), &*schema), (config, &*settings)]) {
        let name = path.display().to_string();
        let is_new = create(&path, text).with_context(|| format!("cannot create {name}"))?;
        if is_new { &mut created } else { &mut kept }.push(name);
    }

    if global.json {
        output::print_json(&json!({ "created": created, "kept": kept }));
    } else {
        created.iter().for_each(|name| output::print(&format!("created {}", inert_line(name))));
        kept.iter().for_each(|name| output::print(&format!("kept    {}", inert_line(name))));
        if let Some(found) = found.filter(|_| !accepted) {
            let kinds = found.kinds();
            output::note(&format!(
                "To let the agent work on this {kinds} project, uncomment `shell` in the config."
            ));
        }
        output::note(match accepted {
            true => {
                "Next: name a model in the config, run `paddock doctor`, then `paddock run \"Run the tests, and fix what fails\"`"
            }
            false => "Next: `paddock tools`, then `paddock run \"What is in my notes?\"`",
        });
    }
    Ok(Exit::Done)
}

/// Whether the file was made. One that exists is left as it is.
fn create(path: &Path, text: &str) -> io::Result<bool> {
    path.parent().map(fs::create_dir_all).transpose()?;
    match File::create_new(path) {
        Err(cause) if cause.kind() == ErrorKind::AlreadyExists => Ok(false),
        file => file?.write_all(text.as_bytes()).map(|()| true),
    }
}
