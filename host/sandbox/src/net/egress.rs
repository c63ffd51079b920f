//! Sends a judged request once and reads its reply.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use http::header::{ACCEPT_ENCODING, CONNECTION, CONTENT_LENGTH, HeaderName, HeaderValue};
use paddock_policy::Request;
use reqwest::dns::Resolve;
use reqwest::{Client, ClientBuilder, redirect};
use tokio::sync::OnceCell;
use tokio::time::timeout;
use url::Url;

use super::address::{NotPublic, PublicOnly, System, is_private_literal};
use super::decompress::{decompress, is_supported};
use super::scrub::Scrubber;
use super::secret::{Secret, bound_for};
use super::{MAX_HEADER_BYTES, Response, SendError, mebibytes};

/// For the lookup, the connection and the TLS handshake together.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// How long a server may stay silent.
pub(super) const IDLE_TIMEOUT: Duration = Duration::from_secs(120);

/// Starts an HTTP client, with the cryptography that Paddock is built with.
pub fn client_builder() -> ClientBuilder {
    // This fails when a provider is installed already, which serves as well.
    #[allow(deprecated, reason = "it lacks post-quantum key exchange, but is the one that we link")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    Client::builder().user_agent(concat!("paddock/", env!("CARGO_PKG_VERSION")))
}

/// The HTTP clients that all calls share, each built when it is first needed.
///
/// Every request gets a connection of its own. On one that was kept, a side effect could meet the
/// server's hang-up and have an unknown outcome, and one plugin could leave bytes for the next.
#[derive(Clone)]
pub(crate) struct Egress(Arc<Clients>);

struct Clients {
    resolver: Arc<dyn Resolve>,
    builder: Box<dyn Fn() -> ClientBuilder + Send + Sync>,
    /// By whether they speak TLS, then by whether they may dial private addresses.
    built: [[OnceCell<Client>; 2]; 2],
}

/// A request that may leave, and the terms on which it does.
pub(super) struct Outgoing<'a> {
    pub(super) request: &'a Request,
    pub(super) private_address: bool,
    pub(super) idempotency_key: Option<&'a str>,
    /// All of the plugin's, whatever their origin.
    pub(super) secrets: &'a [Secret],
    pub(super) body_mb: u32,
    pub(super) first_byte: Duration,
    pub(super) between_bytes: Duration,
}

impl Egress {
    pub(crate) fn new() -> Self {
        Self::with(Arc::new(System), client_builder)
    }

    fn with(
        resolver: Arc<dyn Resolve>,
        builder: impl Fn() -> ClientBuilder + Send + Sync + 'static,
    ) -> Self {
        Self(Arc::new(Clients { resolver, builder: Box::new(builder), built: Default::default() }))
    }

    /// Makes one attempt. Neither the reply nor the error holds a secret.
    pub(super) async fn send(&self, outgoing: &Outgoing<'_>) -> Result<Response, SendError> {
        let Outgoing { request: Request { url, .. }, private_address, secrets, .. } = *outgoing;
        check_literal(url, private_address)?;
        let not_sent = |cause: &(dyn Error + 'static)| {
            SendError::NotSent(format!("could not prepare the request: {}", root_cause(cause)))
        };
        let scrubber = Scrubber::new(secrets.iter().map(|secret| secret.value.as_str()))
            .map_err(|error| not_sent(&error))?;
        let secrets = bound_for(secrets, url);
        let wire = outgoing.to_wire(&secrets).map_err(|error| not_sent(&error))?;
        let client = self.client(url.scheme() == "https", private_address).await?;

        let reply = timeout(outgoing.first_byte, client.execute(wire))
            .await
            .map_err(|_| SendError::NoReply(silent(outgoing.first_byte)))?
            .map_err(|error| classify(&error, url, &scrubber))?;
        let status = reply.status().as_u16();
        outgoing.read(reply, !secrets.is_empty(), &scrubber).await.map_err(|problem| {
            SendError::BadBody(format!("the server answered {status}, but {problem}"))
        })
    }

    /// Sends a small request of the host's own to an address that a stranger has named.
    pub(crate) async fn fetch(
        &self,
        request: &Request,
        private_address: bool,
    ) -> Result<Response, SendError> {
        let outgoing = Outgoing {
            request,
            private_address,
            idempotency_key: None,
            secrets: &[],
            body_mb: 1,
            first_byte: IDLE_TIMEOUT,
            between_bytes: IDLE_TIMEOUT,
        };
        self.send(&outgoing).await
    }

    /// A client for the origin of `url`, whose replies can be read as they come. A redirect is an
    /// error, whose cause is [`Redirected`].
    pub(crate) async fn streaming(
        &self,
        url: &Url,
        private_address: bool,
    ) -> Result<Client, SendError> {
        check_literal(url, private_address)?;
        let redirects = redirect::Policy::custom(|attempt| {
            let to = attempt.url().clone();
            attempt.error(Redirected(to))
        });
        self.build(url.scheme() == "https", private_address, redirects).await
    }

    async fn client(&self, tls: bool, private_address: bool) -> Result<&Client, SendError> {
        let cell = &self.0.built[usize::from(tls)][usize::from(private_address)];
        cell.get_or_try_init(|| self.build(tls, private_address, redirect::Policy::none())).await
    }

    async fn build(
        &self,
        tls: bool,
        private_address: bool,
        redirects: redirect::Policy,
    ) -> Result<Client, SendError> {
        let resolver = Arc::clone(&self.0.resolver);
        let resolver = if private_address { resolver } else { Arc::new(PublicOnly(resolver)) };
        let builder = (self.0.builder)()
            .dns_resolver(resolver)
            .connect_timeout(CONNECT_TIMEOUT)
            .pool_max_idle_per_host(0)
            .redirect(redirects)
            .retry(reqwest::retry::never())
            .http1_only()
            .no_proxy()
            // Another crate in the program may have turned these features on.
            .no_gzip()
            .no_brotli()
            .no_deflate()
            .no_zstd();
        // Plain HTTP must work on a machine with no certificates to load.
        let builder = if tls { builder } else { builder.tls_certs_only([]) };
        let built =
            tokio::task::spawn_blocking(|| builder.build().map_err(|it| root_cause(&it))).await;
        built.unwrap_or_else(|error| Err(error.to_string())).map_err(|cause| {
            SendError::NotSent(format!(
                "could not set up HTTPS: {cause}; install CA certificates or set SSL_CERT_FILE"
            ))
        })
    }
}

impl Outgoing<'_> {
    fn to_wire(&self, secrets: &[&Secret]) -> Result<reqwest::Request, http::Error> {
        let Request { method, url, headers: own, body } = self.request;
        let mut wire = reqwest::Request::new(method.parse()?, url.clone());
        let headers = wire.headers_mut();
        for (name, value) in own {
            headers.try_append(HeaderName::try_from(name)?, value.as_bytes().try_into()?)?;
        }
        if let Some(key) = self.idempotency_key {
            headers.insert("idempotency-key", key.try_into()?);
        }
        for secret in secrets {
            headers.insert(&secret.header, secret.field.clone());
            headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        }
        // A server that ignores the body must not read it as a second request.
        headers.insert(CONNECTION, HeaderValue::from_static("close"));
        if !body.is_empty() || matches!(method.as_str(), "POST" | "PUT" | "PATCH") {
            headers.insert(CONTENT_LENGTH, body.len().into());
            *wire.body_mut() = Some(body.clone().into());
        }
        Ok(wire)
    }

    /// The error completes "the server answered, but …".
    async fn read(
        &self,
        mut reply: reqwest::Response,
        with_secret: bool,
        scrubber: &Scrubber,
    ) -> Result<Response, String> {
        let fields = reply.headers().iter();
        if fields.map(|(name, value)| name.as_str().len() + value.len()).sum::<usize>()
            > MAX_HEADER_BYTES
        {
            return Err("its headers are larger than 32 KiB".into());
        }
        let body = self.read_body(&mut reply, scrubber).await?;
        let fields = reply.headers().iter();
        // Headers are scrubbed first, since an error may quote the name of an encoding.
        let headers = fields.map(|(name, value)| (scrubber.text(name), scrubber.text(value)));
        let (status, headers) = (reply.status().as_u16(), headers.collect());
        let reply = Response { status, headers, body: body.into(), with_secret };
        // With no secret to find in it, a body that cannot be decompressed is the plugin's affair.
        if scrubber.is_empty() && !is_supported(&reply) {
            return Ok(reply);
        }
        let reply = decompress(reply, self.body_mb).await.map_err(|error| error.to_string())?;
        Ok(Response { body: scrubber.bytes(reply.body.into()).into(), ..reply })
    }

    async fn read_body(
        &self,
        reply: &mut reqwest::Response,
        scrubber: &Scrubber,
    ) -> Result<Vec<u8>, String> {
        let mut body = Vec::new();
        loop {
            // What is still to come is known unless the body is chunked.
            let coming = reply.content_length().unwrap_or(0);
            if coming.saturating_add(body.len() as u64) > mebibytes(self.body_mb) as u64 {
                return Err(format!(
                    "its body is larger than {} MiB; raise the plugin's `limits.body_mb`",
                    self.body_mb
                ));
            }
            let chunk = timeout(self.between_bytes, reply.chunk())
                .await
                .map_err(|_| silent(self.between_bytes))?
                .map_err(|error| {
                    format!("its body broke off: {}", scrubber.text(root_cause(&error)))
                })?;
            match chunk {
                Some(chunk) => body.extend_from_slice(&chunk),
                None => return Ok(body),
            }
        }
    }
}

/// Only a failure before the connection stood proves that nothing left.
pub(crate) fn classify(error: &reqwest::Error, url: &Url, scrubber: &Scrubber) -> SendError {
    let (host, cause) = (url.authority(), scrubber.text(root_cause(error)));
    if causes(error).any(<dyn Error>::is::<NotPublic>) {
        forbidden(url)
    } else if error.is_connect() || error.is_builder() {
        SendError::NotSent(format!("could not connect to {host}: {cause}"))
    } else {
        SendError::NoReply(format!("{host} did not reply: {cause}"))
    }
}

/// A reply that points to this URL. The message leaves out its path, which may be a secret.
#[derive(Debug, thiserror::Error)]
#[error("it redirects to a URL at {:.200}, which is not followed", .0.origin().ascii_serialization())]
pub(crate) struct Redirected(Url);

impl Redirected {
    /// Where the reply that caused `error` points.
    pub(crate) fn target(error: &reqwest::Error) -> Option<&Url> {
        causes(error).find_map(<dyn Error>::downcast_ref).map(|Self(url)| url)
    }
}

/// Refuses a URL that spells out a private address, unless it may. No resolver sees those.
pub(crate) fn check_literal(url: &Url, private_address: bool) -> Result<(), SendError> {
    if !private_address && is_private_literal(url) { Err(forbidden(url)) } else { Ok(()) }
}

fn forbidden(url: &Url) -> SendError {
    SendError::Forbidden(format!(
        "{} is at a private address; to allow it, name that host and port in an `http` grant",
        url.authority()
    ))
}

fn silent(wait: Duration) -> String {
    format!("nothing arrived for {wait:?}")
}

/// `error`, and then each of its sources.
pub(crate) fn causes<'a>(
    error: &'a (dyn Error + 'static),
) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&error| error.source())
}

fn root_cause(error: &(dyn Error + 'static)) -> String {
    causes(error).last().unwrap_or(error).to_string()
}

#[cfg(test)]
mod tests;
