//! Which rule wins, and what happens with none.

use paddock_policy::Verdict::{Allow, Ask, Deny};
use paddock_policy::{Action, Basis, PastCall};
use serde_json::json;

use crate::support::{Run, assert_says, create, delete, http, moved, read};

#[test]
fn with_no_rule_only_effects_ask() {
    let run = Run::ruled("");
    for action in [Action::Call, read("a"), http("GET https://a.example")] {
        assert_eq!(run.verdict(&action), Allow);
    }
    for action in [create("a"), create("empty/"), delete("a"), http("PUT https://a.example")] {
        assert_eq!(run.verdict(&action), Ask);
    }
    assert_eq!(run.verdict(&Action::Write { changes: vec![] }), Allow);
}

#[test]
fn the_strictest_rule_wins_in_any_order() {
    for (thens, verdict, winner) in [
        ("allow ask deny", Deny, 2),
        ("deny ask allow", Deny, 0),
        ("allow ask ask", Ask, 1),
        ("allow", Allow, 0),
    ] {
        let rules = thens.split(' ').map(|then| format!("{{ action: write, then: {then} }},"));
        let decision = Run::ruled(&rules.collect::<String>()).decide(&create("a"));
        assert_eq!((decision.verdict, decision.basis), (verdict, Basis::Rule(winner)));
    }
}

#[test]
fn a_rule_applies_only_to_its_action_plugin_and_tool() {
    for (selector, expected) in [
        ("action: call, plugin: p, tool: t", Deny),
        ("action: call, plugin: q", Allow),
        ("action: call, plugin: p, tool: u", Allow),
        ("action: read", Allow),
    ] {
        let run = Run::ruled(&format!("{{ {selector}, then: deny }}"));
        assert_eq!(run.verdict(&Action::Call), expected, "{selector}");
    }
}

#[test]
fn requires_human_approval_is_an_ask_rule_on_the_call() {
    let run = Run::new(
        "approval: [t]
rules:
  - { action: call, then: allow }
  - { action: call, when: args.amount > 500, then: deny, reason: Over the refund limit }",
    );
    let small = run.with_args(json!({ "amount": 5 })).decide(&Action::Call);
    assert_eq!((small.verdict, small.basis, small.scopes), (Ask, Basis::RequiresApproval, vec![]));
    let large = run.with_args(json!({ "amount": 501 })).decide(&Action::Call);
    assert_eq!((large.verdict, large.reason.as_str()), (Deny, "Over the refund limit"));
}

#[test]
fn a_rule_that_fails_denies_even_if_it_would_have_allowed() {
    let run =
        Run::ruled("{ action: call, then: allow }, { action: call, when: args.ok, then: allow }");
    assert_eq!(run.with_args(json!({ "ok": false })).verdict(&Action::Call), Allow);
    for (args, problem) in
        [(json!({}), "there is no `ok`"), (json!({ "ok": 1 }), "not true or false")]
    {
        let decision = run.with_args(args).decide(&Action::Call);
        assert_eq!((decision.verdict, decision.basis), (Deny, Basis::BrokenRule(1)));
        assert_says(decision.reason, problem);
    }
}

#[test]
fn the_strictest_path_decides_a_whole_diff() {
    let run = Run::ruled(
        r#"{ action: write, when: "path.startsWith('notes/drafts/')", then: allow },
           { action: write, when: "path.endsWith('.sh')", then: deny }"#,
    );
    assert_eq!(run.verdict(&create("notes/ notes/drafts/ notes/drafts/a.md")), Allow);
    assert_eq!(run.verdict(&create("notes/drafts/a.md notes/b.md")), Ask);
    assert_eq!(run.verdict(&create("notes/drafts/a.md notes/drafts/b.sh c.md")), Deny);
}

#[test]
fn a_move_also_reads_and_deletes_its_source() {
    for (action, when) in [
        ("read", "path == 'keep'"),
        ("write", "path == 'keep' && change == 'deleted'"),
        ("write", "path == 'new' && change == 'moved' && size == 10"),
    ] {
        let run = Run::denying(action, when);
        assert_eq!(run.verdict(&moved("keep", "new")), Deny, "{when}");
        assert_eq!(run.verdict(&moved("other", "keep")), Ask, "{when}");
    }
}

#[test]
fn a_read_only_tool_is_held_to_its_word() {
    let rules = "{ action: write, then: allow }, { action: http, then: allow }";
    let run = Run { read_only: true, ..Run::ruled(rules) };
    assert_eq!(run.verdict(&read("a")), Allow);
    assert_eq!(run.verdict(&http("GET https://a.example")), Allow);
    for action in
        [create("a"), http("POST https://a.example"), http("GET https://a.example?_method=PUT")]
    {
        let decision = run.decide(&action);
        assert_eq!((decision.verdict, decision.basis), (Deny, Basis::ReadOnly));
    }
}

#[test]
fn earlier_calls_can_be_counted_and_summed() {
    for when in [
        "size(run.calls.filter(c, c.tool == tool && c.status == 'ok')) >= 3",
        "sum(run.calls.filter(c, c.status == 'ok').map(c, c.args.amount)) > 25",
    ] {
        let mut run = Run::denying("call", when);
        for (status, over) in [("ok", false), ("error", false), ("ok", false), ("ok", true)] {
            let (plugin, tool, status) = ("p".into(), "t".into(), status.into());
            run.calls.push(PastCall { plugin, tool, args: json!({ "amount": 10.5 }), status });
            assert_eq!(run.holds(&Action::Call), Ok(over), "{when}");
        }
    }
}

#[test]
fn a_missing_var_denies_and_names_the_flag() {
    let mut run = Run::denying("call", "args.customer != run.vars.customer");
    run.args = json!({ "customer": "c1" });
    assert_says(run.holds(&Action::Call).unwrap_err(), "`--var customer=VALUE`");
    for (customer, denied) in [("c1", false), ("c2", true)] {
        run.vars.insert("customer".into(), customer.into());
        assert_eq!(run.holds(&Action::Call), Ok(denied));
    }
}

#[test]
fn a_failure_never_shows_the_model_a_var() {
    for when in ["int(run.vars.key) > 1", "args[run.vars.key] == 1", "run.vars.key + 1 == 2"] {
        let mut run = Run::denying("call", when);
        run.vars.insert("key".into(), "hunter2".into());
        assert!(!run.holds(&Action::Call).unwrap_err().contains("hunter2"), "{when}");
    }
}
