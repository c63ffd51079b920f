//! Rules' examples, imagined actions and explanations.

use paddock_policy::{Action, KnownTool, Verdict};
use serde_json::{Value, json};

use crate::support::{Run, assert_says, read};

const SHOP: &str = r#"
plugins:
  files: { write: [notes] }
  orders: { http: ["POST https://shop.example/refunds"] }
rules:
  - action: call
    tool: refund
    when: args.amount > double(run.vars.limit) || size(run.calls) >= 2
    then: deny
    examples:
      - { args: { amount: 600 }, vars: { limit: 500 }, expect: deny }
      - { args: { amount: 5 }, vars: { limit: 500 }, calls: [{}, { status: error }], expect: deny }
      - { args: { amount: 5 }, vars: { limit: 500 }, expect: allow }
  - action: call
    when: run.untrusted && !from_user(args.amount)
    then: ask
    examples:
      - { tool: refund, args: { amount: 5 }, vars: { limit: 9 }, untrusted: true, expect: ask }
      - { args: { amount: 5 }, untrusted: true, user: refund 5, expect: allow }
  - action: http
    tool: refund
    when: call.approved
    then: allow
    with_private: true
    examples:
      - { url: "https://shop.example/refunds", json: {}, private: true, approved: true, expect: allow }
      - { url: "https://shop.example/refunds", method: post, private: true, expect: ask }
  - action: write
    plugin: files
    when: size < 100
    then: allow
    examples:
      - { path: notes/a.md, size: 100, expect: ask }
      - { name: not granted, path: src/a.rs, size: 1, expect: allow }
"#;

fn tools(schema: &Value) -> [KnownTool<'_>; 1] {
    [KnownTool { name: "refund", plugin: "orders", schema, read_only: false }]
}

#[test]
fn examples_are_judged_against_the_whole_policy() {
    let results = Run::new(SHOP).policy.check(&tools(&Value::Null));
    assert_eq!(results.len(), 9);
    assert_eq!(results[0].to_string(), "rule 1, example 1: deny, as expected");
    let failed: Vec<_> = results.iter().filter(|r| !r.passed).map(ToString::to_string).collect();
    assert_eq!(
        failed,
        [
            "rule 4, example 2 (not granted): expected allow, got deny: no grant lets the plugin write src/a.rs"
        ]
    );
}

#[test]
fn an_imagined_action_is_told_by_its_keys_or_says_what_it_lacks() {
    let (policy, schema) = (Run::new(SHOP).policy, json!({ "properties": { "amount": {} } }));
    let imagine = |value| policy.imagine(&serde_json::from_value(value).unwrap(), &tools(&schema));
    for (imagined, action) in [
        (json!({ "plugin": "files", "path": "/notes/a" }), "read notes/a"),
        (json!({ "plugin": "files", "path": "a", "change": "deleted" }), "write a (deleted)"),
        (json!({ "tool": "refund", "url": "https://a.example" }), "GET https://a.example/"),
        (json!({ "tool": "refund" }), "call refund"),
    ] {
        assert_eq!(imagine(imagined).unwrap().steps[0].action, action);
    }
    for (imagined, cure) in [
        (json!({ "tool": "refnd" }), "did you mean `refund`?"),
        (json!({ "plugin": "file", "path": "a" }), "did you mean `files`?"),
        (json!({ "tool": "refund", "args": { "amont": 1 } }), "did you mean `amount`?"),
        (json!({ "tool": "refund", "plugin": "files" }), "a tool of `orders`"),
        (json!({ "path": "a" }), "which `plugin` or `tool`"),
        (json!({ "path": "a", "change": "moved" }), "`from`"),
        (json!({ "calls": [{ "status": "fine" }] }), "expected one of `ok`"),
    ] {
        assert_says(imagine(imagined).unwrap_err(), cure);
    }
}

#[test]
fn an_explanation_shows_every_rule_and_why_one_won() {
    let run = Run::ruled(
        "{ action: call, then: allow }, { action: read, then: deny },
         { action: call, tool: t, when: args.n > 5, then: ask, reason: Large },
         { action: call, when: args.n > 50, then: deny }",
    )
    .with_args(json!({ "n": 6 }));
    let explanation = run.policy.explain(&run.situation(), &Action::Call);
    assert_eq!(explanation.decision.verdict, Verdict::Ask);
    assert_eq!(
        explanation.to_string(),
        "ask: Large

call t
  rule 1 matches: allow call
  rule 3 matches: ask call by t when args.n > 5
  rule 4 does not match: deny call when args.n > 50
  ask: rule 3 is the strictest of the 2 that match"
    );
    assert_eq!(json!(explanation)["steps"][0]["rules"][2]["outcome"], "not_matched");
    assert_says(
        run.policy.explain(&run.situation(), &read(".env")),
        "missing grant: read: [\".env\"]",
    );
}
