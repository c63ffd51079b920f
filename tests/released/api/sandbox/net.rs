//! The released items of `paddock_sandbox::net`.

use std::error::Error;
use std::fmt::Debug;

use bytes::Bytes;
use paddock_policy::Origin;
use paddock_sandbox::net::{
    DecodeError, PLACEHOLDER, Response, Secret, SecretError, SendError, client_builder,
};
use reqwest::ClientBuilder;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::released::api::checks::{PanicSafe, ThreadSafe, fields, implements, variants};

variants!(DecodeError: { Newer(u8), Damaged, .. });
implements!(DecodeError: Clone + Copy + Debug + PartialEq + Eq + Error + ThreadSafe + PanicSafe);

fields!(Response: { status: u16, headers: Vec<(String, String)>, body: Bytes, with_secret: bool });
implements!(Response: Clone + Debug + PartialEq + Eq + ThreadSafe + PanicSafe);
const _: fn(&Response) -> Vec<u8> = Response::to_bytes;
const _: fn(&[u8]) -> Result<Response, DecodeError> = Response::from_bytes;

implements!(Secret: Clone + Debug + ThreadSafe + PanicSafe);
const _: fn(Origin, &str, &str, String) -> Result<Secret, SecretError> = Secret::new;

variants!(SecretError: { Insecure(String), Header(String), Format, Empty, Value, .. });
implements!(SecretError: Clone + Debug + PartialEq + Eq + Error + ThreadSafe + PanicSafe);

variants!(SendError: { Forbidden(String), NotSent(String), NoReply(String), BadBody(String), .. });
implements!(
    SendError: Clone + Debug + PartialEq + Eq + Serialize + DeserializeOwned + Error + ThreadSafe
        + PanicSafe
);

const _: &str = PLACEHOLDER;
const _: fn() -> ClientBuilder = client_builder;
