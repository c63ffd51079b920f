//! Clients for the addresses that the operator names. A plugin's requests go through the sandbox.

use paddock_sandbox::net::client_builder;
use reqwest::ClientBuilder;
use url::{Host, Url};

/// A client for `url`. A proxy is never asked for this machine.
pub fn client(url: &Url) -> ClientBuilder {
    if is_loopback(url) { client_builder().no_proxy() } else { client_builder() }
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}
