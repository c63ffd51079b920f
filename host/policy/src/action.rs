//! The effects that policy judges.

pub(crate) mod reading;

use serde::{Deserialize, Serialize};
use url::Url;

use crate::GuestPath;

/// Something that a tool is about to do.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum Action {
    /// Start the tool with the caller's arguments.
    Call,
    /// Read a file, or its size and times.
    Read {
        /// The file.
        path: GuestPath,
    },
    /// Land a staged diff.
    Write {
        /// Every path that it touches.
        changes: Vec<Change>,
    },
    /// Send a request.
    Http(Request),
}

/// One path of a diff.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Change {
    /// What is created, changed or deleted, or where a move ends.
    pub path: GuestPath,
    /// What happens to it.
    pub kind: ChangeKind,
    /// Its size in bytes afterwards; for a deletion, before.
    pub size: u64,
    /// Whether it is a folder.
    pub folder: bool,
}

/// What a diff does to one path.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    /// It did not exist.
    Created,
    /// Its content is replaced.
    Changed,
    /// It came from elsewhere, which also reads and deletes the source.
    Moved {
        /// The source.
        from: GuestPath,
    },
    /// It is removed.
    Deleted,
}

/// A request as the guest made it, before the host adds a secret. What is judged is what is sent.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Request {
    /// Upper case.
    pub method: String,
    /// Parsed once.
    pub url: Url,
    /// The guest's own headers, with lower-case names.
    pub headers: Vec<(String, String)>,
    /// The whole body.
    #[serde(with = "base64_bytes")]
    pub body: Vec<u8>,
}

impl Request {
    /// Whether the server may act on it: anything but GET and HEAD, method overrides included.
    pub fn has_effect(&self) -> bool {
        reading::methods(self).iter().any(|method| !matches!(method.as_str(), "GET" | "HEAD"))
    }
}

mod base64_bytes {
    use base64::prelude::{BASE64_STANDARD, Engine};
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub(super) fn serialize<S: Serializer>(bytes: &[u8], to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&BASE64_STANDARD.encode(bytes))
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<u8>, D::Error> {
        BASE64_STANDARD.decode(String::deserialize(from)?).map_err(D::Error::custom)
    }
}
