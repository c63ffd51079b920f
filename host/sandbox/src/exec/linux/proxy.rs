//! A program's HTTP proxy. It dials nothing itself: each request joins the guest's own queue, and
//! a `CONNECT` only starts TLS with the proxy, so that the requests inside can be judged too.

use std::convert::Infallible;
use std::sync::Arc;

use bytes::Bytes;
use futures::future::OptionFuture;
use http::header::{CONNECTION, CONTENT_LENGTH, TRANSFER_ENCODING};
use http::uri::Authority as HostAndPort;
use http::{Method, Request, Response, StatusCode, Uri};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use wasmtime_wasi_http::{Error as GuestError, RequestOptions, WasiBody};

use super::authority::Authority;
use crate::net::RequestQueue;

/// Further connections wait until one of these has closed.
const MAX_CONNECTIONS: usize = 128;
const MAX_NOTES: usize = 3;

#[derive(Clone)]
pub(super) struct Proxy {
    /// `None` between the calls of a server.
    requests: Arc<Mutex<Option<RequestQueue>>>,
    authority: Arc<Authority>,
    /// The first failures. Many programs do not print the body of an error.
    notes: Arc<Mutex<Vec<String>>>,
}

impl Proxy {
    pub(super) fn new(requests: Option<RequestQueue>) -> Result<Self, rcgen::Error> {
        let requests = Arc::new(requests.into());
        Ok(Self { requests, authority: Authority::new()?.into(), notes: Arc::default() })
    }

    /// The root that the program has to trust, as PEM.
    pub(super) fn certificate(&self) -> String {
        self.authority.pem()
    }

    /// Sends further requests to `requests`, or refuses them. Gives the failures so far.
    pub(super) fn attach(&self, requests: Option<RequestQueue>) -> Vec<String> {
        *self.requests.lock() = requests;
        std::mem::take(&mut self.notes.lock())
    }

    /// Whether a request has failed since the last [`Self::attach`].
    pub(super) fn has_failures(&self) -> bool {
        !self.notes.lock().is_empty()
    }

    /// Dropping it closes every connection.
    pub(super) async fn serve(self, listener: TcpListener) {
        let mut connections = JoinSet::new();
        while let Ok((stream, _)) = listener.accept().await {
            connections.spawn(self.clone().connection(stream));
            while connections.try_join_next().is_some() {}
            if connections.len() >= MAX_CONNECTIONS {
                connections.join_next().await;
            }
        }
    }

    /// A connection that breaks is the program's own affair, so this gives no error.
    async fn connection(self, stream: TcpStream) -> Option<()> {
        let tunnel = Mutex::new(None);
        let plain = service_fn(|mut request: Request<Incoming>| {
            let target = request.uri().authority().filter(|_| request.method() == Method::CONNECT);
            let is_tunnel = target.is_some();
            if let Some(target) = target.cloned() {
                *tunnel.lock() = Some((target, hyper::upgrade::on(&mut request)));
            }
            let proxy = self.clone();
            async move {
                if is_tunnel {
                    Ok(text(StatusCode::OK, ""))
                } else {
                    proxy.forward(request, None).await
                }
            }
        });
        http1::Builder::new()
            .serve_connection(TokioIo::new(stream), plain)
            .with_upgrades()
            .await
            .ok()?;

        let (target, upgraded) = tunnel.into_inner()?;
        let acceptor = self.authority.acceptor(target.host()).ok()?;
        let stream = acceptor.accept(TokioIo::new(upgraded.await.ok()?)).await.ok()?;
        let secure = service_fn(|request| self.clone().forward(request, Some(target.clone())));
        http1::Builder::new().serve_connection(TokioIo::new(stream), secure).await.ok()
    }

    async fn forward(
        self,
        request: Request<Incoming>,
        tunnel: Option<HostAndPort>,
    ) -> Result<Response<WasiBody>, Infallible> {
        let (mut head, body) = request.into_parts();
        let path = head.uri.path_and_query().map_or("/", |it| it.as_str());
        let uri = match tunnel {
            Some(host) => {
                Uri::builder().scheme("https").authority(host).path_and_query(path).build().ok()
            }
            None => head.uri.scheme().map(|_| head.uri.clone()),
        };
        let Some(uri) = uri else {
            return Ok(text(StatusCode::BAD_REQUEST, "this is a proxy; ask it for a whole URL\n"));
        };
        let named = format!("{} {:.200}", head.method, uri.to_string());
        let is_head = head.method == Method::HEAD;
        head.uri = uri;
        let body = body.map_err(|_| GuestError::HttpProtocolError).boxed_unsync();
        let request = Request::from_parts(head, body);
        let sent =
            self.requests.lock().as_ref().map(|it| it.send(request, RequestOptions::default()));
        match OptionFuture::from(sent).await.unwrap_or(Err(GuestError::HttpRequestDenied)) {
            Ok(mut reply) => {
                // The body is whole now, and scrubbing may have changed its length.
                let framing = [CONNECTION, TRANSFER_ENCODING].into_iter();
                for name in framing.chain((!is_head).then_some(CONTENT_LENGTH)) {
                    reply.headers_mut().remove(name);
                }
                Ok(reply)
            }
            Err(error) => {
                let (status, why) = explain(error);
                let (note, mut notes) = (format!("{named} {why}"), self.notes.lock());
                if notes.len() < MAX_NOTES && !notes.contains(&note) {
                    notes.push(note.clone());
                }
                Ok(text(status, &format!("paddock: {note}\n")))
            }
        }
    }
}

fn explain(error: GuestError) -> (StatusCode, String) {
    let why = match error {
        GuestError::InternalError(Some(cause)) => {
            return (StatusCode::BAD_GATEWAY, format!("failed: {cause}"));
        }
        GuestError::HttpRequestDenied => "by the plugin's grants, a rule or a person",
        GuestError::DestinationIpProhibited => "because the host is at a private address",
        GuestError::ConnectionLimitReached => "as one too many; raise `limits.requests`",
        GuestError::HttpRequestBodySize(_) => "for its size; raise `limits.body_mb`",
        _ => "because it is not a request that Paddock can send",
    };
    (StatusCode::FORBIDDEN, format!("was refused {why}"))
}

fn text(status: StatusCode, words: &str) -> Response<WasiBody> {
    let body = Full::new(Bytes::from(words.to_owned())).map_err(GuestError::from).boxed_unsync();
    let mut response = Response::new(body);
    *response.status_mut() = status;
    response
}
