//! Announces asks that wait, signed as the Standard Webhooks specification has it.
//!
//! The store's outbox holds each until it is delivered, so delivery is at least once.

use std::env;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use futures::future::join_all;
use hmac::{Hmac, KeyInit, Mac};
use jiff::Timestamp;
use paddock_agent::StoreError;
use paddock_harness::config::WebhookConfig;
use paddock_harness::error::usage;
use paddock_store::Announcement;
use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, redirect};
use serde_json::{Value, json};
use sha2::Sha256;
use url::Url;

use super::app::App;
use super::approvals::{self, ApprovalDetail};

const TIMEOUT: Duration = Duration::from_secs(10);
/// How long an announcement is one worker's. It outlasts a try.
const HOLD: Duration = Duration::from_secs(15);
const MAX_PAUSE: Duration = Duration::from_secs(600);
const AT_ONCE: usize = 8;
const MIN_KEY_BYTES: usize = 24;

/// A receiver, and the key that it checks signatures with.
pub(super) struct Webhook {
    url: Url,
    key: Hmac<Sha256>,
    client: Client,
}

impl Webhook {
    pub(super) fn new(WebhookConfig { url, secret_env }: &WebhookConfig) -> Result<Self> {
        let key =
            env::var(secret_env).ok().and_then(|secret| key_of(&secret)).ok_or_else(|| {
                usage(format!(
                    "the webhook needs a secret of at least {MIN_KEY_BYTES} bytes in {secret_env}; \
                 make one with: export {secret_env}=whsec_$(openssl rand -base64 32)"
                ))
            })?;
        let client =
            paddock_harness::http::client(url).timeout(TIMEOUT).redirect(redirect::Policy::none());
        let client = client.build().context("cannot set up the webhook's client")?;
        Ok(Self { url: url.clone(), key, client })
    }

    async fn post(&self, id: &str, payload: &Value) -> Result<()> {
        let (body, now) = (payload.to_string(), Timestamp::now().as_second());
        let request = self
            .client
            .post(self.url.clone())
            .header(CONTENT_TYPE, "application/json")
            .header("webhook-id", id)
            .header("webhook-timestamp", now)
            .header("webhook-signature", signature(&self.key, id, now, &body));
        // A webhook's URL often holds a secret of its own.
        let reply = request.body(body).send().await.map_err(reqwest::Error::without_url)?;
        ensure!(reply.status().is_success(), "it answered {}", reply.status());
        Ok(())
    }

    async fn announce(&self, app: &App, due: Announcement) -> Result<(), StoreError> {
        let id = &due.id;
        // An ask that cannot be read now comes round again when its hold ends.
        let ask = app.harness().runs().unless_damaged(approvals::detail(app, id).await).await;
        let Ok(Some(ask)) = ask.inspect_err(|error| app.log.warn_once(error)) else {
            return Ok(());
        };
        let Err(cause) = self.post(id, &payload(&ask)).await else {
            return app.store().announced(id).await;
        };
        app.log.warn_once(format!("`serve.webhook` failed, and will be tried again: {cause:#}"));
        let pause = Duration::from_secs(2u64.saturating_pow(due.attempts.saturating_sub(1)));
        app.store().announce_later(id, pause.min(MAX_PAUSE)).await
    }

    /// Makes one try at each announcement that is due.
    async fn announce_due(&self, app: &App) -> Result<(), StoreError> {
        loop {
            let mut tries = Vec::new();
            while tries.len() < AT_ONCE
                && let Some(due) = app.store().claim_announcement(HOLD).await?
            {
                tries.push(self.announce(app, due));
            }
            let is_last = tries.len() < AT_ONCE;
            join_all(tries).await.into_iter().collect::<Result<(), _>>()?;
            if is_last {
                return Ok(());
            }
        }
    }
}

/// Delivers for ever, to the webhook that the config has at the time.
pub(super) async fn deliver(app: &App) {
    let (mut changes, mut settings, mut webhook) = (app.store().changes(), None, None);
    loop {
        let wanted = app.setting(|serve| serve.webhook.clone());
        if wanted != settings {
            let made = wanted.as_ref().map(Webhook::new).transpose();
            webhook =
                made.map_err(|error| app.log.warn_once(format!("{error:#}"))).unwrap_or_default();
            settings = wanted;
        }
        if let Some(webhook) = &webhook {
            webhook.announce_due(app).await.unwrap_or_else(|error| app.log.warn_once(error));
        }
        if changes.changed().await.is_err() {
            return;
        }
    }
}

/// Holds no arguments, request or diff: those may be private, and are for the holder of a token.
fn payload(ask: &ApprovalDetail) -> Value {
    let view = &ask.view;
    json!({
        "type": if view.action == "continue" { "run.suspended" } else { "approval.waiting" },
        "timestamp": ask.asked,
        "data": {
            "id": view.id,
            "run_id": view.run_id,
            "root_run_id": ask.root_run_id,
            "started_by": ask.started_by,
            "action": view.action,
            "tool": view.tool,
            "plugin": view.plugin,
            "reason": view.reason,
            "expires": view.expires,
        },
    })
}

fn key_of(secret: &str) -> Option<Hmac<Sha256>> {
    let secret = secret.trim();
    let key = BASE64_STANDARD.decode(secret.strip_prefix("whsec_").unwrap_or(secret)).ok()?;
    Hmac::new_from_slice(&key).ok().filter(|_| key.len() >= MIN_KEY_BYTES)
}

fn signature(key: &Hmac<Sha256>, id: &str, time: i64, body: &str) -> String {
    let mac = key.clone().chain_update(format!("{id}.{time}.{body}")).finalize();
    format!("v1,{}", BASE64_STANDARD.encode(mac.into_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The example that the specification's reference libraries test with.
    #[test]
    fn a_signature_is_that_of_the_reference_libraries() {
        let key = key_of("whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw").unwrap();
        assert_eq!(
            signature(&key, "msg_p5jXN8AQM9LWM0D4loKWxJek", 1614265330, r#"{"test": 2432232314}"#),
            "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="
        );
    }
}
