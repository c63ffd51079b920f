//! An action, taken apart into the pieces that are judged one by one.

use std::collections::HashSet;
use std::fmt;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::action::reading;
use crate::http::origin_of;
use crate::{Action, Change, ChangeKind, Exec, GuestPath, Request};

/// What a rule's `action` selects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    Call,
    Read,
    Write,
    Http,
    Exec,
}

impl Kind {
    pub(crate) const ALL: [Self; 5] = [Self::Call, Self::Read, Self::Write, Self::Http, Self::Exec];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Call => "call",
            Self::Read => "read",
            Self::Write => "write",
            Self::Http => "http",
            Self::Exec => "exec",
        }
    }
}

/// What one evaluation of a rule sees.
#[derive(Clone, Copy, Debug)]
pub(crate) enum ActionPart<'a> {
    Call,
    Read(&'a GuestPath),
    Write(Write<'a>),
    /// One way in which a server might understand `request`.
    Http {
        request: &'a Request,
        method: &'a str,
        path: &'a str,
        /// The path without its trailing slash. Rules see it, so that a slash dodges none; defaults
        /// do not, so that allowing `/refunds/` is enough.
        alias: bool,
    },
    Exec(&'a Exec),
}

/// One path of a diff.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Write<'a> {
    pub(crate) path: &'a GuestPath,
    pub(crate) size: u64,
    /// One of [`Write::CHANGES`].
    pub(crate) change: &'static str,
    pub(crate) folder: bool,
    pub(crate) new_folder: bool,
    /// A new folder that holds another path of the same diff.
    pub(crate) incidental: bool,
}

impl Write<'_> {
    pub(crate) const CHANGES: &'static [&'static str] = &["created", "changed", "moved", "deleted"];
}

impl ActionPart<'_> {
    /// Visits every part of `action`.
    pub(crate) fn each(action: &Action, mut visit: impl FnMut(ActionPart<'_>)) {
        match action {
            Action::Call => visit(ActionPart::Call),
            Action::Read { path } => visit(ActionPart::Read(path)),
            Action::Write { changes } => each_of_diff(changes, visit),
            Action::Http(request) => {
                let paths = reading::paths(request.url.path());
                for method in &reading::methods(request) {
                    for path in &paths {
                        visit(ActionPart::Http { request, method, path, alias: false });
                        if let Some(path) = path.strip_suffix('/').filter(|path| !path.is_empty()) {
                            visit(ActionPart::Http { request, method, path, alias: true });
                        }
                    }
                }
            }
        }
    }

    pub(crate) fn kind(&self) -> Kind {
        match self {
            Self::Call => Kind::Call,
            Self::Read(_) => Kind::Read,
            Self::Write(_) => Kind::Write,
            Self::Exec(_) => Kind::Exec,
            Self::Http { .. } => Kind::Http,
        }
    }
}

/// Incidental folders come last, so that a refusal names the file and not the way to it.
fn each_of_diff(changes: &[Change], mut visit: impl FnMut(ActionPart<'_>)) {
    let holders: HashSet<&str> = (changes.iter().map(|change| change.path.as_str()))
        .flat_map(|path| path.match_indices('/').map(|(slash, _)| &path[..slash]))
        .collect();
    let mut last = Vec::new();
    for Change { path, kind, size, folder } in changes {
        let new_folder = *folder && *kind == ChangeKind::Created;
        let incidental = new_folder && holders.contains(path.as_str());
        let (size, folder) = (*size, *folder);
        let write = |path, change| {
            ActionPart::Write(Write { path, size, change, folder, new_folder, incidental })
        };
        match kind {
            ChangeKind::Created if incidental => last.push(write(path, "created")),
            ChangeKind::Created => visit(write(path, "created")),
            ChangeKind::Changed => visit(write(path, "changed")),
            ChangeKind::Deleted => visit(write(path, "deleted")),
            ChangeKind::Moved { from } => {
                visit(write(path, "moved"));
                visit(write(from, "deleted"));
                visit(ActionPart::Read(from));
            }
        }
    }
    last.into_iter().for_each(visit);
}

impl fmt::Display for ActionPart<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Call => f.write_str("call"),
            Self::Exec(exec) => write!(f, "run {exec}"),
            Self::Read(path) => write!(f, "read {path}"),
            Self::Write(Write { path, change, .. }) => write!(f, "write {path} ({change})"),
            Self::Http { request, method, path, .. } => {
                write!(f, "{method} {}{path}", origin_of(&request.url))
            }
        }
    }
}
