//! A guest's HTTP requests, on their way from a worker to its call's queue in the host.

use std::convert::Infallible;
use std::io;
use std::time::Duration;

use async_trait::async_trait;
use http::Uri;
use http::request::Parts;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use tokio::sync::Mutex;
use wasmtime_wasi_http::RequestOptions;

use super::channel::{Channel, invalid};
use super::protocol::max_http_request;
use crate::Limits;
use crate::net::{BodyError, Exchange, MAX_NAME_BYTES, RequestError, Requests, Response};
use crate::runtime::bounded;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct HttpRequest {
    method: String,
    scheme: String,
    authority: String,
    path_and_query: String,
    #[serde(deserialize_with = "bounded::list")]
    headers: Vec<(String, ByteBuf)>,
    body: Result<ByteBuf, BodyError>,
    first_byte_timeout: Option<Duration>,
    between_bytes_timeout: Option<Duration>,
}

/// A status, headers and a body.
pub(super) type HttpReply = Result<(u16, Vec<(String, String)>, ByteBuf), RequestError>;

impl HttpRequest {
    pub(super) fn new(
        head: &Parts,
        body: Result<Vec<u8>, BodyError>,
        options: RequestOptions,
    ) -> Self {
        let Parts { method, uri, headers, .. } = head;
        let headers =
            headers.iter().map(|(name, value)| (name.to_string(), ByteBuf::from(value.as_bytes())));
        Self {
            method: method.to_string(),
            scheme: uri.scheme_str().unwrap_or_default().to_owned(),
            authority: uri.authority().map(ToString::to_string).unwrap_or_default(),
            path_and_query: uri.path_and_query().map(ToString::to_string).unwrap_or_default(),
            headers: headers.collect(),
            body: body.map(ByteBuf::from),
            first_byte_timeout: options.first_byte_timeout,
            between_bytes_timeout: options.between_bytes_timeout,
        }
    }

    /// `None` if `wasi:http` would not have let a guest make it.
    pub(super) fn head(&self) -> Option<Parts> {
        if self.method.len().max(self.authority.len()) > MAX_NAME_BYTES {
            return None;
        }
        let uri = Uri::builder().scheme(&*self.scheme).authority(&*self.authority);
        let uri = uri.path_and_query(&self.path_and_query).build().ok()?;
        let request = http::Request::builder().method(&*self.method).uri(uri);
        let request =
            self.headers.iter().fold(request, |all, (name, value)| all.header(name, &value[..]));
        Some(request.body(()).ok()?.into_parts().0)
    }
}

/// The worker's side.
pub(super) struct ToHost(pub Mutex<Channel>);

#[async_trait]
impl Exchange for ToHost {
    async fn exchange(
        &self,
        head: Parts,
        body: Result<Vec<u8>, BodyError>,
        options: RequestOptions,
    ) -> Option<Result<Response, RequestError>> {
        let mut channel = self.0.lock().await;
        channel.send(&HttpRequest::new(&head, body, options)).await.ok()?;
        let reply: HttpReply = channel.receive(usize::MAX).await.ok()?;
        Some(reply.map(|(status, headers, body)| Response {
            status,
            headers,
            body: body.into_vec().into(),
            with_secret: false,
        }))
    }
}

/// The host's side. It holds each request to the call's limits again, as if the worker had not.
pub(super) async fn serve(
    channel: &mut Channel,
    requests: &Requests,
    limits: &Limits,
) -> io::Result<Infallible> {
    loop {
        let request: HttpRequest = channel.receive(max_http_request(limits)).await?;
        let head = request.head().ok_or_else(|| invalid("an HTTP request is malformed"))?;
        let HttpRequest { body, first_byte_timeout, between_bytes_timeout, .. } = request;
        let options =
            RequestOptions { first_byte_timeout, between_bytes_timeout, connect_timeout: None };
        let reply = requests.queue().send_whole(head, body.map(ByteBuf::into_vec), options);
        let reply: HttpReply =
            reply.await.map(|it| (it.status, it.headers, ByteBuf::from(it.body)));
        channel.send(&reply).await?;
    }
}
