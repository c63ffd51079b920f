//! `paddock plugin list`

use std::fmt;

use anyhow::Result;
use serde::Serialize;

use super::report::{Report, Status, WantRow};
use crate::args::Global;
use crate::catalog::{Content, Found, Survey};
use crate::config::Config;
use crate::exit::Exit;
use crate::output;
use crate::text::inert_line;
use crate::workspace::{self, Workspace};

#[derive(Debug, Serialize)]
struct Row<'a> {
    name: &'a str,
    status: Status,
    version: Option<&'a str>,
    sha256: Option<&'a str>,
    tools: Vec<String>,
    wants: Vec<WantRow>,
    grants: Vec<String>,
    problems: Vec<String>,
}

pub(super) async fn run(global: &Global) -> Result<Exit> {
    let workspace = Workspace::open(global.config.as_deref())?;
    let survey = Survey::take(&workspace, &workspace::sandbox()?).await?;
    survey.misnamed.values().for_each(|why| output::warn(why));
    let rows = survey.plugins.iter().map(|found| Row::new(found, &survey, &workspace.config));
    let rows: Vec<Row<'_>> = rows.collect();
    if global.json {
        output::print_json(&rows);
    } else if rows.is_empty() {
        output::note("No plugins. Drop a .wasm file into plugins/, or run `paddock plugin add`.");
    } else {
        output::print(&rows.iter().map(Row::to_string).collect::<Vec<_>>().join("\n"));
    }
    Ok(Exit::Done)
}

impl<'a> Row<'a> {
    fn new(found: &'a Found, survey: &Survey, config: &Config) -> Self {
        let Found { name, pin, .. } = found;
        let described = found.described();
        Self {
            name,
            status: match &found.content {
                Content::Plugin(_) if found.is_standard() => Status::Standard,
                Content::Plugin(described) => Status::of(name, described, pin.as_ref()),
                Content::Broken(_) => Status::Broken,
                Content::Missing => Status::Missing,
            },
            version: described.map(|described| described.manifest.version.as_str()),
            sha256: described.map(|described| described.digest.as_str()),
            tools: found.tool_names(config).into_keys().collect(),
            wants: described
                .map(|it| Report::new(name, it, None, config).wants)
                .unwrap_or_default(),
            grants: config.plugin(name).summary(),
            problems: survey.troubles(config, found),
        }
    }
}

impl fmt::Display for Row<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let title =
            format!("{} [{}] {}", self.name, self.status.word(), self.version.unwrap_or(""));
        writeln!(f, "{}", inert_line(title.trim_end()))?;
        let mut line = |label: &str, text: &str| writeln!(f, "  {label:8}{}", inert_line(text));
        if !self.tools.is_empty() {
            line("tools", &self.tools.join(", "))?;
        }
        self.wants.iter().try_for_each(|want| line("wants", &want.to_string()))?;
        self.grants.iter().try_for_each(|grant| line("grant", grant))?;
        self.problems.iter().try_for_each(|problem| line("problem", problem))
    }
}
