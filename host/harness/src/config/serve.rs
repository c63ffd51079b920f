//! `serve:`

use schemars::JsonSchema;
use serde::Deserialize;
use url::{Host, Url};

use super::check::{Section, is_variable};

/// How `paddock serve` listens, what it refuses, and whom it tells.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ServeConfig {
    /// The address and port, unless `--listen` gives them.
    pub listen: String,
    /// The names by which clients reach it, besides `localhost` and its own addresses.
    #[serde(deserialize_with = "super::or_default")]
    pub hosts: Vec<String>,
    /// Runs that this process drives at once. Those that wait for a person do not count.
    pub max_runs: usize,
    /// Runs that may wait for a worker.
    pub max_queued: usize,
    /// The size of a request's body.
    pub max_body_kb: usize,
    /// Requests with one token.
    pub requests_per_minute: u32,
    /// How many requests without a valid token one address may make in a minute.
    pub unauthorized_per_minute: u32,
    /// Open streams and held requests of one token.
    pub max_streams: usize,
    /// Open connections.
    pub max_connections: usize,
    /// How long a client may take to send a request's head or its body, or to read on.
    pub client_timeout_seconds: u64,
    /// How long runs may go on after SIGTERM, before they are left for the next start.
    pub drain_seconds: u64,
    /// Who hears of asks that wait.
    pub webhook: Option<WebhookConfig>,
}

impl Default for ServeConfig {
    fn default() -> Self {
        Self {
            listen: "127.0.0.1:8420".to_owned(),
            hosts: Vec::new(),
            max_runs: 1000,
            max_queued: 10_000,
            max_body_kb: 256,
            requests_per_minute: 6000,
            unauthorized_per_minute: 120,
            max_streams: 1000,
            max_connections: 4096,
            client_timeout_seconds: 30,
            drain_seconds: 20,
            webhook: None,
        }
    }
}

/// `serve.webhook:`
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WebhookConfig {
    /// Where announcements are posted.
    #[schemars(with = "String")]
    pub url: Url,
    /// The variable that holds the signing secret: `whsec_`, and then base64.
    pub secret_env: String,
}

impl ServeConfig {
    /// Whether `host` is among [`Self::hosts`].
    pub fn names(&self, host: &Host) -> bool {
        self.hosts.iter().any(|name| Host::parse(name).as_ref() == Ok(host))
    }

    pub(super) fn check(&self, mut section: Section<'_>) {
        const MANY: usize = 1_000_000;
        section.range("max_runs", Some(self.max_runs), 0..=MANY);
        section.range("max_queued", Some(self.max_queued), 1..=MANY);
        section.range("max_body_kb", Some(self.max_body_kb), 1..=16_384);
        section.range("requests_per_minute", Some(self.requests_per_minute), 1..=100_000_000);
        section.range(
            "unauthorized_per_minute",
            Some(self.unauthorized_per_minute),
            1..=100_000_000,
        );
        section.range("max_streams", Some(self.max_streams), 1..=MANY);
        section.range("max_connections", Some(self.max_connections), 1..=MANY);
        section.range("client_timeout_seconds", Some(self.client_timeout_seconds), 1..=3600);
        section.range("drain_seconds", Some(self.drain_seconds), 0..=86_400);
        for name in self.hosts.iter().filter(|it| it.contains('*') || Host::parse(it).is_err()) {
            let cure = "write it without scheme, port or `*`, such as paddock.example.com";
            section.report("hosts", format!("`{name}` is no host name; {cure}"));
        }
        let Some(webhook) = &self.webhook else { return };
        let mut section = section.enter("webhook");
        if !matches!(webhook.url.scheme(), "http" | "https") {
            section.report("url", "`url` must start with https:// or http://");
        }
        if !is_variable(&webhook.secret_env) || webhook.secret_env.starts_with("whsec_") {
            // The text is not repeated, since it may be the secret itself.
            let cure =
                "`secret_env` must be the name of a variable, such as PADDOCK_WEBHOOK_SECRET";
            section.report("secret_env", cure);
        }
    }
}
