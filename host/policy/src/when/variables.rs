//! The values behind a `when`'s variables. Only those that it uses are built, and text is borrowed.
//!
//! A new variable is also declared in `schema.rs`, with its type.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::fmt;

use cel::Context;
use cel::common::types::{CelBool, CelInt, CelList, CelMap, CelMapKey, CelNull, CelString};
use cel::common::value::Val;
use percent_encoding::percent_decode_str;
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::check::Uses;
use super::functions::{TURNS, number};
use super::sources::RESULTS;
use crate::http::{host_of, origin_of};
use crate::part::ActionPart;
use crate::{Caller, PastCall, PastResult, Request, Situation};

type Boxed<'v> = Box<dyn Val + 'v>;

pub(super) fn bind<'v>(
    context: &mut Context<'_, 'v>,
    uses: &Uses,
    situation: &Situation<'v>,
    results: &'v [PastResult],
    part: ActionPart<'v>,
) -> Result<(), String> {
    let caller = situation.caller;
    for &name in &uses.variables {
        let fields = uses.fields.iter().filter(|(of, _)| *of == name).map(|(_, field)| *field);
        let value = match (name, part) {
            ("args", _) => arguments(caller)?,
            ("tool", _) => text(caller.tool),
            ("plugin", _) => text(caller.plugin),
            ("call", _) => map([("approved", flag(caller.approved))]),
            ("run", _) => {
                let fields = fields.map(|field| Ok((field, run_field(field, situation)?)));
                map(fields.collect::<Result<Vec<_>, String>>()?)
            }
            (RESULTS, _) => list(results.iter().filter_map(past_result).collect()),
            (TURNS, _) => list(situation.user_words.iter().map(text).collect()),
            ("path", ActionPart::Read(path)) => text(path.as_str()),
            ("path", ActionPart::Write(write)) => text(write.path.as_str()),
            ("size", ActionPart::Write(write)) => number(write.size as f64),
            ("change", ActionPart::Write(write)) => text(write.change),
            ("folder", ActionPart::Write(write)) => flag(write.folder),
            ("request", ActionPart::Http { request, method, path, .. }) => {
                map(fields.filter_map(|f| Some((f, request_field(f, request, method, path)?))))
            }
            ("program", ActionPart::Exec(exec)) => text(exec.program()),
            ("argv", ActionPart::Exec(exec)) => list(exec.argv.iter().map(text).collect()),
            _ => return Err(format!("this action has no `{name}`")),
        };
        context.add_variable_as_val(name, value);
    }
    Ok(())
}

/// The arguments, with `null` for each that the schema lists and the caller left out.
fn arguments(caller: Caller<'_>) -> Result<Boxed<'_>, String> {
    let Some(given) = caller.args.as_object() else { return json(caller.args) };
    let listed = caller.schema["properties"].as_object().into_iter().flatten();
    let mut all: Vec<(&str, Boxed<'_>)> =
        listed.map(|(name, _)| (name.as_str(), Box::new(CelNull) as _)).collect();
    for (name, value) in given {
        all.push((name, json(value)?));
    }
    Ok(map(all))
}

fn run_field<'v>(field: &str, situation: &Situation<'v>) -> Result<Boxed<'v>, String> {
    Ok(match field {
        "calls" => list(situation.calls.iter().map(past_call).collect::<Result<_, _>>()?),
        "vars" => map(situation.vars.iter().map(|(name, value)| (name.as_str(), text(value)))),
        "private" => flag(situation.marks.private.is_some()),
        "untrusted" => flag(situation.marks.untrusted.is_some()),
        _ => return Err(format!("`run` has no `{field}`")),
    })
}

fn past_call(call: &PastCall) -> Result<Boxed<'_>, String> {
    Ok(map([
        ("tool", text(&call.tool)),
        ("plugin", text(&call.plugin)),
        ("args", json(&call.args)?),
        ("status", text(&call.status)),
    ]))
}

/// `None` if it is nested too deeply. A tool's output must not be able to break a rule.
fn past_result(result: &PastResult) -> Option<Boxed<'_>> {
    Some(list(vec![past_call(&result.call).ok()?, json(&result.output).ok()?]))
}

/// `None` for the `json` of a body that is not JSON, so that a rule which needs it fails.
fn request_field<'v>(
    field: &str,
    request: &'v Request,
    method: &'v str,
    path: &'v str,
) -> Option<Boxed<'v>> {
    let Request { url, headers, body, .. } = request;
    Some(match field {
        "method" => text(method),
        "url" => {
            let query = url.query().map(|query| percent_decode_str(query).decode_utf8_lossy());
            let query = query.map(|query| format!("?{query}")).unwrap_or_default();
            text(format!("{}{path}{query}", origin_of(url)))
        }
        "origin" => text(origin_of(url)),
        "host" => text(host_of(url)),
        "path" => text(path),
        "query" => multimap(url.query_pairs()),
        "headers" => multimap(headers.iter().map(|(name, value)| (name.into(), value.into()))),
        "body" => text(String::from_utf8_lossy(body)),
        "json" if body.is_empty() => Box::new(CelNull),
        "json" => {
            let mut parser = serde_json::Deserializer::from_slice(body);
            Json::TOP.deserialize(&mut parser).ok().filter(|_| parser.end().is_ok())?
        }
        "size" => number(body.len() as f64),
        _ => return None,
    })
}

/// A repeated name gives a list, on which a rule that expects one string fails. Picking one of the
/// values would let the server pick another.
fn multimap<'v>(pairs: impl Iterator<Item = (Cow<'v, str>, Cow<'v, str>)>) -> Boxed<'v> {
    let mut all = BTreeMap::<String, Vec<Boxed<'v>>>::new();
    pairs.for_each(|(name, value)| all.entry(name.into_owned()).or_default().push(text(value)));
    map(all.into_iter().map(|(name, values)| match <[_; 1]>::try_from(values) {
        Ok([only]) => (name, only),
        Err(values) => (name, list(values)),
    }))
}

fn text<'v>(text: impl Into<Cow<'v, str>>) -> Boxed<'v> {
    Box::new(CelString::from(text.into()))
}

fn flag<'v>(value: bool) -> Boxed<'v> {
    Box::new(CelBool::from(value))
}

fn list(items: Vec<Boxed<'_>>) -> Boxed<'_> {
    Box::new(CelList::from(items))
}

fn map<'v>(entries: impl IntoIterator<Item = (impl Into<CelMapKey<'v>>, Boxed<'v>)>) -> Boxed<'v> {
    let entries = entries.into_iter().map(|(key, value)| (key.into(), value));
    Box::new(CelMap::from(entries.collect::<HashMap<_, _>>()))
}

fn json(value: &serde_json::Value) -> Result<Boxed<'_>, String> {
    Json::TOP.deserialize(value).map_err(|error| error.to_string())
}

/// Reads JSON into CEL values. It refuses a repeated key, since parsers differ on which one counts.
#[derive(Clone, Copy)]
struct Json {
    levels_left: u8,
}

impl Json {
    const TOP: Self = Self { levels_left: 64 };

    fn inner<E: de::Error>(self) -> Result<Self, E> {
        let levels_left = self.levels_left.checked_sub(1);
        Ok(Self {
            levels_left: levels_left
                .ok_or_else(|| E::custom("a value is nested more than 64 deep"))?,
        })
    }
}

impl<'v> DeserializeSeed<'v> for Json {
    type Value = Boxed<'v>;

    fn deserialize<D: Deserializer<'v>>(self, from: D) -> Result<Boxed<'v>, D::Error> {
        from.deserialize_any(self)
    }
}

impl<'v> Visitor<'v> for Json {
    type Value = Boxed<'v>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Boxed<'v>, E> {
        Ok(Box::new(CelNull))
    }

    fn visit_bool<E>(self, value: bool) -> Result<Boxed<'v>, E> {
        Ok(flag(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Boxed<'v>, E> {
        Ok(Box::new(CelInt::from(value)))
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Boxed<'v>, E> {
        i64::try_from(value)
            .map_or_else(|_| self.visit_f64(value as f64), |int| self.visit_i64(int))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Boxed<'v>, E> {
        Ok(number(value))
    }

    fn visit_borrowed_str<E>(self, value: &'v str) -> Result<Boxed<'v>, E> {
        Ok(text(value))
    }

    fn visit_str<E>(self, value: &str) -> Result<Boxed<'v>, E> {
        Ok(text(value.to_owned()))
    }

    fn visit_seq<A: SeqAccess<'v>>(self, mut from: A) -> Result<Boxed<'v>, A::Error> {
        let inner = self.inner()?;
        let items = std::iter::from_fn(|| from.next_element_seed(inner).transpose());
        items.collect::<Result<_, _>>().map(list)
    }

    fn visit_map<A: MapAccess<'v>>(self, mut from: A) -> Result<Boxed<'v>, A::Error> {
        let mut entries = HashMap::new();
        while let Some(key) = from.next_key::<String>()? {
            if entries.insert(CelMapKey::from(key), from.next_value_seed(self.inner()?)?).is_some()
            {
                return Err(de::Error::custom("a key is repeated"));
            }
        }
        Ok(Box::new(CelMap::from(entries)))
    }
}
