//! The data of a store that belongs to no call.

use std::sync::Arc;

use async_trait::async_trait;
use http::request::Parts;
use wasmtime_wasi_http::RequestOptions;

use super::Host;
use crate::Limits;
use crate::net::{BodyError, Exchange, RequestError, Requests, Response};
use crate::runtime::Failure;
use crate::runtime::job::{Input, Setup};
use crate::runtime::message::{Broker, Reply, Request};

/// Halts a guest at its first request.
struct NoCall;

impl Host {
    /// It reaches nothing, and has only a limit on memory.
    pub(in crate::runtime) fn blank(memory_mb: u32) -> Self {
        let limits = Limits { memory_mb, ..Limits::default() };
        let (env, input) = (Vec::new(), Input::default());
        let setup = Setup { limits, seed: [0; 32], env, input, has_files: false };
        Self::new(setup, Arc::new(NoCall), Requests::new(Arc::new(NoCall), &limits))
    }
}

#[async_trait]
impl Broker for NoCall {
    async fn ask(&self, _: Request) -> Result<Reply, Failure> {
        Err(Failure::Halted)
    }
}

#[async_trait]
impl Exchange for NoCall {
    async fn exchange(
        &self,
        _: Parts,
        _: Result<Vec<u8>, BodyError>,
        _: RequestOptions,
    ) -> Option<Result<Response, RequestError>> {
        None
    }
}
