//! From a WIT result to text. The store's limit on one transfer has already bounded its size.

use std::io::{self, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::ser::{Error, Serialize, SerializeMap, Serializer};
use wasmtime::component::Val;
use wasmtime::component::types::Type;

use super::{cases, is_option, snake_case};
use crate::runtime::job::Answer;

/// A top-level `err` is the tool's failure.
pub(super) fn answer(returned: Option<(Val, Type)>, limit: usize) -> serde_json::Result<Answer> {
    let text = |value| text(value, limit);
    let unbox = |payload: Option<Box<Val>>| payload.map(|value| *value);
    Ok(match returned {
        Some((Val::Result(Ok(payload)), Type::Result(ty))) => {
            Ok(text(unbox(payload).zip(ty.ok()))?)
        }
        Some((Val::Result(Err(None)), _)) => Err("the tool failed and gave no reason".to_owned()),
        Some((Val::Result(Err(payload)), Type::Result(ty))) => {
            Err(text(unbox(payload).zip(ty.err()))?)
        }
        other => Ok(text(other)?),
    })
}

/// A string as it is, and anything else as JSON, which stops soon after `limit` bytes.
fn text(value: Option<(Val, Type)>, limit: usize) -> serde_json::Result<String> {
    match value {
        None => Ok("null".to_owned()),
        Some((Val::String(text), _)) => Ok(text),
        Some((value, ty)) => {
            // Past the limit, so that the caller sees a need to cut, and cuts off a split character.
            let mut json = Bounded { bytes: Vec::new(), limit: limit.saturating_add(1) };
            match serde_json::to_writer(&mut json, &Json(&value, ty)) {
                Err(error) if !error.is_io() => Err(error),
                _ => Ok(String::from_utf8_lossy(&json.bytes).into_owned()),
            }
        }
    }
}

/// A buffer that fills up, since escapes make JSON up to six times the size of its value.
struct Bounded {
    bytes: Vec<u8>,
    limit: usize,
}

impl Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.bytes.write(&bytes[..bytes.len().min(self.limit - self.bytes.len())])
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The type tells bytes from an empty list, and a nested option from a plain one.
struct Json<'a>(&'a Val, Type);

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match (self.0, &self.1) {
            (Val::Bool(it), _) => it.serialize(to),
            (Val::U8(it), _) => it.serialize(to),
            (Val::U16(it), _) => it.serialize(to),
            (Val::U32(it), _) => it.serialize(to),
            (Val::U64(it), _) => it.serialize(to),
            (Val::S8(it), _) => it.serialize(to),
            (Val::S16(it), _) => it.serialize(to),
            (Val::S32(it), _) => it.serialize(to),
            (Val::S64(it), _) => it.serialize(to),
            (Val::Float32(it), _) if it.is_finite() => it.serialize(to),
            (Val::Float64(it), _) if it.is_finite() => it.serialize(to),
            (Val::Float32(it), _) => to.collect_str(it),
            (Val::Float64(it), _) => to.collect_str(it),
            (Val::Char(it), _) => it.serialize(to),
            (Val::String(it) | Val::Enum(it), _) => it.serialize(to),
            (Val::Flags(it), _) => it.serialize(to),
            (Val::List(items), Type::List(list)) if list.ty() == Type::U8 => {
                let byte = |item: &Val| if let Val::U8(byte) = item { Some(*byte) } else { None };
                BASE64_STANDARD.encode(Vec::from_iter(items.iter().filter_map(byte))).serialize(to)
            }
            (Val::List(items), Type::List(list)) => {
                to.collect_seq(items.iter().map(|item| Json(item, list.ty())))
            }
            (Val::Tuple(items), Type::Tuple(tuple)) => {
                to.collect_seq(items.iter().zip(tuple.types()).map(|(item, ty)| Json(item, ty)))
            }
            (Val::Record(values), Type::Record(record)) => {
                let fields = values.iter().zip(record.fields());
                to.collect_map(
                    fields.map(|((name, it), field)| (snake_case(name), Json(it, field.ty))),
                )
            }
            (Val::Option(None), _) => to.serialize_none(),
            (Val::Option(Some(inner)), Type::Option(option)) if !is_option(&option.ty()) => {
                Json(inner, option.ty()).serialize(to)
            }
            (Val::Option(payload), _) => self.tagged("some", payload.as_deref(), to),
            (Val::Variant(tag, payload), _) => self.tagged(tag, payload.as_deref(), to),
            (Val::Result(Ok(payload)), _) => self.tagged("ok", payload.as_deref(), to),
            (Val::Result(Err(payload)), _) => self.tagged("err", payload.as_deref(), to),
            _ => Err(S::Error::custom("it returned a value that JSON cannot carry")),
        }
    }
}

impl Json<'_> {
    fn tagged<S: Serializer>(
        &self,
        tag: &str,
        payload: Option<&Val>,
        to: S,
    ) -> Result<S::Ok, S::Error> {
        let mut object = to.serialize_map(None)?;
        object.serialize_entry("tag", tag)?;
        if let Some(payload) = payload
            && let Some((_, Some(ty))) = cases(&self.1).into_iter().find(|&(name, _)| name == tag)
        {
            object.serialize_entry("value", &Json(payload, ty))?;
        }
        object.end()
    }
}
