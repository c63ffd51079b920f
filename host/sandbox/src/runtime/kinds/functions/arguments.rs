//! From JSON arguments to WIT values. Recursion follows the type, whose depth is bounded.

use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value};
use wasmtime::component::Val;
use wasmtime::component::types::{ComponentFunc, Type};

use super::schema::F32_MAX;
use super::{cases, is_option, snake_case};
use crate::runtime::{KIB, MIB, text};

/// The host memory that one call's values may take. Each byte of a `list<u8>` is a whole value,
/// and a field that is left out is a value and a name.
const MAX_BYTES: usize = 256 * MIB;
/// Up to here a float holds every whole number.
const MAX_EXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
/// How much of a wrong value is quoted.
const QUOTE: usize = 80;

/// A value that does not fit its type.
#[derive(Debug)]
pub(super) struct TypeMismatch {
    /// Such as `.order.lines[2]`.
    path: String,
    problem: String,
}

type Parsed<T = Val> = Result<T, TypeMismatch>;

pub(super) fn parse(function: &ComponentFunc, arguments: &Value) -> Parsed<Vec<Val>> {
    let fields = Parser { bytes_left: MAX_BYTES }.fields(function.params(), arguments)?;
    Ok(fields.into_iter().map(|(_, value)| value).collect())
}

struct Parser {
    bytes_left: usize,
}

impl Parser {
    fn spend(&mut self, bytes: usize) -> Parsed<()> {
        let left = self.bytes_left.checked_sub(bytes);
        self.bytes_left =
            left.ok_or_else(|| TypeMismatch::new("is more than one call can carry"))?;
        Ok(())
    }

    fn value(&mut self, ty: &Type, json: &Value) -> Parsed {
        self.spend(size_of::<Val>())?;
        Ok(match ty {
            Type::Bool => Val::Bool(expect(json.as_bool(), "true or false", json)?),
            Type::U8 => Val::U8(integer(json, u8::MIN, u8::MAX)?),
            Type::U16 => Val::U16(integer(json, u16::MIN, u16::MAX)?),
            Type::U32 => Val::U32(integer(json, u32::MIN, u32::MAX)?),
            Type::U64 => Val::U64(integer(json, u64::MIN, u64::MAX)?),
            Type::S8 => Val::S8(integer(json, i8::MIN, i8::MAX)?),
            Type::S16 => Val::S16(integer(json, i16::MIN, i16::MAX)?),
            Type::S32 => Val::S32(integer(json, i32::MIN, i32::MAX)?),
            Type::S64 => Val::S64(integer(json, i64::MIN, i64::MAX)?),
            Type::Float32 => Val::Float32(expect(float32(json), "a number that fits f32", json)?),
            Type::Float64 => Val::Float64(expect(json.as_f64(), "a number", json)?),
            Type::Char => {
                let only = json.as_str().and_then(|text| text.parse().ok());
                Val::Char(expect(only, "exactly one character", json)?)
            }
            Type::String => Val::String(expect(json.as_str(), "a string", json)?.to_owned()),
            Type::List(list) if list.ty() == Type::U8 => Val::List(self.bytes(json)?),
            Type::List(list) => Val::List(self.items(std::iter::repeat(list.ty()), json)?),
            Type::Tuple(tuple) => {
                let count = tuple.types().len();
                let whole = json.as_array().filter(|items| items.len() == count);
                expect(whole, format_args!("an array of {count} items"), json)?;
                Val::Tuple(self.items(tuple.types(), json)?)
            }
            Type::Record(record) => {
                Val::Record(self.fields(record.fields().map(|it| (it.name, it.ty)), json)?)
            }
            Type::Enum(names) => Val::Enum(choice(&Vec::from_iter(names.names()), json)?.into()),
            Type::Flags(names) => Val::Flags(flags(&Vec::from_iter(names.names()), json)?),
            Type::Option(_) if json.is_null() => Val::Option(None),
            Type::Option(option) if !is_option(&option.ty()) => {
                Val::Option(Some(Box::new(self.value(&option.ty(), json)?)))
            }
            Type::Option(_) => Val::Option(self.tagged(ty, json)?.1),
            Type::Variant(_) => {
                let (tag, payload) = self.tagged(ty, json)?;
                Val::Variant(tag.to_owned(), payload)
            }
            Type::Result(_) => Val::Result(match self.tagged(ty, json)? {
                ("ok", payload) => Ok(payload),
                (_, payload) => Err(payload),
            }),
            _ => return Err(TypeMismatch::new("has a type that JSON cannot carry")),
        })
    }

    fn bytes(&mut self, json: &Value) -> Parsed<Vec<Val>> {
        let bytes = json.as_str().and_then(|text| BASE64_STANDARD.decode(text).ok());
        let bytes = expect(bytes, "a base64 string", json)?;
        self.spend(bytes.len().saturating_mul(size_of::<Val>()))?;
        Ok(bytes.into_iter().map(Val::U8).collect())
    }

    fn items(&mut self, types: impl Iterator<Item = Type>, json: &Value) -> Parsed<Vec<Val>> {
        let items = expect(json.as_array(), "an array", json)?.iter().zip(types).enumerate();
        items.map(|(at, (item, ty))| self.value(&ty, item).map_err(|it| it.in_item(at))).collect()
    }

    fn fields<'a>(
        &mut self,
        fields: impl Iterator<Item = (&'a str, Type)>,
        json: &Value,
    ) -> Parsed<Vec<(String, Val)>> {
        let fields: Vec<_> = fields.collect();
        let keys: Vec<_> = fields.iter().map(|(name, _)| snake_case(name)).collect();
        self.spend(keys.iter().map(String::len).sum())?;
        let object = closed_object(&keys, json)?;
        let named = fields.iter().zip(&keys);
        named
            .map(|((name, ty), key)| Ok((name.to_string(), self.field(ty, key, object)?)))
            .collect()
    }

    fn field(&mut self, ty: &Type, key: &str, object: &Map<String, Value>) -> Parsed {
        match object.get(key) {
            Some(json) => self.value(ty, json),
            None if is_option(ty) => self.value(ty, &Value::Null),
            None => Err(TypeMismatch::new("is missing")),
        }
        .map_err(|misfit| misfit.in_field(key))
    }

    fn tagged<'t>(&mut self, ty: &'t Type, json: &Value) -> Parsed<(&'t str, Option<Box<Val>>)> {
        let object = closed_object(&["tag".to_owned(), "value".to_owned()], json)?;
        let cases = cases(ty);
        let names: Vec<_> = cases.iter().map(|&(name, _)| name).collect();
        let tag = choice(&names, &json["tag"]).map_err(|misfit| misfit.in_field("tag"))?;
        match cases.into_iter().find_map(|(name, payload)| payload.filter(|_| name == tag)) {
            Some(ty) => Ok((tag, Some(Box::new(self.field(&ty, "value", object)?)))),
            None if json["value"].is_null() => Ok((tag, None)),
            None => {
                Err(TypeMismatch::new(format!("must be left out for `{tag}`")).in_field("value"))
            }
        }
    }
}

fn integer<T: TryFrom<i128> + fmt::Display>(json: &Value, min: T, max: T) -> Parsed<T> {
    let from_float = || json.as_f64().filter(|it| it.fract() == 0.0 && it.abs() < MAX_EXACT);
    let whole =
        json.as_number().and_then(|it| it.as_i128().or_else(|| Some(from_float()? as i128)));
    let fitting = whole.and_then(|whole| T::try_from(whole).ok());
    expect(fitting, format_args!("a whole number from {min} to {max}"), json)
}

/// By way of the decimal, because narrowing an `f64` would round twice.
fn float32(json: &Value) -> Option<f32> {
    json.as_f64().filter(|wide| wide.abs() <= F32_MAX)?;
    json.to_string().parse().ok()
}

fn choice<'a>(names: &[&'a str], json: &Value) -> Parsed<&'a str> {
    let chosen = names.iter().copied().find(|&name| json == name);
    expect(chosen, fmt::from_fn(|f| write!(f, "one of {}", names.join(", "))), json)
}

fn flags(names: &[&str], json: &Value) -> Parsed<Vec<String>> {
    let mut set = Vec::new();
    for (at, item) in expect(json.as_array(), "an array", json)?.iter().enumerate() {
        let flag = choice(names, item).map_err(|misfit| misfit.in_item(at))?.to_owned();
        if set.contains(&flag) {
            return Err(TypeMismatch::new(format!("repeats `{flag}`")).in_item(at));
        }
        set.push(flag);
    }
    Ok(set)
}

fn closed_object<'a>(keys: &[String], json: &'a Value) -> Parsed<&'a Map<String, Value>> {
    let object = expect(json.as_object(), "an object", json)?;
    match object.keys().find(|key| !keys.contains(key)) {
        None => Ok(object),
        Some(stray) => {
            Err(TypeMismatch::new(format!("is not one of the fields [{}]", keys.join(", ")))
                .in_field(&text::shorten(stray, QUOTE)))
        }
    }
}

fn expect<T>(found: Option<T>, wanted: impl fmt::Display, json: &Value) -> Parsed<T> {
    found.ok_or_else(|| {
        let wanted = text::shorten(&wanted.to_string(), KIB);
        TypeMismatch::new(format!(
            "must be {wanted}, not {}",
            text::shorten(&json.to_string(), QUOTE)
        ))
    })
}

impl TypeMismatch {
    fn new(problem: impl Into<String>) -> Self {
        Self { path: String::new(), problem: problem.into() }
    }

    fn in_field(self, key: &str) -> Self {
        Self { path: format!(".{key}{}", self.path), ..self }
    }

    fn in_item(self, index: usize) -> Self {
        Self { path: format!("[{index}]{}", self.path), ..self }
    }
}

impl fmt::Display for TypeMismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.path.strip_prefix('.') {
            Some(field) => write!(f, "`{field}` {}", self.problem),
            None => write!(f, "the arguments {}", self.problem),
        }
    }
}
