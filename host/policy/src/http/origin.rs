//! Scheme, host and port.

use std::str::FromStr;

use url::{Host, Url};

use crate::SyntaxError;
use crate::syntax::written_as_text;

/// One scheme, host and port, such as `https://shop.example`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    text: String,
    url: Url,
}

written_as_text!(Origin);

impl FromStr for Origin {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        Self::parse(text).map_err(|problem| SyntaxError::new(text, "an origin", &problem))
    }
}

impl Origin {
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let scheme = text.split_once("://").map(|(scheme, _)| scheme.to_ascii_lowercase());
        if !matches!(scheme.as_deref(), Some("http" | "https")) {
            return Err("the URL must start with `https://` or `http://`".to_owned());
        }
        let url = Url::parse(text).map_err(|error| error.to_string())?;
        let problem = if text.contains('@') {
            "it holds a user name or password; put those under `secrets`"
        } else if !is_web(&url) {
            "the host must be a plain name or address"
        } else if url.path() != "/" || url.query().is_some() || url.fragment().is_some() {
            "it must end after the host and port, as in `https://shop.example`"
        } else {
            return Ok(Self { text: origin_of(&url), url });
        };
        Err(problem.to_owned())
    }

    /// Whether `url` has this scheme, host and port.
    pub fn covers(&self, url: &Url) -> bool {
        self.has_scheme_and_port_of(url) && self.host() == host_of(url)
    }

    /// Whether what is sent here is safe from the network: HTTPS, or this machine.
    pub fn is_secure(&self) -> bool {
        self.url.scheme() == "https"
            || match self.url.host() {
                Some(Host::Ipv4(address)) => address.is_loopback(),
                Some(Host::Ipv6(address)) => address.is_loopback(),
                _ => self.host() == "localhost",
            }
    }

    pub(super) fn has_scheme_and_port_of(&self, url: &Url) -> bool {
        self.url.scheme() == url.scheme() && self.url.port() == url.port()
    }

    pub(super) fn host(&self) -> &str {
        host_of(&self.url)
    }

    /// Whether the host is a name that someone's DNS resolves.
    pub(super) fn is_looked_up(&self) -> bool {
        self.url.domain().is_some() && !is_local(&self.url)
    }
}

/// The host without the trailing dot, which names the same machine.
pub(crate) fn host_of(url: &Url) -> &str {
    url.host_str().unwrap_or_default().trim_end_matches('.')
}

pub(crate) fn origin_of(url: &Url) -> String {
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    format!("{}://{}{port}", url.scheme(), host_of(url))
}

/// Whether a grant could name the origin of `url`. The URL standard allows `*` in a host.
pub(crate) fn is_web(url: &Url) -> bool {
    let is_label = |label: &str| {
        !label.is_empty() && label.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_".contains(&b))
    };
    let is_name = |name: &str| name.strip_suffix('.').unwrap_or(name).split('.').all(is_label);
    matches!(url.scheme(), "http" | "https") && url.domain().is_none_or(is_name)
}

/// Whether the URL alone shows that its host is not public. This spares the person a pointless
/// prompt; the full filter, on resolved addresses, is the sandbox's.
pub(super) fn is_local(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(a)) => {
            a.is_loopback() || a.is_private() || a.is_link_local() || a.is_unspecified()
        }
        Some(Host::Ipv6(a)) => {
            a.is_loopback()
                || a.is_unique_local()
                || a.is_unicast_link_local()
                || a.is_unspecified()
                || a.to_ipv4_mapped().is_some()
        }
        _ => host_of(url).rsplit('.').next() == Some("localhost"),
    }
}
