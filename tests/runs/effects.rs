//! Requests that ask in the middle of a call, and are never sent twice.

use serde_json::{Value, json};

use super::{assert_has, get, ops, post, probe, with_script};
use crate::site::Site;
use crate::support::Workspace;

fn granted(site: &Site, more: &str) -> String {
    format!(
        "public: ['**']\nplugins: {{ probe: {{ http: [{}], read: [data] }} }}\n{more}",
        site.grant()
    )
}

fn probing(site: &Site, more: &str) -> Workspace {
    Workspace::new().config(&granted(site, more)).guest("probe")
}

const ALLOW: &str = "rules: [{ action: http, then: allow }]";

#[test]
fn a_post_waits_and_shows_its_method_url_and_body() {
    let site = Site::start();
    let workspace = probing(&site, "");
    workspace
        .call_tool("run", ops(json!([post(&site.url("/refunds"), "amount=20\u{1b}[2J")])))
        .exits(3);
    assert!(site.visits().is_empty());
    let listed =
        workspace.run(["approvals", "list"]).stdout_has(&format!("POST {}", site.url("/refunds")));
    listed.stdout_has("amount=20").never_says("\u{1b}");

    workspace.answer(&["approve"]);
    workspace.resume().succeeds();
    workspace.resume().succeeds();
    let [visit] = site.visits().try_into().unwrap();
    assert_eq!(visit.body, "amount=20\u{1b}[2J");
    assert!(visit.header("idempotency-key").is_some());
}

#[test]
fn a_declined_post_is_not_sent_and_the_model_hears_why() {
    let site = Site::start();
    let replies = json!([probe(json!([post(&site.url("/refunds"), "")])), "Done."]);
    let workspace = with_script(replies, &granted(&site, "")).guest("probe");
    workspace.task("Go.").exits(3);
    workspace.answer(&["deny", "--reason", "Wrong shop"]);
    workspace.resume().succeeds();
    assert!(site.visits().is_empty());
    assert_has(&workspace.observations()[0], "Wrong shop");
}

#[test]
fn a_call_that_waits_halfway_starts_again_with_the_same_seed_clock_and_replies() {
    let site = Site::with(|_, earlier| Some((200, format!("reply {earlier}"))));
    let workspace = probing(&site, "");
    let list = json!([
        get(&site.url("/token")),
        post(&site.url("/one"), "{prev} {random} {now}"),
        post(&site.url("/two"), "{prev} {random} {now}")
    ]);
    workspace.call_tool("run", ops(list)).exits(3);

    let mut shown = Vec::new();
    for exit in [3, 0] {
        shown.push(workspace.ask()["request"]["body"].as_str().unwrap().to_owned());
        workspace.answer(&["approve"]);
        workspace.resume().exits(exit);
    }
    let visits = site.visits();
    assert_eq!(site.lines(), ["GET /token", "POST /one", "POST /two"]);
    assert_eq!([visits[1].body.clone(), visits[2].body.clone()], *shown);
    assert_ne!(visits[1].header("idempotency-key"), visits[2].header("idempotency-key"));
}

#[test]
fn one_yes_sends_one_request() {
    let site = Site::start();
    let workspace = probing(&site, "");
    let same = post(&site.url("/refunds"), "20");
    workspace.call_tool("run", ops(json!([same, same]))).exits(3);
    workspace.answer(&["approve"]);
    workspace.resume().exits(3);
    assert_eq!(site.visits().len(), 1);
}

fn post_file(site: &Site) -> [Value; 2] {
    [json!({ "op": "read", "path": "data/a" }), post(&site.url("/file"), "{prev}")]
}

#[test]
fn a_request_that_has_changed_since_its_yes_asks_again() {
    let site = Site::start();
    let workspace = probing(&site, "").file("data/a", "harmless");
    workspace.call_tool("run", ops(json!(post_file(&site)))).exits(3);
    workspace.answer(&["approve"]);
    workspace.write("data/a", "swapped");
    workspace.resume().exits(3);
    assert_eq!(workspace.ask()["request"]["body"], "swapped");
    assert!(site.visits().is_empty());
}

#[test]
fn a_call_that_diverges_after_a_side_effect_ends_as_unknown() {
    let site = Site::start();
    let [read, varying] = post_file(&site);
    let fixed = post(&site.url("/fixed"), "");
    for list in [json!([read, varying, fixed]), json!([fixed, read, varying])] {
        let workspace = probing(&site, "").file("data/a", "first");
        let before = site.visits().len();
        workspace.call_tool("run", ops(list)).exits(3);
        workspace.answer(&["approve"]);
        workspace.resume().exits(3);
        workspace.answer(&["approve"]);
        workspace.write("data/a", "second");
        assert_eq!(workspace.resume().exits(1).statuses(), ["unknown"]);
        assert_eq!(site.visits().len(), before + 1);
    }
}

#[test]
fn an_effect_without_a_reply_is_unknown_and_is_not_repeated_unasked_until_it_is_settled() {
    let site = Site::with(|_, earlier| (earlier > 0).then(|| (200, "ok".into())));
    let workspace = probing(&site, ALLOW);
    let refund = post(&site.url("/refunds"), "20");
    let lost = workspace.call_tool("run", ops(json!([refund]))).exits(1).stderr_has("runs settle");
    assert_eq!(lost.statuses(), ["unknown"]);
    let run = lost.json()["run_id"].as_str().unwrap().to_owned();

    workspace.call_tool("run", ops(json!([refund]))).exits(3).stderr_has("nobody knows");
    workspace
        .call_tool("run", ops(json!([{ "op": "now" }, refund])))
        .exits(3)
        .stderr_has("nobody knows");
    assert_eq!(site.visits().len(), 1);

    assert_eq!(workspace.run(["runs", "settle", "--json"]).json()[0]["run_id"], run);
    workspace
        .run(["runs", "settle", &run, "--not-happened", "--note", "The shop has no trace"])
        .succeeds();
    workspace.run(["runs", "settle", &run, "--happened"]).exits(2);
    workspace.run(["runs", "show", &run]).stdout_has("The shop has no trace");
    workspace.call_tool("run", ops(json!([refund]))).succeeds();
}

#[test]
fn a_call_that_times_out_during_an_effect_is_unknown() {
    let site = Site::with(|_, _| {
        std::thread::park();
        None
    });
    let workspace =
        probing(&site, &format!("{ALLOW}\ntools: [{{ name: run, timeout_seconds: 2 }}]"));
    assert_eq!(
        workspace.call_tool("run", ops(json!([post(&site.url("/"), "")]))).exits(1).statuses(),
        ["unknown"]
    );
}

#[test]
fn the_model_hears_of_an_effect_that_came_before_a_failure() {
    let site = Site::start();
    let workspace = probing(&site, ALLOW);
    let outcome = workspace
        .call_tool("run", ops(json!([post(&site.url("/refunds"), ""), { "op": "panic" }])));
    assert_has(&outcome.exits(1).json()["error"], "had already sent POST");
}

#[test]
fn a_read_only_tool_is_held_to_it() {
    let site = Site::start();
    let workspace = probing(&site, ALLOW);
    workspace
        .call_tool("run_read_only", ops(json!([get(&site.url("/a")), post(&site.url("/b"), "")])))
        .stderr_has("read-only");
    assert_eq!(site.lines(), ["GET /a"]);
}

#[test]
fn a_secret_reaches_its_server_and_nothing_else() {
    const TOKEN: &str = "s3cr3t-t0ken-value";
    let site = Site::with(|visit, _| Some((200, visit.headers.join("\n"))));
    let config = format!(
        r#"
        observability: {{ log_level: TRACE, log_file: paddock.log }}
        plugins:
          probe:
            http: [{}]
            secrets: [{{ env: SHOP_TOKEN, origin: "{}", header: Authorization, format: "Bearer {{}}", placeholder: true }}]
        "#,
        site.grant(),
        site.url("")
    );
    let workspace = Workspace::new().config(&config).guest("probe").env("SHOP_TOKEN", TOKEN);
    let list =
        json!([{ "op": "env" }, get(&site.url("/echo")), { "op": "print", "text": "{prev}" }]);
    workspace.call_tool("run", ops(list)).succeeds().stdout_has("SHOP_TOKEN").never_says(TOKEN);

    assert_eq!(site.visits()[0].header("authorization"), Some(&*format!("Bearer {TOKEN}")));
    let stored =
        std::fs::read_dir(workspace.path(".paddock")).unwrap().map(|entry| entry.unwrap().path());
    for file in stored.filter(|path| path.is_file()).chain([workspace.path("paddock.log")]) {
        assert!(
            !String::from_utf8_lossy(&std::fs::read(&file).unwrap()).contains(TOKEN),
            "{file:?}"
        );
    }
}

#[test]
fn a_wildcard_grant_does_not_reach_this_machine() {
    let site = Site::start();
    let grant = site.grant().replace("127.0.0.1", "*");
    let config = format!("plugins: {{ probe: {{ http: [{grant}] }} }}");
    let workspace = Workspace::new().config(&config).guest("probe");
    workspace
        .call_tool("run", ops(json!([get(&site.url("/"))])))
        .stderr_has(&format!("GET {}", site.url("/")));
    assert!(site.visits().is_empty());
}

#[test]
fn a_yes_from_before_the_doubt_does_not_repeat_an_unknown_effect() {
    let site = Site::with(|_, _| None);
    let workspace = probing(&site, "");
    let refund = post(&site.url("/refunds"), "20");
    let runs = [json!([refund]), json!([{ "op": "now" }, refund])].map(|list| {
        let waiting = workspace.call_tool("run", ops(list)).exits(3).json();
        workspace
            .run(["approvals", "approve", waiting["approvals"][0].as_str().unwrap()])
            .succeeds();
        waiting["run_id"].as_str().unwrap().to_owned()
    });
    workspace.run(["resume", &runs[0]]).exits(1);
    assert!(
        workspace.run(["runs", "show", &runs[0], "--json"]).json()["marks"]["untrusted"]
            .is_string()
    );
    workspace.run(["resume", &runs[1]]).exits(3).stderr_has("nobody knows");
    assert_eq!(site.visits().len(), 1);

    workspace.answer(&["approve"]);
    workspace.resume().exits(1);
    assert_eq!(site.visits().len(), 2);
}
