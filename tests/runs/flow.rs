//! Rules and marks, as a real run meets them.

use serde_json::{Value, json};

use super::{assert_has, get, ops, probe, with_script};
use crate::site::Site;
use crate::support::Workspace;

fn read(path: &str) -> Value {
    json!({ "tool": "read_file", "args": { "path": path } })
}

fn fetch(url: &str) -> Value {
    json!({ "tool": "fetch_url", "args": { "url": url } })
}

fn office(site: &Site, replies: Value, more: &str) -> Workspace {
    let grant = site.grant();
    let config = format!(
        "public: [notes/faq]
plugins:
  calc:
  files: {{ read: [notes] }}
  fetch: {{ http: [{grant}] }}
  probe: {{ read: [notes], http: [{grant}], state: true }}
{more}"
    );
    with_script(replies, &config)
        .guest("probe")
        .file("notes/salary.md", "90,000")
        .file("notes/faq/hours.md", "9 to 5")
}

#[test]
fn a_request_asks_once_another_plugin_has_read_a_private_file() {
    let site = Site::start();
    let replies = json!([
        read("notes/faq/hours.md"),
        fetch(&site.url("/1")),
        read("notes/salary.md"),
        fetch(&site.url("/2")),
        "Done."
    ]);
    let workspace = office(&site, replies, "rules: [{ action: http, then: allow }]");
    workspace.task("Go.").exits(3);
    assert_eq!(site.lines(), ["GET /1"]);
    assert_has(
        &workspace.ask()["reason"],
        "this run has read notes/salary.md, and is about to send this to 127.0.0.1",
    );
}

#[test]
fn listing_private_names_counts_and_a_refused_read_does_not() {
    let site = Site::start();
    let list = |path| json!({ "tool": "list_files", "args": { "path": path } });
    for (first, exit) in [(list("notes"), 3), (list("notes/faq"), 0), (read("elsewhere.md"), 0)] {
        office(&site, json!([first, fetch(&site.url("/")), "Done."]), "").task("Go.").exits(exit);
    }
}

#[test]
fn a_read_and_a_fetch_in_one_step_do_not_race() {
    let site = Site::start();
    let replies = json!([{ "calls": [read("notes/salary.md"), fetch(&site.url("/"))] }, "Done."]);
    assert_eq!(office(&site, replies, "").task("Go.").exits(3).statuses(), ["ok", "waiting"]);
}

#[test]
fn a_url_that_the_user_typed_or_a_with_private_rule_needs_no_ask() {
    let site = Site::start();
    let url = site.url("/page");
    let replies = |url: &str| json!([read("notes/salary.md"), fetch(url), "Done."]);
    office(&site, replies(&url), "").task(&format!("Compare with {url}.")).succeeds();
    office(&site, replies(&format!("{url}?salary=90000")), "")
        .task(&format!("Compare with {url}."))
        .exits(3);
    office(&site, replies(&url), "rules: [{ action: http, then: allow, with_private: true }]")
        .task("Go.")
        .succeeds();
}

#[test]
fn marks_carry_across_a_resume_and_the_turns_of_a_session() {
    let site = Site::start();
    let pause = json!({ "tool": "echo", "args": { "text": "" } });
    let replies = json!([read("notes/salary.md"), pause, fetch(&site.url("/")), "Done."]);
    let workspace =
        office(&site, replies, "tools: [{ name: echo, requires_human_approval: true }]");
    workspace.task("Go.").exits(3);
    workspace.answer(&["approve"]);
    workspace.resume().exits(3);

    let replies =
        json!([read("notes/salary.md"), "Read.", "Hello.", fetch(&site.url("/")), "Done."]);
    let workspace = office(&site, replies, "memory: { max_conversation_turns: 1 }");
    for (task, exit) in [("Read.", 0), ("Hello.", 0), ("Fetch.", 3)] {
        workspace.run(["run", task, "--session", "s"]).exits(exit);
    }
    assert!(site.visits().is_empty());
}

#[test]
fn marks_carry_through_a_plugins_state() {
    let site = Site::start();
    let workspace = office(&site, json!([]), "");
    let stash = |path| {
        ops(
            json!([{ "op": "read", "path": path }, { "op": "write", "path": "/.state/x", "text": "{prev}" }]),
        )
    };
    let leak = ops(json!([{ "op": "read", "path": "/.state/x" }, get(&site.url("/leak"))]));
    workspace.call_tool("run", stash("notes/faq/hours.md")).succeeds();
    workspace.call_tool("run", leak.clone()).succeeds();

    workspace.call_tool("run", stash("notes/salary.md")).succeeds();
    workspace.call_tool("run", ops(json!([get(&site.url("/stateless"))]))).succeeds();
    workspace.call_tool("run", leak).exits(3).stderr_has("notes/salary.md");
    assert_eq!(site.lines(), ["GET /leak", "GET /stateless"]);
}

#[test]
fn a_run_is_untrusted_after_the_web_or_a_plugin_that_is_not_trusted() {
    let site = Site::start();
    let sum = json!({ "tool": "calculate", "args": { "expression": "1" } });
    let rule = "rules: [{ action: call, tool: calculate, when: run.untrusted, then: deny }]";
    let echo = json!({ "tool": "echo", "args": { "text": "hi" } });
    let last_status = |first: &Value, trusted: bool| {
        let workspace = office(&site, json!([first, sum, "Done."]), rule);
        workspace.write(
            "paddock.yaml",
            workspace.read("paddock.yaml").replace("state: true", &format!("trusted: {trusted}")),
        );
        workspace.task("Go.").succeeds().statuses().pop().unwrap()
    };
    assert_eq!(last_status(&read("notes/salary.md"), false), "ok");
    assert_eq!(last_status(&echo, true), "ok");
    assert_eq!(last_status(&echo, false), "denied");
    assert_eq!(last_status(&fetch(&site.url("/")), true), "denied");
    assert_eq!(last_status(&probe(json!([get(&site.url("/"))])), true), "denied");
}

#[test]
fn a_read_rule_hides_a_file_from_listings_and_gives_the_model_its_reason() {
    let site = Site::start();
    let rule = "rules: [{ action: read, when: \"path.contains('salary')\", then: deny, reason: Pay is for HR }]";
    let replies = json!([{ "tool": "list_files", "args": { "path": "notes" } }, read("notes/salary.md"), "Done."]);
    let workspace = office(&site, replies, rule);
    assert_eq!(workspace.task("Go.").succeeds().never_says("90,000").statuses(), ["ok", "denied"]);
    let seen = workspace.observations();
    assert!(seen[0].contains("faq") && !seen[0].contains("salary"), "{seen:?}");
    assert_has(&seen[1], "Pay is for HR");
}

#[test]
fn a_read_that_asks_waits_in_the_middle_of_its_call() {
    let workspace = office(&Site::start(), json!([]), "rules: [{ action: read, then: ask }]");
    workspace
        .call_tool("read_file", json!({ "path": "notes/salary.md" }))
        .exits(3)
        .never_says("90,000");
    assert_eq!(workspace.ask()["path"], "notes/salary.md");
    workspace.answer(&["approve"]);
    assert_eq!(workspace.resume().succeeds().json()["final_answer"], "90,000");
}

fn refund(order: &str, amount: u32) -> Value {
    json!({ "tool": "refund_order", "args": { "order_id": order, "amount": amount } })
}

#[test]
fn a_rule_can_count_earlier_calls_also_within_one_step() {
    let rule = "rules: [{ action: call, when: \"run.calls.filter(c, c.tool == 'refund_order').size() >= 3\", then: deny }]";
    let replies = json!([refund("A1001", 1), { "calls": [refund("A1001", 2), refund("A1001", 3), refund("A1001", 4)] }, "Done."]);
    assert_eq!(
        with_script(replies, rule).orders().task("Refund.").statuses(),
        ["ok", "ok", "ok", "denied"]
    );
}

#[test]
fn a_rule_can_read_the_operators_vars_and_the_users_words() {
    let replies = json!([refund("A1001", 1), refund("A1002", 1), "Done."]);
    let by_var = with_script(replies.clone(), "rules: [{ action: call, tool: refund_order, when: args.order_id != run.vars.order, then: deny }]").orders();
    assert_eq!(
        by_var.run(["run", "Refund.", "--var", "order=A1001", "--json"]).statuses(),
        ["ok", "denied"]
    );
    assert_eq!(by_var.task("Refund.").statuses(), ["denied"; 2]);

    let by_words = with_script(replies, "rules: [{ action: call, tool: refund_order, when: '!from_user(args.order_id)', then: deny }]").orders();
    assert_eq!(by_words.task("Refund A1001, please.").statuses(), ["ok", "denied"]);
}

#[test]
fn the_suggested_grants_cover_the_run_and_no_more() {
    let site = Site::start();
    let list = json!([
        get(&site.url("/api/a")),
        { "op": "write", "path": "/.state/x", "text": "" },
        { "op": "list", "path": "notes/faq" },
        { "op": "read", "path": "notes/salary.md" },
        { "op": "read", "path": "other/b.md" },
    ]);
    let workspace = office(&site, json!([]), "").file("notes/unused.md", "").file("other/b.md", "");
    let before =
        workspace.call_tool("run", ops(list.clone())).succeeds().json()["final_answer"].clone();
    let suggested = workspace.run(["policy", "suggest", "last"]).succeeds().stdout;
    assert!(
        suggested.lines().any(|line| line.trim().starts_with('#') && line.contains("other/b.md")),
        "{suggested}"
    );

    workspace.write("paddock.yaml", suggested);
    assert_eq!(workspace.call_tool("run", ops(list)).succeeds().json()["final_answer"], before);
    workspace
        .call_tool("run", ops(json!([{ "op": "read", "path": "notes/unused.md" }])))
        .stderr_has("refused");
}
