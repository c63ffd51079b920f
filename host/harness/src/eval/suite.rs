//! Reads, checks and writes suites.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use paddock_agent::eval::{Case, Suite};
use paddock_policy::GuestPath;

use crate::catalog::{Catalog, Tool};
use crate::config::{Document, Problem, did_you_mean};
use crate::error::usage;
use crate::workspace::{CONFIG_FILE, Workspace};
use crate::{disk, workflow};

/// Reads the suite at `path`, and refuses it with the line of each mistake.
pub fn load(path: &Path, catalog: &Catalog) -> Result<Suite> {
    let name = path.display().to_string();
    let text = disk::read_text(path, Document::MAX_BYTES)
        .map_err(|cause| usage(format!("cannot read the suite {name}: {cause}")))?;
    let document = Document { name, text };
    let suite = document.read_data::<Option<Suite>>()?.unwrap_or_default();
    document.refuse(&problems(&suite, catalog))?;
    Ok(suite)
}

/// `suite` as [`load`] reads it.
pub fn to_yaml(suite: &Suite) -> Result<String> {
    Ok(serde_saphyr::to_string(suite)?)
}

pub(super) fn problems(suite: &Suite, catalog: &Catalog) -> Vec<Problem> {
    if suite.cases.is_empty() {
        let message = "the suite has no cases; list them under `cases`".to_owned();
        return vec![Problem { path: vec!["cases".into()], message }];
    }
    let mut names = BTreeSet::new();
    let problem = |(index, case): (usize, &Case)| {
        let taken = !names.insert(case.name.clone());
        let flaw = (case.flaw())
            .or_else(|| taken.then(|| "an earlier case has the same name".to_owned()))
            .or_else(|| {
                workflow::read(catalog, case.workflow.as_ref()?).err().map(|it| it.to_string())
            })
            .or_else(|| case.tools().find_map(|tool| unknown_tool(tool, catalog)))
            .or_else(|| case.files.keys().find_map(|path| off_limits(path, &catalog.workspace)))?;
        let message = format!("the case `{}`: {flaw}", case.name);
        Some(Problem { path: vec!["cases".into(), index.into()], message })
    };
    suite.cases.iter().enumerate().filter_map(problem).collect()
}

/// A misspelt name under `never` would pass for ever.
fn unknown_tool(name: &str, catalog: &Catalog) -> Option<String> {
    (catalog.tool(name).is_none() && catalog.unavailable(name).is_none()).then(|| {
        let hint = did_you_mean(name, catalog.tools.iter().map(Tool::name));
        let hint = hint.unwrap_or_else(|| "`paddock tools` lists them".to_owned());
        format!("there is no tool `{name}`; {hint}")
    })
}

/// A trial takes its policy, plugins and instructions from the workspace, never from its case.
fn off_limits(path: &GuestPath, workspace: &Workspace) -> Option<String> {
    let mut own = workspace.instruction_paths();
    own.extend([workspace.state_path(), workspace.config_path.clone(), workspace.lock_path()]);
    own.push(workspace.plugins_dir());
    own.extend([CONFIG_FILE, ".state"].map(Into::into));
    let host = workspace.root.join(path.as_str());
    (path.is_root() || own.iter().any(|own| host.starts_with(workspace.root.join(own))))
        .then(|| format!("`files` cannot set {path}; it is for the data that the task works on"))
}
