//! What is known of a candidate beyond its content: where it came from, and who said yes to it.

use std::collections::BTreeSet;
use std::fmt;
use std::fs::{self, File};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use paddock_agent::skill::Episode;
use paddock_store::hash_of;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::candidate::Candidate;
use crate::approval::Answer;
use crate::disk;
use crate::error::usage;
use crate::text::{inert_block, inert_line};
use crate::workspace::Workspace;
use crate::workspace::skills::SkillFolder;

const FORMAT: u64 = 1;
const MAX_BYTES: u64 = 16 << 20;
/// How the id of a [`Request`] begins. That of a run's ask begins with hex digits.
const ID_PREFIX: &str = "skill-";

/// `.paddock/candidates/NAME.json`
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    format: u64,
    /// The runs that it was mined from.
    pub runs: Vec<String>,
    /// A hash of each task that went into it.
    tasks: BTreeSet<String>,
    /// Set by an evaluation that it passed, and cleared by the next.
    pub request: Option<Request>,
}

/// The question whether one exact version of a candidate is to be promoted.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    /// What `approvals` knows it by.
    pub id: String,
    /// The candidate's name.
    pub skill: String,
    /// The hash of its files.
    pub digest: String,
    /// What the evaluation found.
    pub reason: String,
    /// What the model would be told.
    pub content: String,
    /// After this it cannot be answered.
    pub expires: Timestamp,
    approved_by: Option<String>,
}

impl Record {
    /// The record of `name`. A candidate that a person wrote starts with an empty one.
    pub fn read(workspace: &Workspace, name: &str) -> Result<Self> {
        let path = path(workspace, name);
        if disk::is_absent(&path) {
            return Ok(Self::default());
        }
        let damaged = || format!("{} is damaged; remove it and mine again", path.display());
        let text = disk::read_text(&path, MAX_BYTES).with_context(damaged)?;
        let value: Value = serde_json::from_str(&text).with_context(damaged)?;
        let format = value["format"].as_u64().with_context(damaged)?;
        ensure!(format <= FORMAT, "a later Paddock wrote {}; upgrade Paddock", path.display());
        serde_json::from_value(value).with_context(damaged)
    }

    /// Changes the record of `name`, while no other process does.
    pub fn update<T>(
        workspace: &Workspace,
        name: &str,
        change: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let folder = File::open(workspace.root.join(SkillFolder::Candidates.folder(workspace)))?;
        folder.lock()?;
        let mut record = Self { format: FORMAT, ..Self::read(workspace, name)? };
        let (changed, path) = (change(&mut record)?, path(workspace, name));
        disk::replace(&path, &serde_json::to_vec_pretty(&record)?)
            .with_context(|| format!("cannot write {}", path.display()))?;
        Ok(changed)
    }

    /// Puts `candidate` into use, which uses up its approval. Returns where it is now, and who approved.
    pub fn promote(workspace: &Workspace, candidate: &Candidate) -> Result<(PathBuf, String)> {
        let name = &candidate.entry.skill.name;
        let Some(by) = Self::read(workspace, name)?.approver(candidate).map(str::to_owned) else {
            bail!("the approval of `{name}` no longer holds; promote it again");
        };
        let destination = candidate.install(workspace)?;
        Self::update(workspace, name, |record| {
            record.request = None;
            Ok((destination, by))
        })
    }

    /// Notes that `task` went into the candidate.
    pub fn add_task(&mut self, task: &str) {
        self.tasks.insert(hash_of(Episode::essence(task).into()));
    }

    /// Whether `task` went into the candidate, and so cannot test it.
    pub(crate) fn has_task(&self, task: &str) -> bool {
        self.tasks.contains(&hash_of(Episode::essence(task).into()))
    }

    /// Who approved exactly this content, if that still holds.
    pub fn approver(&self, candidate: &Candidate) -> Option<&str> {
        let holds = |it: &&Request| it.digest == candidate.digest && it.expires > Timestamp::now();
        self.request.as_ref().filter(holds)?.approved_by.as_deref()
    }
}

fn path(workspace: &Workspace, name: &str) -> PathBuf {
    workspace.root.join(SkillFolder::Candidates.folder(workspace)).join(format!("{name}.json"))
}

impl Request {
    /// Asks about `candidate`, which has passed its evaluation for `reason`.
    pub fn new(workspace: &Workspace, candidate: &Candidate, reason: String) -> Result<Self> {
        let Candidate { entry, digest, .. } = candidate;
        let files: Vec<_> = candidate.paths().map(|path| path.to_string_lossy()).collect();
        let mut content = format!("{}\n\nFiles: {}", entry.text.trim(), files.join(", "));
        content.extend(entry.skill.prompt.iter().map(|text| format!("\n\nSystem prompt:\n{text}")));
        let lifetime = Duration::from_secs(workspace.config.approvals.expire_seconds);
        Ok(Self {
            id: format!("{ID_PREFIX}{digest:.16}"),
            skill: entry.skill.name.clone(),
            digest: digest.clone(),
            reason,
            content,
            expires: Timestamp::now().checked_add(lifetime)?,
            approved_by: None,
        })
    }

    /// The promotion `id`, if it waits.
    pub fn find(workspace: &Workspace, id: &str) -> Result<Self> {
        waiting(workspace).into_iter().find(|request| request.id == id).ok_or_else(|| {
            usage(format!(
                "{id} does not wait: it was answered, it expired, or its skill has changed; see \
                 `paddock approvals list`"
            ))
        })
    }

    /// Its entry in `approvals list --json`.
    pub fn to_json(&self) -> Value {
        let Self { id, skill, digest, reason, content, expires, .. } = self;
        json!({
            "id": id, "run_id": null, "action": "promote", "tool": null, "reason": reason,
            "skill": skill, "digest": digest, "content": content, "expires": expires,
        })
    }

    fn is_open(&self) -> bool {
        self.approved_by.is_none() && self.expires > Timestamp::now()
    }
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}  promote the skill `{}`", self.id, inert_line(&self.skill))?;
        write!(f, "{}  Evaluation: {}", inert_block(&self.content, 4), inert_line(&self.reason))
    }
}

/// Whether `id` is that of a promotion, and not of a run's ask.
pub fn is_request(id: &str) -> bool {
    id.starts_with(ID_PREFIX)
}

/// The promotions that wait for a person. One whose candidate has changed or gone does not.
pub fn waiting(workspace: &Workspace) -> Vec<Request> {
    let folder = workspace.root.join(SkillFolder::Candidates.folder(workspace));
    let files = fs::read_dir(folder).into_iter().flatten().flatten();
    let requests = files.filter_map(|file| {
        let name = file.file_name().into_string().ok()?;
        let name = name.strip_suffix(".json")?;
        let request = Record::read(workspace, name).ok()?.request.filter(Request::is_open)?;
        (Candidate::read(workspace, name).ok()?.digest == request.digest).then_some(request)
    });
    let mut requests: Vec<_> = requests.collect();
    requests.sort_by_key(|request| request.expires);
    requests
}

/// Answers the promotion `id`, and returns the skill's name.
pub fn answer(workspace: &Workspace, id: &str, answer: &Answer, by: &str) -> Result<String> {
    let Request { skill, .. } = Request::find(workspace, id)?;
    Record::update(workspace, &skill, |record| {
        let Some(request) = record.request.take().filter(|it| it.id == id && it.is_open()) else {
            bail!("{id} was answered in the meantime");
        };
        record.request = match answer {
            Answer::Approve => Some(Request { approved_by: Some(by.to_owned()), ..request }),
            Answer::Deny(_) => None,
            Answer::ApproveOnly(_) => return Err(usage("a promotion is whole; leave out --only")),
            _ => return Err(usage("a promotion is asked every time; leave out --remember")),
        };
        Ok(())
    })?;
    Ok(skill)
}
