//! A model that plays its replies from a file.

use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use serde::de::value::MapAccessDeserializer;
use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Value, json};

use super::conversation::{Arguments, Reply, ToolCall};
use super::error::{ModelError, Next, SetupError};

const MAX_BYTES: u64 = 16 << 20;
const FORMS: &str = "a string, `{ answer }`, `{ tool, args }` or `{ text, calls }`";

#[derive(Debug)]
pub(super) struct Script {
    path: PathBuf,
    entries: Vec<ScriptEntry>,
}

impl Script {
    pub(super) fn read(path: &Path) -> Result<Self, SetupError> {
        let fail = |problem| SetupError::Script { path: path.to_owned(), problem };
        let text = read_text(path).map_err(|error| fail(error.to_string()))?;
        // As in YAML 1.2, `no` is a word.
        let options = serde_saphyr::options! { strict_booleans: true };
        let entries: Vec<ScriptEntry> = serde_saphyr::from_str_with_options(&text, options)
            .map_err(|error| {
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

fn read_text(path: &Path) -> io::Result<String> {
    let metadata = path.metadata()?;
    // Opening a FIFO would wait for ever.
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    if metadata.len() > MAX_BYTES {
        return Err(io::Error::other(format!("it is larger than {} MiB", MAX_BYTES >> 20)));
    }
    let text = String::from_utf8(fs::read(path)?);
    text.map_err(|_| io::Error::other("it is not UTF-8 text; save it as UTF-8"))
}

/// One reply of a script.
#[derive(Clone, Debug)]
pub struct ScriptEntry(Reply);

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

impl ScriptEntry {
    fn new(text: Option<String>, calls: Vec<Call>) -> Self {
        let call = |Call { tool, args }| ToolCall::new(tool, args.unwrap_or_else(|| json!({})));
        let calls = calls.into_iter().map(call).collect();
        Self(Reply { text: text.unwrap_or_default(), calls, ..Reply::default() })
    }
}

impl From<&Reply> for ScriptEntry {
    /// Its text, and the calls whose arguments were JSON.
    fn from(reply: &Reply) -> Self {
        let calls = reply.calls.iter().filter_map(|call| match &call.arguments {
            Arguments::Json(args) => {
                Some(Call { tool: call.name.clone(), args: Some(args.clone()) })
            }
            Arguments::Cut(_) | Arguments::Malformed { .. } => None,
        });
        Self::new(Some(reply.text.clone()), calls.collect())
    }
}

impl Serialize for ScriptEntry {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Reply { text, calls, .. } = &self.0;
        let call = |call: &ToolCall| match &call.arguments {
            Arguments::Json(args) => json!({ "tool": call.name, "args": args }),
            Arguments::Cut(_) | Arguments::Malformed { .. } => json!({ "tool": call.name }),
        };
        let entry = match calls.as_slice() {
            [] => json!({ "answer": text }),
            [only] if text.is_empty() => call(only),
            calls => json!({ "text": text, "calls": calls.iter().map(call).collect::<Vec<_>>() }),
        };
        entry.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for ScriptEntry {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(EntryVisitor)
    }
}

struct EntryVisitor;

impl<'de> Visitor<'de> for EntryVisitor {
    type Value = ScriptEntry;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(FORMS)
    }

    fn visit_str<E>(self, text: &str) -> Result<ScriptEntry, E> {
        Ok(ScriptEntry::new(Some(text.into()), Vec::new()))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<ScriptEntry, A::Error> {
        let Fields { answer, text, tool, args, calls } =
            Fields::deserialize(MapAccessDeserializer::new(map))?;
        match (answer, text, tool, args, calls) {
            (Some(text), None, None, None, None) | (None, Some(text), None, None, None) => {
                self.visit_str(&text)
            }
            (None, text, Some(tool), args, None) => {
                Ok(ScriptEntry::new(text, vec![Call { tool, args }]))
            }
            (None, text, None, None, Some(calls)) => Ok(ScriptEntry::new(text, calls)),
            _ => Err(de::Error::custom("these keys do not make one reply")),
        }
    }
}
