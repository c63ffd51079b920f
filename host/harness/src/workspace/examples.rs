//! The few-shot examples in `context.examples_dir`.

use std::path::PathBuf;
use std::{fs, io};

use anyhow::Result;
use paddock_agent::Example;

use super::Workspace;
use crate::disk;
use crate::error::usage;
use crate::text::without_bom;

const MAX_EXAMPLES: usize = 1000;
const MAX_BYTES: u64 = 64 << 10;

impl Workspace {
    /// Each Markdown file of the folder, by name.
    pub(crate) fn examples(&self) -> Result<Vec<Example>> {
        let Some(folder) = &self.config.context.examples_dir else { return Ok(Vec::new()) };
        let listed = fs::read_dir(self.instruction(folder))
            .and_then(|all| all.map(|it| Ok(it?.path())).collect());
        let mut files: Vec<PathBuf> = listed.map_err(|cause: io::Error| {
            usage(format!(
                "cannot read {}: {cause}; create it, or take out `context.examples_dir`",
                folder.display()
            ))
        })?;
        files.retain(|file| file.extension().is_some_and(|it| it.eq_ignore_ascii_case("md")));
        files.sort();
        if files.len() > MAX_EXAMPLES {
            return Err(usage(format!(
                "{} holds over {MAX_EXAMPLES} examples; keep the best",
                folder.display()
            )));
        }
        let read = |file: &PathBuf| {
            let text = disk::read_text(file, MAX_BYTES).map_err(|cause| {
                usage(format!("cannot read the example {}: {cause}", file.display()))
            })?;
            let name = file.file_name().unwrap_or_default().display().to_string();
            Ok(Example { name, text: without_bom(&text).replace("\r\n", "\n") })
        };
        files.iter().map(read).collect()
    }
}
