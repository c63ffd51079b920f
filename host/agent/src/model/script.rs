//! A model that plays its replies from a file.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde::de::value::MapAccessDeserializer;
use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use super::conversation::{Reply, ToolCall};
use super::error::{ModelError, Next, SetupError};

const MAX_BYTES: u64 = 16 << 20;
const FORMS: &str = "a string, `{ answer }`, `{ tool, args }` or `{ text, calls }`";

#[derive(Debug)]
pub(super) struct Script {
    path: PathBuf,
    entries: Vec<Entry>,
}

impl Script {
    pub(super) fn read(path: &Path) -> Result<Self, SetupError> {
        let fail = |problem| SetupError::Script { path: path.to_owned(), problem };
        let text = File::open(path).and_then(|file| io::read_to_string(file.take(MAX_BYTES + 1)));
        let text = text.map_err(|error| fail(error.to_string()))?;
        if text.len() as u64 > MAX_BYTES {
            return Err(fail(format!("it is over {} MiB", MAX_BYTES >> 20)));
        }
        // As in YAML 1.2, `no` is a word.
        let options = serde_saphyr::options! { strict_booleans: true };
        let entries: Vec<Entry> =
            serde_saphyr::from_str_with_options(&text, options).map_err(|error| {
                fail(format!("{error}\nA script is a list, and each entry is {FORMS}."))
            })?;
        Ok(Self { path: path.to_owned(), entries })
    }

    pub(super) fn play(&self, ordinal: usize) -> Result<Reply, ModelError> {
        self.entries.get(ordinal).map(|entry| entry.0.clone()).ok_or_else(|| {
            let (path, count) = (self.path.display(), self.entries.len());
            let wanted = ordinal.saturating_add(1);
            let message = format!("the script {path} has run out: reply {wanted} is needed, and it holds {count}. Add an entry.");
            ModelError::new(Next::GiveUp, message)
        })
    }
}

#[derive(Debug)]
struct Entry(Reply);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Fields {
    answer: Option<String>,
    text: Option<String>,
    tool: Option<String>,
    args: Option<Value>,
    calls: Option<Vec<Call>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Call {
    tool: String,
    args: Option<Value>,
}

impl Entry {
    fn new(text: Option<String>, calls: Vec<Call>) -> Self {
        let call = |Call { tool, args }| ToolCall::new(tool, args.unwrap_or_else(|| json!({})));
        let calls = calls.into_iter().map(call).collect();
        Self(Reply { text: text.unwrap_or_default(), calls, ..Reply::default() })
    }
}

impl<'de> Deserialize<'de> for Entry {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(EntryVisitor)
    }
}

struct EntryVisitor;

impl<'de> Visitor<'de> for EntryVisitor {
    type Value = Entry;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(FORMS)
    }

    fn visit_str<E>(self, text: &str) -> Result<Entry, E> {
        Ok(Entry::new(Some(text.into()), Vec::new()))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Entry, A::Error> {
        let Fields { answer, text, tool, args, calls } =
            Fields::deserialize(MapAccessDeserializer::new(map))?;
        match (answer, text, tool, args, calls) {
            (Some(text), None, None, None, None) | (None, Some(text), None, None, None) => {
                self.visit_str(&text)
            }
            (None, text, Some(tool), args, None) => Ok(Entry::new(text, vec![Call { tool, args }])),
            (None, text, None, None, Some(calls)) => Ok(Entry::new(text, calls)),
            _ => Err(de::Error::custom("these keys do not make one reply")),
        }
    }
}
