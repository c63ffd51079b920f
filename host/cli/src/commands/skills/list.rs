//! `paddock skills list`, `show` and `retire`

use anyhow::Result;
use console::{Alignment, measure_text_width, pad_str};
use paddock_harness::skills::{Record, no_such};
use paddock_harness::text::{counted, inert, inert_line, without_bom};
use paddock_harness::workspace::Workspace;
use paddock_harness::workspace::skills::{Entry, SkillFolder};
use serde_json::{Value, json};

use crate::output;
use crate::view::glimpse;

/// A skill, and the folder that it is in unless it is retired.
pub(super) struct Known {
    pub entry: Entry,
    folder: Option<SkillFolder>,
}

impl Known {
    /// Those in use, then the candidates, then the retired ones with the latest first.
    pub(super) fn all(workspace: &Workspace) -> Vec<Self> {
        let folders = [SkillFolder::InUse, SkillFolder::Candidates];
        let present = folders.into_iter().flat_map(|folder| {
            let entries = folder.read(workspace).entries.into_iter();
            entries.map(move |entry| Self { entry, folder: Some(folder) })
        });
        let retired = folders.into_iter().flat_map(|it| it.retired(workspace).into_iter().rev());
        present.chain(retired.map(|entry| Self { entry, folder: None })).collect()
    }

    pub(super) fn status(&self) -> &'static str {
        match self.folder {
            Some(SkillFolder::InUse) => "active",
            Some(SkillFolder::Candidates) => "candidate",
            None => "retired",
        }
    }

    fn to_json(&self) -> Value {
        let mut value = json!(self.entry.skill);
        value["status"] = self.status().into();
        value["path"] = self.entry.file.to_string_lossy().into();
        value
    }
}

pub(super) fn list(workspace: &Workspace, json: bool) {
    let all = Known::all(workspace);
    if json {
        return output::print_json(&all.iter().map(Known::to_json).collect::<Vec<_>>());
    }
    let widths = all.iter().map(|known| measure_text_width(&known.entry.skill.name));
    let Some(width) = widths.max() else {
        let folder = SkillFolder::InUse.folder(workspace);
        let folder = inert_line(&folder.to_string_lossy()).into_owned();
        return output::note(&format!(
            "No skills. Put one in {folder}, or try `paddock skills mine`."
        ));
    };
    let row = |name: &str, status: &str, description: &str| {
        let name = pad_str(name, width.max(4), Alignment::Left, None);
        output::print(&format!("{name}  {status:9}  {}", glimpse(description, 70)));
    };
    row("NAME", "STATUS", "DESCRIPTION");
    for known in &all {
        row(&inert_line(&known.entry.skill.name), known.status(), &known.entry.skill.description);
    }
}

pub(super) fn show(workspace: &Workspace, name: &str, json: bool) -> Result<()> {
    let all = Known::all(workspace);
    let mut named = all.iter().filter(|known| known.entry.skill.name == name);
    let skills = all.iter().map(|known| &known.entry.skill);
    let known = named.next().ok_or_else(|| no_such("skill", name, skills))?;
    let mined_from = Record::read(workspace, name)?.runs;
    if json {
        let mut value = known.to_json();
        value["mined_from"] = mined_from.into();
        output::print_json(&value);
        return Ok(());
    }
    let place =
        |it: &Known| format!("{}: {}", it.status(), inert_line(&it.entry.file.to_string_lossy()));
    output::note(&place(known));
    output::print(&inert(without_bom(&known.entry.text)));
    if !mined_from.is_empty() {
        output::note(&format!("Mined from {}.", counted(mined_from.len(), "run")));
    }
    named.for_each(|other| output::note(&format!("Also {}", place(other))));
    Ok(())
}

pub(super) fn retire(workspace: &Workspace, name: &str, candidate: bool, json: bool) -> Result<()> {
    let mut all = Known::all(workspace);
    all.retain(|it| {
        it.folder == Some(SkillFolder::Candidates) || it.folder.is_some() && !candidate
    });
    let Some(Known { entry, folder: Some(folder) }) =
        all.iter().find(|it| it.entry.skill.name == name)
    else {
        return Err(no_such(
            "active skill or candidate",
            name,
            all.iter().map(|it| &it.entry.skill),
        ));
    };
    let place = folder.retire(workspace, entry)?;
    let (now, before) = (place.to_string_lossy(), entry.path.to_string_lossy());
    if json {
        output::print_json(&json!({ "name": name, "status": "retired", "path": now }));
    } else {
        output::print(&inert_line(&format!("retired {name}")));
    }
    output::note(&inert_line(&format!("To bring it back, move {now} to {before}.")));
    Ok(())
}
