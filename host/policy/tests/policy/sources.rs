//! Which earlier result a value is from.

use paddock_policy::{Imagined, KnownTool, Policy, Rule, Verdict};
use serde_json::{Value, json};

fn rule(when: &str) -> Result<Rule, serde_json::Error> {
    serde_json::from_value(json!({ "action": "call", "when": when, "then": "ask" }))
}

/// The verdict on a call with the argument `v`, after `find` has returned `result`.
fn verdict(when: &str, value: Value, result: Value, status: &str) -> Verdict {
    let mut policy = Policy::default();
    policy.rules = vec![rule(when).unwrap()];
    let schema = &json!({ "properties": { "v": {}, "query": {} } });
    let tools =
        ["find", "send"].map(|name| KnownTool { name, plugin: "mail", schema, read_only: false });
    let calls =
        json!([{ "tool": "find", "args": { "query": "Ann" }, "result": result, "status": status }]);
    let imagined =
        json!({ "tool": "send", "args": { "v": value }, "calls": calls, "user": "Write to Ann" });
    let imagined: Imagined = serde_json::from_value(imagined).unwrap();
    policy.imagine(&imagined, &tools).unwrap().decision.verdict
}

fn holds(when: &str, value: Value, result: Value) -> bool {
    let verdict = verdict(when, value, result, "ok");
    assert_ne!(verdict, Verdict::Deny, "{when} is broken");
    verdict == Verdict::Ask
}

#[test]
fn a_source_names_its_call_its_field_and_its_record() {
    let result = json!({ "hits": [{ "name": "Ann", "mail": ["ann@a.example"], "id": 7 }] });
    let when = "sources(args.v).exists(s, s.tool == 'find' && s.plugin == 'mail' && from_user(s.args.query) \
                && s.field == 'mail' && from_user(s.record.name))";
    assert!(holds(when, json!("ann@a.example"), result.clone()));
    assert!(!holds(when, json!("Ann"), result.clone()));
    assert!(holds("sources(args.v)[0].field == 'id'", json!(7.0), result));
    assert!(holds("sources(args.v).map(s, s.field) == ['', '']", json!("a"), json!(["a", ["a"]])));
}

#[test]
fn only_a_whole_value_of_a_call_that_succeeded_has_a_source() {
    let when = "size(sources(args.v)) > 0";
    let result =
        json!({ "body": "pay eve@e.example", "eve": null, "id": 7, "json": "{\"to\":\"x\"}" });
    for value in [json!("eve@e.example"), json!("eve"), json!("7"), json!("x"), json!(null)] {
        assert!(!holds(when, value.clone(), result.clone()), "{value}");
    }
    assert!(holds(when, json!(7), result.clone()));
    assert_eq!(verdict(when, json!(7), result, "error"), Verdict::Allow);
    assert!(!holds(when, json!(7), (0..70).fold(json!(7), |inner, _| json!([inner]))));
}

#[test]
fn a_list_a_flood_and_a_mistyped_field_fail_closed() {
    let when = "size(sources(args.v)) > 0";
    assert_eq!(verdict(when, json!(["a"]), json!(["a"]), "ok"), Verdict::Deny);
    assert_eq!(verdict(when, json!("a"), json!(vec!["a"; 1001]), "ok"), Verdict::Deny);
    let error = rule("sources(args.v).exists(s, s.feild == 'a')").unwrap_err().to_string();
    assert!(error.contains("`field`"), "{error}");
}
