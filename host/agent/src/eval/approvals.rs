//! How a case answers what would be put to a person.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use async_trait::async_trait;
use serde::de::value::{MapAccessDeserializer, StrDeserializer};
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use crate::run::{Answer, Ask, Choice};
use crate::{Approver, Recorder};

/// The stand-in for a person.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum Approvals {
    /// One response to every ask.
    All(Response),
    /// A response for each tool. The asks of the others are denied.
    ByTool(BTreeMap<String, Response>),
}

/// What the stand-in does with an ask.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Response {
    /// Says yes, once.
    Approve,
    /// Says no.
    Deny,
    /// Says nothing, so that the run stops as `waiting`.
    Wait,
}

impl Default for Approvals {
    fn default() -> Self {
        Self::All(Response::Deny)
    }
}

#[async_trait]
impl Approver for Approvals {
    async fn answer(&self, _: &Recorder, ask: &Ask) -> Option<Answer> {
        let response = match self {
            Self::All(response) => Some(response),
            Self::ByTool(tools) => ask.tool().and_then(|tool| tools.get(tool)),
        };
        let choice = match response {
            Some(Response::Approve) => Choice::Once,
            Some(Response::Deny) | None => Choice::No(None),
            Some(Response::Wait) => return None,
        };
        Some(Answer { choice, by: "the case".to_owned() })
    }

    fn lifetime(&self) -> Duration {
        Duration::from_hours(1)
    }
}

// An untagged enum would lose the line and the name of a misspelt word.
impl<'de> Deserialize<'de> for Approvals {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(WordOrTools)
    }
}

struct WordOrTools;

impl<'de> Visitor<'de> for WordOrTools {
    type Value = Approvals;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("approve, deny or wait, or one of those for each tool")
    }

    fn visit_str<E: Error>(self, word: &str) -> Result<Approvals, E> {
        Response::deserialize(StrDeserializer::new(word)).map(Approvals::All)
    }

    fn visit_map<A: MapAccess<'de>>(self, tools: A) -> Result<Approvals, A::Error> {
        BTreeMap::deserialize(MapAccessDeserializer::new(tools)).map(Approvals::ByTool)
    }
}
