//! An ask with all that a person needs to answer it. Every way of asking shows this one form.

use std::fmt::{self, Write};

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use console::style;
use jiff::Timestamp;
use paddock_agent::run::{Ask, Run};
use paddock_agent::{Recorder, Store};
use paddock_policy::{Action, Change, Request};
use paddock_sandbox::files::ChangeSet;
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use crate::text::{inert, inert_json, inert_line};
use crate::view::diff;

/// What `approvals list --json` prints, and what `approvals.command` reads.
#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct Inquiry {
    pub id: String,
    pub run_id: String,
    /// `call`, `read`, `write` or `http`; `continue` for a run that is unusually large.
    pub action: &'static str,
    pub tool: Option<String>,
    pub plugin: Option<String>,
    pub digest: Option<String>,
    pub reason: String,
    pub args: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    request: Option<ShownRequest>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = Vec<Object>, required = false)]
    changes: Vec<Change>,
    #[serde(skip_serializing_if = "Option::is_none")]
    diff: Option<String>,
    /// What "for this run" and "always" would cover. Empty if they are not on offer.
    pub scopes: Vec<String>,
    pub private: bool,
    #[schema(value_type = String, format = DateTime)]
    pub expires: Timestamp,
}

#[derive(Debug, Serialize, ToSchema)]
struct ShownRequest {
    method: String,
    url: String,
    headers: Vec<(String, String)>,
    /// Base64, if `binary`.
    body: String,
    binary: bool,
}

impl Inquiry {
    /// For an ask of a stored run.
    pub(crate) async fn of(store: &dyn Store, run: &Run, ask: &Ask) -> Result<Self> {
        match staged_blob(run, ask) {
            Some(name) => Self::new(&run.id, ask, Some(&store.blob(&run.id, &name).await?)),
            None => Self::new(&run.id, ask, None),
        }
    }

    /// For an ask of a run that this process drives.
    pub(crate) async fn of_live(recorder: &Recorder, ask: &Ask) -> Result<Self> {
        match recorder.read(|run| staged_blob(run, ask)) {
            Some(name) => Self::new(recorder.id(), ask, Some(&recorder.blob(&name).await?)),
            None => Self::new(recorder.id(), ask, None),
        }
    }

    fn new(run_id: &str, ask: &Ask, staged: Option<&[u8]>) -> Result<Self> {
        let attempt = ask.attempt();
        let mut inquiry = Self {
            id: ask.id.clone(),
            run_id: run_id.to_owned(),
            action: "continue",
            tool: attempt.map(|it| it.tool.clone()),
            plugin: attempt.map(|it| it.plugin.clone()),
            digest: attempt.map(|it| it.digest.clone()),
            reason: ask.reason.clone(),
            args: attempt.map(|it| it.args.clone()),
            path: None,
            request: None,
            changes: Vec::new(),
            diff: staged.map(ChangeSet::from_bytes).transpose()?.as_ref().map(diff::of_changes),
            scopes: ask.scopes.iter().map(ToString::to_string).collect(),
            private: ask.private,
            expires: ask.expires,
        };
        match attempt.map(|it| &it.action) {
            None => {}
            Some(Action::Call) => inquiry.action = "call",
            Some(Action::Read { path }) => {
                (inquiry.action, inquiry.path) = ("read", Some(path.to_string()))
            }
            Some(Action::Write { changes }) => {
                (inquiry.action, inquiry.changes) = ("write", changes.clone())
            }
            Some(Action::Http(request)) => {
                (inquiry.action, inquiry.request) = ("http", Some(request.into()))
            }
        }
        Ok(inquiry)
    }

    /// What is wanted, on one line.
    pub(crate) fn headline(&self) -> String {
        let wish = match (&self.path, &self.request, self.changes.as_slice()) {
            (Some(path), ..) => format!("read {path}"),
            (_, Some(request), _) => format!("send {} {}", request.method, request.url),
            (.., [only]) => format!("change {}", only.path),
            (.., [_, ..]) => format!("change {} paths", self.changes.len()),
            _ => "run".to_owned(),
        };
        let line = match self.tool.as_ref().zip(self.plugin.as_ref()) {
            Some((tool, plugin)) => format!("{tool} (plugin {plugin}) wants to {wish}"),
            None => format!("run {} wants to go on", self.run_id),
        };
        inert_line(&line).into_owned()
    }

    /// The arguments, request or diff, in full.
    fn exhibit(&self) -> String {
        match (&self.request, &self.diff, &self.args) {
            (Some(request), ..) => request.to_string(),
            (_, Some(diff), _) => diff::coloured(diff),
            (.., Some(args)) => inert_json(&format!("{args:#}")).into_owned(),
            _ => String::new(),
        }
    }
}

/// Safe for a terminal. The exhibit has a margin, so that nothing in it can pose as our words,
/// and the headline comes again after a long one, so that it cannot be scrolled out of sight.
impl fmt::Display for Inquiry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SCREENFUL: usize = 1000;
        let headline = style(self.headline()).bold().for_stderr();
        writeln!(f, "{headline}")?;
        let exhibit = self.exhibit();
        exhibit.lines().try_for_each(|line| writeln!(f, "  │ {line}"))?;
        if exhibit.len() > SCREENFUL || exhibit.lines().count() > 15 {
            writeln!(f, "{headline}, as shown above")?;
        }
        write!(f, "  Why ask: {}", inert_line(&self.reason))?;
        if !self.scopes.is_empty() {
            write!(f, "\n  A remembered yes covers: {}", inert_line(&self.scopes.join("; ")))?;
            f.write_str(if self.private { ", even after private data was read" } else { "" })?;
        }
        Ok(())
    }
}

fn staged_blob(run: &Run, ask: &Ask) -> Option<String> {
    let attempt = ask.attempt().filter(|it| matches!(it.action, Action::Write { .. }))?;
    Some(run.call(attempt.call)?.staged.as_ref()?.blob.clone())
}

impl From<&Request> for ShownRequest {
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

impl fmt::Display for ShownRequest {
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
