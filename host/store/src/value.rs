//! The parameters and columns of a statement, on either back end.

use std::borrow::Cow;

use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Fault, Result};
use crate::status::RunStatus;

#[derive(Clone, Debug)]
pub(crate) enum Value<'a> {
    Null,
    Integer(i64),
    Real(f64),
    Text(Cow<'a, str>),
    Bytes(Cow<'a, [u8]>),
}

impl Value<'_> {
    pub(crate) fn into_owned(self) -> Value<'static> {
        match self {
            Self::Null => Value::Null,
            Self::Integer(number) => Value::Integer(number),
            Self::Real(number) => Value::Real(number),
            Self::Text(text) => Value::Text(text.into_owned().into()),
            Self::Bytes(bytes) => Value::Bytes(bytes.into_owned().into()),
        }
    }
}

/// What can stand for `?1`, `?2` and so on.
pub(crate) trait Param: Sync {
    fn value(&self) -> Value<'_>;
}

macro_rules! params {
    ($($type:ty => |$it:ident| $value:expr;)*) => {$(
        impl Param for $type {
            fn value(&self) -> Value<'_> {
                let $it = self;
                $value
            }
        }
    )*};
}

params! {
    Value<'_> => |value| value.clone();
    bool => |flag| Value::Integer((*flag).into());
    i64 => |number| Value::Integer(*number);
    u64 => |count| Value::Integer((*count).try_into().unwrap_or(i64::MAX));
    usize => |count| Value::Integer((*count).try_into().unwrap_or(i64::MAX));
    f64 => |number| Value::Real(*number);
    Timestamp => |time| Value::Integer(time.as_millisecond());
    RunStatus => |status| Value::Text(status.name().into());
    &str => |text| Value::Text((*text).into());
    String => |text| Value::Text(text.into());
    Vec<u8> => |bytes| Value::Bytes(bytes.into());
}

impl<T: Param> Param for Option<T> {
    fn value(&self) -> Value<'_> {
        self.as_ref().map_or(Value::Null, Param::value)
    }
}

/// What a column can be read as.
pub(crate) trait Column: Sized {
    fn read(value: Value<'_>) -> Option<Self>;
}

macro_rules! columns {
    ($($type:ty => |$stored:pat_param| $read:expr;)*) => {$(
        impl Column for $type {
            fn read(value: Value<'_>) -> Option<Self> {
                if let $stored = value { $read } else { None }
            }
        }
    )*};
}

columns! {
    bool => |Value::Integer(number)| Some(number != 0);
    i64 => |Value::Integer(number)| Some(number);
    u32 => |Value::Integer(number)| number.try_into().ok();
    u64 => |Value::Integer(number)| number.try_into().ok();
    usize => |Value::Integer(number)| number.try_into().ok();
    f64 => |Value::Real(number)| Some(number);
    Timestamp => |Value::Integer(millis)| Timestamp::from_millisecond(millis).ok();
    RunStatus => |Value::Text(name)| RunStatus::from_name(&name);
    String => |Value::Text(text)| Some(text.into_owned());
    Vec<u8> => |Value::Bytes(bytes)| Some(bytes.into_owned());
}

impl<T: Column> Column for Option<T> {
    fn read(value: Value<'_>) -> Option<Self> {
        match value {
            Value::Null => Some(None),
            value => T::read(value).map(Some),
        }
    }
}

/// A row, which gives up its columns from left to right.
pub(crate) struct Row(std::vec::IntoIter<Value<'static>>);

impl Row {
    pub(crate) fn take<T: Column>(&mut self) -> Result<T> {
        let mistyped = || Fault::Damaged("a column holds the wrong kind of value".to_owned());
        self.0.next().and_then(T::read).ok_or_else(mistyped)
    }

    pub(crate) fn json<T: DeserializeOwned>(&mut self) -> Result<T> {
        from_json(&self.take::<String>()?)
    }
}

impl FromIterator<Value<'static>> for Row {
    fn from_iter<I: IntoIterator<Item = Value<'static>>>(columns: I) -> Self {
        Self(Vec::from_iter(columns).into_iter())
    }
}

pub(crate) fn from_json<T: DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|cause| Fault::Damaged(cause.to_string()))
}

pub(crate) fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|cause| Fault::Damaged(cause.to_string()))
}
