//! `paddock plugin new`.

use std::path::Path;
use std::{fs, io};

use anyhow::{Context, Result};
use paddock_harness::catalog::check_name;
use paddock_harness::error::usage;
use serde_json::json;

use super::{Language, template};
use crate::args::Global;
use crate::exit::Exit;
use crate::output;

/// Leaves room for the rest of a tool's name.
const MAX_NAME: usize = 48;

/// The options of `plugin new`.
#[derive(Debug, clap::Args)]
pub(crate) struct NewArgs {
    /// The plugin's name, such as orders
    name: String,
    /// The language to write it in
    #[arg(long, value_enum, default_value_t = Language::Rust)]
    lang: Language,
}

/// Writes the template, or nothing at all.
pub(crate) async fn new(NewArgs { name, lang }: NewArgs, global: &Global) -> Result<Exit> {
    check_name(&name)?;
    let plain = name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'));
    if !plain || name.len() > MAX_NAME {
        return Err(usage(format!(
            "{name:?} goes into the names of tools; start with a letter, and use at most \
             {MAX_NAME} of a-z, 0-9, - and _"
        )));
    }
    let workspace = global.workspace()?;
    let relative = format!("plugins/{name}");
    for taken in [&relative, &format!("{relative}.wasm")] {
        if workspace.root.join(taken).symlink_metadata().is_ok() {
            return Err(usage(format!("{taken} already exists; choose another name")));
        }
    }
    let files = template::render(lang, &name);
    write_folder(&workspace.root.join(&relative), &files)
        .with_context(|| format!("cannot write {relative}"))?;

    let entry = format!("{relative}/{}", lang.entry());
    if global.json {
        let created = json!({ "name": name, "language": lang, "path": relative, "entry": entry });
        output::print_json(&created);
    } else {
        output::print(&format!("Created {relative}/. Your tools are in {entry}."));
        output::note(&match lang {
            Language::Go => next_steps_for_program(&name),
            Language::Rust | Language::Python | Language::Js => next_steps(&name),
        });
    }
    Ok(Exit::Done)
}

fn write_folder(folder: &Path, files: &[(&str, String)]) -> io::Result<()> {
    folder.parent().map_or(Ok(()), fs::create_dir_all)?;
    // This fails if the folder has appeared meanwhile, so all that is in it is ours to remove.
    fs::create_dir(folder)?;
    let write = |(path, text): &(&str, String)| {
        let path = folder.join(path);
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::write(path, text)
    };
    files.iter().try_for_each(write).inspect_err(|_| drop(fs::remove_dir_all(folder)))
}

fn next_steps(name: &str) -> String {
    let prefix = template::tool_prefix(name);
    format!(
        r#"
Try it:
  paddock plugin build {name}
  paddock call {prefix}_greet '{{"name": "Ada"}}'

Once it is built, let {prefix}_read see a folder, in paddock.yaml:
  plugins:
    {name}:
      read: ["notes/**"]"#
    )
}

/// A program cannot describe itself, so the config does.
fn next_steps_for_program(name: &str) -> String {
    format!(
        r#"
Try it:
  paddock plugin build {name}
  paddock call {name} '{{"args": ["greet", "Ada"]}}'

Once it is built, let it see a folder and tell the model how to call it, in paddock.yaml:
  plugins:
    {name}:
      read: ["notes/**"]
  tools:
    - name: {name}
      description: "Takes the args `greet NAME` to greet someone, or `read PATH` to read a file.""#
    )
}
