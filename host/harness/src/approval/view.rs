//! An ask with all that a person needs to answer it. Every way of asking shows this one form.
//!
//! A skill's promotion is no ask of a run, and has its own form in `skills/record.rs`. The names in
//! OpenAPI are those of version 0.1.0.

use std::fmt::{self, Write};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use paddock_agent::run::{Ask, ExecAttempt, Run};
use paddock_agent::{Recorder, Store, StoreError};
use paddock_policy::{Action, Change, ChangeKind, Exec, Request};
use serde::{Serialize, Serializer};
use serde_json::Value;
use utoipa::ToSchema;

use super::diffs::{Diffs, StagedDiff, with_changes};
use super::selection::select;
use crate::diff::FileDiff;
use crate::text::{inert, inert_json, inert_line};

/// An ask with all that a person needs to answer it, as `paddock approvals show --json` prints it.
///
/// Its texts come from models and plugins. `Display` makes them safe for a terminal.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = Inquiry)]
#[non_exhaustive]
pub struct ApprovalView {
    /// The ask's id.
    pub id: String,
    /// The run that asks, which may be a part of a workflow or a plan.
    pub run_id: String,
    /// `call`, `read`, `write`, `http` or `exec`; `continue` for a run that is unusually large.
    pub action: &'static str,
    /// The tool that was called.
    pub tool: Option<String>,
    /// The plugin that has it.
    pub plugin: Option<String>,
    /// That plugin's SHA-256.
    pub digest: Option<String>,
    /// Why a person is asked.
    pub reason: String,
    /// The call's arguments.
    pub args: Option<Value>,
    /// The file that it wants to read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// The request that it wants to send.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<RequestView>,
    /// The program that it wants to start, and then its arguments.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    pub argv: Vec<String>,
    /// The paths that it wants to change.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = Vec<Object>, required = false)]
    pub changes: Vec<Change>,
    /// Those changes as text.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "as_text")]
    #[schema(value_type = Option<String>)]
    diff: Option<Arc<StagedDiff>>,
    /// Those changes as data, in place of `diff`, where that was asked for.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "as_data")]
    #[schema(value_type = Option<Vec<FileDiff>>)]
    files: Option<Arc<StagedDiff>>,
    /// Whether this is a run's review at its end, which can be taken in part or sent back.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[schema(required = false)]
    pub review: bool,
    /// The paths of a review that cannot land as they are. `reason` says why.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    pub conflicts: Vec<String>,
    /// What "for this run" and "always" would cover. Empty if they are not on offer.
    pub scopes: Vec<String>,
    /// Whether the run has read private data.
    pub private: bool,
    /// After this it cannot be answered.
    #[schema(value_type = String, format = DateTime)]
    pub expires: Timestamp,
}

/// A request that is about to leave, without the secrets that the host adds.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = ShownRequest)]
#[non_exhaustive]
pub struct RequestView {
    /// The HTTP method.
    pub method: String,
    /// The whole URL.
    pub url: String,
    /// Each header's name and value.
    // Generators cannot read the schema of a tuple.
    #[schema(value_type = Vec<Vec<String>>)]
    pub headers: Vec<(String, String)>,
    /// The body as text, or in base64 if `binary`.
    pub body: String,
    /// Whether the body is something other than UTF-8.
    pub binary: bool,
}

/// One change, with the content that its path has and would have.
pub struct Contents {
    pub change: Change,
    pub old: Option<Vec<u8>>,
    pub new: Option<Vec<u8>>,
}

/// How a front end decorates the parts of an ask. Each is given text that is already inert.
#[derive(Clone, Copy)]
pub struct Style {
    pub headline: fn(&str) -> String,
    pub diff: fn(&str) -> String,
}

impl ApprovalView {
    /// For an ask of a stored run.
    pub(crate) async fn of(
        store: &dyn Store,
        diffs: &Diffs,
        run: &Run,
        ask: &Ask,
    ) -> Result<Self, StoreError> {
        let Some(blob) = staged_blob(run, ask) else { return Ok(Self::new(&run.id, ask, None)) };
        Ok(Self::new(&run.id, ask, Some(diffs.get(store, &run.id, &blob).await?)))
    }

    /// Fails where [`Self::of`] would, without the work of a diff.
    pub(crate) async fn check(store: &dyn Store, run: &Run, ask: &Ask) -> Result<(), StoreError> {
        let Some(blob) = staged_blob(run, ask) else { return Ok(()) };
        with_changes(&run.id, store.blob(&run.id, &blob).await?, |_| ()).await
    }

    /// For an ask of a run that this process drives.
    #[doc(hidden)]
    pub async fn of_live(recorder: &Recorder, ask: &Ask) -> Result<Self, StoreError> {
        let id = recorder.id();
        let Some(blob) = recorder.read(|run| staged_blob(run, ask)) else {
            return Ok(Self::new(id, ask, None));
        };
        Ok(Self::new(id, ask, Some(StagedDiff::of(id, recorder.blob(&blob).await?).await?)))
    }

    /// What an ask of a run that this process drives would change, with each path's old and new content.
    #[doc(hidden)]
    pub async fn contents(recorder: &Recorder, ask: &Ask) -> Result<Vec<Contents>, StoreError> {
        let Some(blob) = recorder.read(|run| staged_blob(run, ask)) else { return Ok(Vec::new()) };
        with_changes(recorder.id(), recorder.blob(&blob).await?, |changes| {
            let owned = |bytes: Option<&[u8]>| bytes.map(<[u8]>::to_vec);
            changes
                .contents()
                .map(|(change, old, new)| Contents { change, old: owned(old), new: owned(new) })
                .collect()
        })
        .await
    }

    fn new(run_id: &str, ask: &Ask, diff: Option<Arc<StagedDiff>>) -> Self {
        let attempt = ask.attempt();
        let mut view = Self {
            id: ask.id.clone(),
            run_id: run_id.to_owned(),
            action: "continue",
            tool: ask.tool().map(str::to_owned),
            plugin: ask.plugin().map(|(name, _)| name.to_owned()),
            digest: ask.plugin().map(|(_, digest)| digest.to_owned()),
            reason: ask.reason.clone(),
            args: attempt.map(|it| it.args.clone()),
            path: None,
            request: None,
            argv: Vec::new(),
            changes: Vec::new(),
            diff,
            files: None,
            review: false,
            conflicts: Vec::new(),
            scopes: ask.scopes.iter().map(ToString::to_string).collect(),
            private: ask.private,
            expires: ask.expires,
        };
        if let Some(proposal) = ask.proposal() {
            (view.action, view.changes, view.review) = ("write", proposal.changes.clone(), true);
            view.conflicts = proposal.conflicts.iter().map(ToString::to_string).collect();
        }
        if let Some(ExecAttempt { args, exec, .. }) = ask.exec() {
            (view.action, view.args, view.argv) = ("exec", Some(args.clone()), exec.argv.clone());
        }
        match attempt.map(|it| &it.action) {
            None => {}
            Some(Action::Call) => view.action = "call",
            Some(Action::Read { path }) => {
                (view.action, view.path) = ("read", Some(path.to_string()))
            }
            Some(Action::Write { changes }) => {
                (view.action, view.changes) = ("write", changes.clone())
            }
            Some(Action::Http(request)) => {
                (view.action, view.request) = ("http", Some(request.into()))
            }
        }
        view
    }

    /// The changes that it wants to make, as a diff.
    pub fn diff(&self) -> Option<&str> {
        self.diff.as_ref().map(|diff| diff.text.as_str())
    }

    /// Says why `paths` cannot land without the rest of this review, if they cannot.
    #[doc(hidden)]
    pub fn check_only(&self, paths: &[String]) -> Result<(), String> {
        select(&self.changes, paths).map(drop)
    }

    /// With `files` in its JSON, in place of `diff`.
    #[doc(hidden)]
    pub fn with_diff_as_data(self) -> Self {
        Self { files: self.diff, diff: None, ..self }
    }

    /// What is wanted, on one line.
    pub fn headline(&self) -> String {
        let wish = match (&self.path, &self.request, self.changes.as_slice()) {
            (Some(path), ..) => format!("read {path}"),
            (_, Some(request), _) => format!("send {} {}", request.method, request.url),
            (.., [Change { path, kind, .. }]) => match kind {
                ChangeKind::Created => format!("create {path}"),
                ChangeKind::Changed => format!("change {path}"),
                ChangeKind::Deleted => format!("delete {path}"),
                ChangeKind::Moved { from } => format!("move {from} to {path}"),
            },
            (.., [_, ..]) => format!("change {} paths", self.changes.len()),
            _ if !self.argv.is_empty() => format!("run {}", Exec::new(self.argv.clone()).program()),
            _ => "run".to_owned(),
        };
        let line = match self.tool.as_ref().zip(self.plugin.as_ref()) {
            Some((tool, plugin)) => format!("{tool} (plugin {plugin}) wants to {wish}"),
            None if self.review => format!("run {} wants to {wish}", self.run_id),
            None => format!("run {} wants to go on", self.run_id),
        };
        inert_line(&line).into_owned()
    }

    /// The arguments, request or diff, in full.
    fn details(&self, style: Style) -> String {
        match (&self.request, &self.diff, &self.args) {
            (Some(request), ..) => request.to_string(),
            (_, Some(diff), _) => (style.diff)(&inert(&diff.text)),
            (.., Some(args)) if !self.argv.is_empty() => {
                let (exec, args) = (Exec::new(self.argv.clone()).to_string(), format!("{args:#}"));
                format!("{}\n\nin the call {}", inert_line(&exec), inert_json(&args))
            }
            (.., Some(args)) => inert_json(&format!("{args:#}")).into_owned(),
            _ => String::new(),
        }
    }

    /// Safe for a terminal. The details have a margin, so that nothing in them can pose as our words.
    /// After long ones the headline comes again, so that it cannot be scrolled out of sight.
    #[doc(hidden)]
    pub fn styled(&self, style: Style) -> impl fmt::Display {
        fmt::from_fn(move |f| self.write(f, style))
    }

    fn write(&self, f: &mut fmt::Formatter<'_>, style: Style) -> fmt::Result {
        const SCREENFUL: usize = 1000;
        let headline = (style.headline)(&self.headline());
        writeln!(f, "{headline}")?;
        let details = self.details(style);
        details.lines().try_for_each(|line| writeln!(f, "  │ {line}"))?;
        if details.len() > SCREENFUL || details.lines().count() > 15 {
            writeln!(f, "{headline}, as shown above")?;
        }
        write!(f, "  Why you are asked: {}", inert_line(&self.reason))?;
        if self.private && self.request.is_some() {
            f.write_str("\n  This run may hold private data. Check what would leave.")?;
        }
        if !self.scopes.is_empty() {
            let scopes = self.scopes.join("; ");
            write!(f, "\n  A yes for this run or always also allows {}", inert_line(&scopes))?;
            f.write_str(if self.private { ", even after private data was read" } else { "" })?;
        }
        Ok(())
    }
}

impl fmt::Display for ApprovalView {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(f, Style { headline: str::to_owned, diff: str::to_owned })
    }
}

fn as_text<S: Serializer>(
    diff: &Option<Arc<StagedDiff>>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    diff.as_ref().map(|diff| &diff.text).serialize(serializer)
}

fn as_data<S: Serializer>(
    diff: &Option<Arc<StagedDiff>>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    diff.as_ref().map(|diff| &diff.data.files).serialize(serializer)
}

fn staged_blob(run: &Run, ask: &Ask) -> Option<String> {
    if let Some(proposal) = ask.proposal() {
        return Some(proposal.blob.clone());
    }
    let attempt = ask.attempt().filter(|it| matches!(it.action, Action::Write { .. }))?;
    Some(run.call(attempt.call)?.staged.as_ref()?.blob.clone())
}

impl From<&Request> for RequestView {
    fn from(Request { method, url, headers, body }: &Request) -> Self {
        let text = str::from_utf8(body).ok();
        Self {
            method: method.clone(),
            url: url.to_string(),
            headers: headers.clone(),
            body: text.map_or_else(|| BASE64_STANDARD.encode(body), str::to_owned),
            binary: text.is_none(),
        }
    }
}

impl fmt::Display for RequestView {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} {}", inert_line(&self.method), inert_line(&self.url))?;
        for (name, value) in &self.headers {
            writeln!(f, "{}: {}", inert_line(name), inert_line(value))?;
        }
        if !self.body.is_empty() {
            f.write_char('\n')?;
            f.write_str(if self.binary { "(not text; in base64) " } else { "" })?;
        }
        f.write_str(&inert(&self.body))
    }
}
