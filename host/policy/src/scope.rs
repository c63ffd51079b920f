//! How far a remembered answer reaches.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::GuestPath;
use crate::http::origin_of;
use crate::part::ActionPart;

/// How far a remembered answer reaches.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Scope {
    /// Writes in this folder and below.
    Folder(GuestPath),
    /// Requests with this method, to this origin, at or below this path.
    Requests {
        /// Upper case.
        method: String,
        /// Such as `https://shop.example`.
        origin: String,
        /// Whole segments.
        prefix: String,
    },
    /// Starts of the program that this entry of `exec` names.
    Program(String),
    /// Calls of this remote tool.
    Tool(String),
}

/// A yes that outlives its call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Remembered {
    /// The plugin's name.
    pub plugin: String,
    /// The plugin's SHA-256, so that a changed file asks again.
    pub digest: String,
    /// What the person was shown.
    pub scope: Scope,
    /// Whether the run was private when they answered.
    pub private: bool,
}

impl Scope {
    /// The scope to offer for `part`: a file's folder, a page's neighbours, or one endpoint.
    pub(crate) fn around(part: ActionPart<'_>) -> Option<Self> {
        match part {
            ActionPart::Call | ActionPart::Read(_) | ActionPart::Exec(_) => None,
            ActionPart::Write(write) if write.new_folder => Some(Self::Folder(write.path.clone())),
            ActionPart::Write(write) => Some(Self::Folder(write.path.parent().unwrap_or_default())),
            ActionPart::Http { request, method, path, .. } => {
                let prefix = match path.trim_end_matches('/').rsplit_once('/') {
                    Some((folder, _)) if !request.has_effect() => folder,
                    _ => path.trim_end_matches('/'),
                };
                Some(Self::Requests {
                    method: method.to_owned(),
                    origin: origin_of(&request.url),
                    prefix: if prefix.is_empty() { "/" } else { prefix }.to_owned(),
                })
            }
        }
    }

    /// Adds this to `scopes`, in which none lies inside another.
    pub(crate) fn join(self, scopes: &mut Vec<Self>) {
        if !scopes.iter().any(|scope| scope.contains(&self)) {
            scopes.retain(|scope| !self.contains(scope));
            scopes.push(self);
        }
    }

    pub(crate) fn contains(&self, inner: &Self) -> bool {
        match (self, inner) {
            (Self::Folder(folder), Self::Folder(inner)) => inner.below(folder).is_some(),
            (
                Self::Requests { method, origin, prefix },
                Self::Requests { method: inner_method, origin: inner_origin, prefix: path },
            ) => {
                let below = path.strip_prefix(prefix.trim_end_matches('/'));
                (method, origin) == (inner_method, inner_origin)
                    && below.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
            }
            (Self::Program(entry), Self::Program(inner))
            | (Self::Tool(entry), Self::Tool(inner)) => entry == inner,
            _ => false,
        }
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(folder) if folder.is_root() => {
                f.write_str("writes anywhere in the workspace and its mounts")
            }
            Self::Program(entry) | Self::Tool(entry) => write!(f, "`{entry}` with any arguments"),
            Self::Folder(folder) => write!(f, "writes in {folder}/"),
            Self::Requests { method, origin, prefix } => {
                write!(f, "{method} {origin}{}/**", prefix.trim_end_matches('/'))
            }
        }
    }
}
