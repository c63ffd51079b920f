//! Where a remote server, and those that it names for signing in, may be.

use std::sync::Arc;
use std::time::Duration;

use paddock_policy::{Origin, Request};
use rmcp::transport::auth::{
    OAuthHttpClient, OAuthHttpClientError, OAuthHttpClientFuture, OAuthHttpRequest,
};
use url::Url;

use crate::net::{Egress, causes};

const TIMEOUT: Duration = Duration::from_secs(30);

/// Sends requests to public addresses, and to the private ones that the operator has named.
#[derive(Clone)]
pub struct Reach {
    pub(super) egress: Egress,
    pub(super) is_named: Arc<dyn Fn(&Url) -> bool + Send + Sync>,
}

impl Reach {
    /// A URL may lead to a private or loopback address only if it `is_named`.
    pub fn new(is_named: impl Fn(&Url) -> bool + Send + Sync + 'static) -> Self {
        Self { egress: Egress::new(), is_named: Arc::new(is_named) }
    }

    pub(super) async fn send(
        &self,
        request: http::Request<Vec<u8>>,
    ) -> Result<http::Response<Vec<u8>>, OAuthHttpClientError> {
        let (head, body) = request.into_parts();
        let url = Url::parse(&head.uri.to_string())?;
        secure_origin(&url)?;
        let headers = head
            .headers
            .iter()
            .map(|(name, value)| Ok((name.to_string(), value.to_str()?.to_owned())));
        let headers = headers.collect::<Result<_, OAuthHttpClientError>>()?;
        let (is_named, method) = ((self.is_named)(&url), head.method.to_string());
        let request = Request { method, url, headers, body };
        let reply = tokio::time::timeout(TIMEOUT, self.egress.fetch(&request, is_named)).await??;
        let head = http::Response::builder().status(reply.status);
        let head = reply
            .headers
            .iter()
            .fold(head, |head, (name, value)| head.header(name, value.as_bytes()));
        Ok(head.body(reply.body.into())?)
    }
}

/// It follows no redirect itself. Each that the SDK follows comes here again.
impl OAuthHttpClient for Reach {
    fn execute(&self, request: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        Box::pin(self.send(request.request))
    }
}

/// The origin of `url`, if a token may go there.
pub(super) fn secure_origin(url: &Url) -> Result<Origin, String> {
    let origin = url.origin().ascii_serialization().parse().ok().filter(Origin::is_secure);
    origin.ok_or_else(|| {
        format!("{:.200} is neither an https:// address nor on this machine", url.as_str())
    })
}

/// An error with all its causes.
pub(super) fn with_causes(error: &(dyn std::error::Error + 'static)) -> String {
    let causes: Vec<_> = causes(error).map(ToString::to_string).collect();
    crate::runtime::shorten(&causes.join(": "), 1000)
}
