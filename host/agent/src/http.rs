//! What the clients for model servers and for the model hub have in common.

use std::error::Error;

use reqwest::{Client, ClientBuilder};

/// A client that can speak TLS.
pub(crate) fn client() -> ClientBuilder {
    // It fails only when a provider is installed already.
    #[allow(deprecated, reason = "it lacks post-quantum key exchange, but is the one that we link")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    Client::builder().user_agent(concat!("paddock/", env!("CARGO_PKG_VERSION")))
}

/// The innermost cause, which says the most and holds no URL.
pub(crate) fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}
