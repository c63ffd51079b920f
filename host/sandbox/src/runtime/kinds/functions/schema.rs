//! The JSON Schema of a function's parameters.

use serde_json::{Map, Value, json};
use wasmtime::component::types::{ComponentFunc, Type};

use super::{cases, is_option, snake_case};
use crate::runtime::{KIB, Manifest};

/// How deep a function's types may nest. This bounds every recursion over its values too.
const MAX_DEPTH: usize = 16;
/// The fewest bytes that any type takes in a schema.
const TYPE_BYTES: usize = 16;
/// `f32::MAX` as it is printed, which is a little above its value.
pub(super) const F32_MAX: f64 = 3.402_823_5e38;

/// Why a function cannot be a tool.
#[derive(Debug, thiserror::Error)]
pub(super) enum Unsupported {
    #[error("it takes or returns {0}, which JSON cannot carry")]
    Opaque(&'static str),
    #[error("its types nest more than {MAX_DEPTH} deep")]
    TooDeep,
    #[error("its types need a schema of more than {} KiB", Manifest::MAX_SCHEMA / KIB)]
    TooLarge,
}

/// The schema of the parameters, provided that the result can be written as JSON too.
pub(super) fn of(function: &ComponentFunc) -> Result<Value, Unsupported> {
    for result in function.results() {
        Builder::new().schema(&result, 0)?;
    }
    let schema = Builder::new().object(function.params(), 0)?;
    if schema.to_string().len() > Manifest::MAX_SCHEMA {
        return Err(Unsupported::TooLarge);
    }
    Ok(schema)
}

/// Counts as it goes, since types that refer to each other can expand exponentially.
struct Builder {
    bytes_left: usize,
}

impl Builder {
    fn new() -> Self {
        Self { bytes_left: Manifest::MAX_SCHEMA }
    }

    fn spend(&mut self, bytes: usize) -> Result<(), Unsupported> {
        self.bytes_left = self.bytes_left.checked_sub(bytes).ok_or(Unsupported::TooLarge)?;
        Ok(())
    }

    fn schema(&mut self, ty: &Type, depth: usize) -> Result<Value, Unsupported> {
        if depth > MAX_DEPTH {
            return Err(Unsupported::TooDeep);
        }
        self.spend(TYPE_BYTES)?;
        let depth = depth + 1;
        Ok(match ty {
            Type::Bool => json!({ "type": "boolean" }),
            Type::U8 => integer(0, u8::MAX.into()),
            Type::U16 => integer(0, u16::MAX.into()),
            Type::U32 => integer(0, u32::MAX.into()),
            Type::U64 => integer(0, u64::MAX),
            Type::S8 => integer(i8::MIN.into(), i8::MAX as u64),
            Type::S16 => integer(i16::MIN.into(), i16::MAX as u64),
            Type::S32 => integer(i32::MIN.into(), i32::MAX as u64),
            Type::S64 => integer(i64::MIN, i64::MAX as u64),
            Type::Float32 => json!({ "type": "number", "minimum": -F32_MAX, "maximum": F32_MAX }),
            Type::Float64 => json!({ "type": "number" }),
            Type::Char => json!({ "type": "string", "minLength": 1, "maxLength": 1 }),
            Type::String => json!({ "type": "string" }),
            Type::List(list) if list.ty() == Type::U8 => {
                json!({ "type": "string", "contentEncoding": "base64", "description": "Base64." })
            }
            Type::List(list) => {
                json!({ "type": "array", "items": self.schema(&list.ty(), depth)? })
            }
            Type::Record(record) => {
                self.object(record.fields().map(|it| (it.name, it.ty)), depth)?
            }
            Type::Tuple(tuple) => self.tuple(tuple.types(), depth)?,
            Type::Enum(names) => self.choice(names.names())?,
            Type::Flags(flags) => {
                let flag = self.choice(flags.names())?;
                json!({ "type": "array", "items": flag, "uniqueItems": true })
            }
            Type::Option(option) if !is_option(&option.ty()) => {
                json!({ "anyOf": [self.schema(&option.ty(), depth)?, { "type": "null" }] })
            }
            Type::Option(_) | Type::Variant(_) | Type::Result(_) => self.tagged(ty, depth)?,
            Type::Own(_) | Type::Borrow(_) => return Err(Unsupported::Opaque("a resource")),
            Type::Stream(_) => return Err(Unsupported::Opaque("a stream")),
            Type::Future(_) => return Err(Unsupported::Opaque("a future")),
            Type::Map(_) | Type::FixedLengthList(_) | Type::ErrorContext => {
                return Err(Unsupported::Opaque("a type from beyond WASI 0.2"));
            }
        })
    }

    fn object<'a>(
        &mut self,
        fields: impl Iterator<Item = (&'a str, Type)>,
        depth: usize,
    ) -> Result<Value, Unsupported> {
        let (mut properties, mut required) = (Map::new(), Vec::new());
        for (name, ty) in fields {
            self.spend(name.len())?;
            properties.insert(snake_case(name), self.schema(&ty, depth)?);
            if !is_option(&ty) {
                required.push(snake_case(name));
            }
        }
        Ok(closed_object(properties.into(), required.into()))
    }

    fn tuple(
        &mut self,
        types: impl Iterator<Item = Type>,
        depth: usize,
    ) -> Result<Value, Unsupported> {
        let items = types.map(|ty| self.schema(&ty, depth)).collect::<Result<Vec<_>, _>>()?;
        let count = items.len();
        // `items` constrains nothing here, but some model servers refuse an array without it.
        Ok(json!({
            "type": "array",
            "prefixItems": items,
            "items": {},
            "minItems": count,
            "maxItems": count,
        }))
    }

    fn choice<'a>(&mut self, names: impl Iterator<Item = &'a str>) -> Result<Value, Unsupported> {
        let names: Vec<_> = names.collect();
        self.spend(names.iter().map(|name| name.len()).sum())?;
        Ok(json!({ "type": "string", "enum": names }))
    }

    fn tagged(&mut self, ty: &Type, depth: usize) -> Result<Value, Unsupported> {
        let mut alternatives = Vec::new();
        for (name, payload) in cases(ty) {
            self.spend(TYPE_BYTES)?;
            let tag = self.choice([name].into_iter())?;
            let (value, required) = match payload {
                None => (json!({ "type": "null" }), json!(["tag"])),
                Some(ty) if is_option(&ty) => (self.schema(&ty, depth)?, json!(["tag"])),
                Some(ty) => (self.schema(&ty, depth)?, json!(["tag", "value"])),
            };
            alternatives.push(closed_object(json!({ "tag": tag, "value": value }), required));
        }
        alternatives.extend(is_option(ty).then(|| json!({ "type": "null" })));
        Ok(json!({ "anyOf": alternatives }))
    }
}

fn integer(minimum: i64, maximum: u64) -> Value {
    json!({ "type": "integer", "minimum": minimum, "maximum": maximum })
}

fn closed_object(properties: Value, required: Value) -> Value {
    json!({
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": false,
    })
}
