//! `serve.webhook`

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use sha2::Sha256;

use super::{Server, eventually, play, refund, shop};
use crate::site::{Site, Visit};
use crate::support::Workspace;

const KEY: &[u8] = b"thirty-two bytes of a secret key";

fn settings(site: &Site) -> String {
    format!("serve: {{ webhook: {{ url: '{}', secret_env: HOOK }} }}", site.url("/hook"))
}

fn with_secret(workspace: Workspace) -> Workspace {
    workspace.env("HOOK", format!("whsec_{}", BASE64_STANDARD.encode(KEY)))
}

/// The body, if the signature holds.
fn verified(visit: &Visit) -> Value {
    let [id, time, signature] = ["id", "timestamp", "signature"]
        .map(|name| visit.header(&format!("webhook-{name}")).unwrap());
    let mac = Hmac::<Sha256>::new_from_slice(KEY).unwrap();
    let signature = BASE64_STANDARD.decode(signature.strip_prefix("v1,").unwrap()).unwrap();
    mac.chain_update(format!("{id}.{time}.{}", visit.body)).verify_slice(&signature).unwrap();
    serde_json::from_str(&visit.body).unwrap()
}

#[test]
fn a_waiting_ask_is_announced_until_the_receiver_takes_it() {
    let site = Site::with(|_, earlier| Some((if earlier == 0 { 500 } else { 200 }, String::new())));
    let (workspace, _model) = shop(&settings(&site));
    workspace.run(["serve", "--listen", "127.0.0.1:0"]).exits(2).stderr_has("export HOOK=");
    let workspace = with_secret(workspace);
    let server = Server::start(&workspace);
    let (_, ask) = server.runner.start_asking(&play(json!([refund()])));

    let visits: [Visit; 2] = eventually("a second try", || site.visits().try_into().ok());
    for visit in visits {
        let body = verified(&visit);
        assert_eq!([&body["type"], &body["data"]["id"]], ["approval.waiting", &ask]);
        assert_eq!(visit.header("webhook-id"), Some(&*ask));
        assert!(!visit.body.contains("A1001"));
    }
}

#[test]
fn a_run_that_is_suspended_for_its_size_is_announced_and_can_be_let_go_on() {
    let site = Site::start();
    let (workspace, _model) = shop(&settings(&site));
    workspace
        .write("paddock.yaml", workspace.read("paddock.yaml").replace("factor: 0", "factor: 2"));
    let workspace = with_secret(workspace);
    let server = Server::start(&workspace);
    for _ in 0..3 {
        server.runner.run(json!({ "task": "Usual." }));
    }
    let large = json!({ "tool": "calculate", "args": { "expression": "1" }, "tokens": 5000 });
    let (id, ask) = server.runner.start_asking(&play(json!([large])));
    assert_eq!(verified(&eventually("it", || site.visits().pop()))["type"], "run.suspended");
    server.approver.approve(&ask).is(200);
    server.runner.until(&id, "finished");
}
