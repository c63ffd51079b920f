//! Reads a workflow from its file.

use std::fs;
use std::path::Path;

use anyhow::Result;
use paddock_agent::Offer;
use paddock_agent::workflow::{Flaw, Route, Workflow};

use crate::catalog::Catalog;
use crate::config::{Document, Problem, Step, did_you_mean};
use crate::disk;
use crate::error::usage;
use crate::workspace::{WORKFLOW_EXTENSIONS, WORKFLOWS_DIR};

/// The workflow called `name`, checked against the tools on offer.
pub(crate) fn read(catalog: &Catalog, name: &str) -> Result<Route> {
    let workspace = &catalog.workspace;
    let path = format!("{WORKFLOWS_DIR}/{}", find(&workspace.instruction(WORKFLOWS_DIR), name)?);
    let text = disk::read_text(&workspace.instruction(&path), Document::MAX_BYTES)
        .map_err(|cause| usage(format!("cannot read {path}: {cause}")))?;
    let document = Document { name: path, text };
    let offers = catalog.tools.iter().map(|tool| Offer::new(&tool.signature));
    let workflow: Option<Workflow> = document.read_data()?;
    workflow.unwrap_or_default().route(name, &offers.collect::<Vec<_>>()).map_err(|flaws| {
        let problems: Vec<_> = flaws.into_iter().map(problem).collect();
        usage(document.locate(&problems).join("\n"))
    })
}

/// Picks from the folder's own entries, so that no name leads to a file that a plugin may write.
fn find(folder: &Path, name: &str) -> Result<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut files: Vec<_> = entries.filter_map(|it| it.file_name().into_string().ok()).collect();
    files.sort();
    let named: Vec<_> = files.iter().filter(|file| stem(file) == Some(name)).collect();
    let known: Vec<_> = files.iter().filter_map(|file| stem(file)).collect();
    match named.as_slice() {
        [only] => Ok((*only).clone()),
        [] => {
            let hint = did_you_mean(name, known.iter().copied()).unwrap_or_else(|| match &*known {
                [] => format!("write its stages in {WORKFLOWS_DIR}/NAME.yaml"),
                known => format!("{WORKFLOWS_DIR}/ has {}", known.join(", ")),
            });
            Err(usage(format!("there is no workflow `{name}`; {hint}")))
        }
        _ => {
            Err(usage(format!("{WORKFLOWS_DIR}/ has both {name}.yaml and {name}.yml; remove one")))
        }
    }
}

fn stem(file: &str) -> Option<&str> {
    file.rsplit_once('.').filter(|(_, end)| WORKFLOW_EXTENSIONS.contains(end)).map(|(stem, _)| stem)
}

fn problem(Flaw { at, message, .. }: Flaw) -> Problem {
    let path = at.split('/').map(|step| step.parse().map_or_else(|_| step.into(), Step::Index));
    Problem { path: path.collect(), message }
}
