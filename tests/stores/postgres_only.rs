//! Leases, restarts, TLS and the URL.

use std::thread;

use rustix::process::Signal;
use serde_json::json;

use super::Stage;
use super::cluster::{Cluster, PASSWORD};
use crate::service::{Server, held, play};
use crate::support::Workspace;

fn on(url: &str) -> Workspace {
    Workspace::new().config(&format!("store: '{url}'"))
}

#[test]
fn a_bad_url_is_refused_without_being_quoted() {
    for (url, cure) in [
        ("mysql://me:hunter2@127.0.0.1/db", "postgres://USER@HOST"),
        ("postgres://me:hunter2#@127.0.0.1/db", "%XX"),
        ("postgres://me:hunter2@127.0.0.1/db?sslmode=prefer", "never falls back"),
        ("postgres://me:hunter2@127.0.0.1/db?lease_seconds=1", "from 2 to 3600"),
        ("postgres://me:hunter2@127.0.0.1/db?pgbouncer=true", "pooler in transaction mode"),
        ("postgres://me:hunter2@127.0.0.1/db?channel_binding=yes", "require, prefer or disable"),
        (
            "postgres://me:hunter2@127.0.0.1/db?channel_binding=require&sslmode=disable",
            "take one out",
        ),
        ("postgres://me:hunter2@127.0.0.1/db?pool=1", "takes only"),
    ] {
        on(url).run(["runs", "list"]).exits(2).stderr_has(cure).never_says("hunter2");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_wrong_password_or_database_and_a_server_that_is_down_name_their_cures() {
    let cluster = Cluster::start();
    let (url, list) = (cluster.url(), ["runs", "list"]);
    let bare = on(&url.replace(&format!(":{PASSWORD}"), ""));
    bare.run(list).exits(1).stderr_has("PGPASSWORD");
    let wrong = bare.env("PGPASSWORD", "hunter2");
    wrong.run(list).exits(1).stderr_has("PGPASSWORD").never_says("hunter2");
    wrong.env("PGPASSWORD", PASSWORD).run(list).succeeds();
    on(&format!("{url}x")).run(list).exits(1).stderr_has("create that database");
    cluster.crash();
    on(&url).run(list).exits(1).stderr_has("the server is up").never_says(PASSWORD);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn urls_work_as_hosted_services_print_them() {
    let cluster = Cluster::start();
    let list = |query: &str| {
        let workspace =
            on(&format!("{}?{query}", cluster.url().replace("postgres:", "postgresql:")));
        let workspace = workspace.file("ca.pem", &cluster.certificate);
        let system = workspace.path("ca.pem");
        workspace.env("SSL_CERT_FILE", system).run(["runs", "list"])
    };
    for query in [
        "sslmode=require&channel_binding=require",
        "sslmode=require&connect_timeout=15&application_name=shop",
        "sslmode=verify-full&sslrootcert=system&target_session_attrs=read-write",
    ] {
        list(query).succeeds();
    }
    list("options=-c%20nonsense%3D1").exits(1).stderr_has("nonsense");

    // A server that asks for no password has nothing to bind to the channel.
    cluster.trust_everyone();
    list("sslmode=require").succeeds();
    list("sslmode=require&channel_binding=require").exits(1).stderr_has("channel binding");
}

#[test]
#[ignore = "needs PostgreSQL and PgBouncer"]
fn a_pooler_works_in_session_mode_and_is_named_as_the_cause_in_transaction_mode() {
    let cluster = Cluster::start();
    for settings in ["pool_mode = transaction", "pool_mode = transaction\nserver_round_robin = 1"] {
        let pooler = cluster.pooler(settings);
        on(&pooler.url)
            .run(["runs", "list"])
            .exits(1)
            .stderr_has("pooler in transaction mode")
            .never_says(PASSWORD);
    }
    let pooler = cluster.pooler("pool_mode = session");
    let workspace =
        Workspace::new().config(&format!("store: '{}'\nplugins: {{ calc: }}", pooler.url));
    workspace.call_tool("calculate", json!({ "expression": "6*7" })).succeeds();
    assert_eq!(workspace.observations(), ["42"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn tls_needs_the_right_authority_and_name() {
    let cluster = Cluster::start();
    let other = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap().cert.pem();
    let url = format!("{}?sslrootcert=ca.pem", cluster.url());
    let list = |url: &str, pem: &str| on(url).file("ca.pem", pem).run(["runs", "list"]);
    list(&url, &cluster.certificate).succeeds();
    list(&url, &other).exits(1).stderr_has("certificate");
    list(&url.replace("127.0.0.1", "localhost"), &cluster.certificate)
        .exits(1)
        .stderr_has("certificate");
    list(&format!("{}?sslmode=require", cluster.url()), "").exits(1).stderr_has("certificate");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn processes_that_start_together_migrate_once_and_a_newer_format_is_left_untouched() {
    let cluster = Cluster::start();
    let workspace = on(&cluster.url());
    thread::scope(|scope| {
        drop([(); 4].map(|()| scope.spawn(|| workspace.run(["runs", "list"]).succeeds())))
    });
    cluster.sql("UPDATE paddock_format SET format = 99").succeeds();
    workspace.run(["runs", "list"]).exits(1).stderr_has("newer version");
    assert_eq!(cluster.sql("SELECT format FROM paddock_format").stdout, "99\n");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_worker_that_lost_its_lease_can_neither_append_nor_send() {
    let stage = Stage::new(Some(Cluster::start()));
    let frozen = Server::start(&stage.workspace);
    let id = frozen.runner.start(&play(json!([held(stage.post("/once"))])));
    stage.model.server.request(0);
    frozen.signal(Signal::STOP);
    stage.model.latch.open();
    let successor = frozen.another(&stage.workspace, &[]);
    successor.runner.until(&id, "finished");
    let events = || stage.workspace.run(["runs", "show", &id, "--events"]).json();
    let before = events();

    frozen.signal(Signal::CONT);
    frozen.until_it_says("left for the next worker");
    assert_eq!(stage.site.lines(), ["POST /once"]);
    assert_eq!(events(), before);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_run_outlasts_a_crash_of_the_database_and_sends_nothing_meanwhile() {
    let stage = Stage::new(Some(Cluster::start()));
    let (cluster, server) = (stage.cluster.as_ref().unwrap(), Server::start(&stage.workspace));
    let id = server.runner.start(&play(json!([held(stage.post("/once"))])));
    stage.model.server.request(0);
    cluster.crash();
    stage.model.latch.open();
    server.stranger.get("/readyz").refuses(503, "store");
    assert!(stage.site.visits().is_empty());

    cluster.boot();
    assert_eq!(server.runner.until(&id, "finished")["tool_calls"][0]["status"], "ok");
    assert_eq!(stage.site.lines(), ["POST /once"]);
}

#[test]
#[ignore = "needs PostgreSQL, Chromium, and `npm install` in tests/page"]
fn the_page_works_across_two_workers() {
    let cluster = Cluster::start();
    crate::service::browse("workers", &cluster.url());
}
