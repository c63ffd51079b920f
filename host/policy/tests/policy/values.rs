//! What a `when` sees, and how it computes.

use paddock_policy::Action;
use serde_json::{Value, json};

use crate::support::{Run, assert_says, http};

fn on_args(when: &str, args: Value) -> Result<bool, String> {
    Run::denying("call", when).with_args(args).holds(&Action::Call)
}

#[test]
fn there_is_one_kind_of_number() {
    for when in [
        "args.n > 500 && args.n < 600.5 && args.n == 600 && args.n == 600.0",
        "args.n + 1 == 601 && args.n - 0.5 == 599.5 && -args.n == -600",
        "args.n * 1.5 == 900 && 2 * args.n == 1200",
        "args.n / 400 == 1.5 && args.n % 7 == 5",
        "args.n in [600, 700] && args.n in [600.0]",
        "string(args.n) == '600' && type(args.n) == int",
        "args.n * 9223372036854775807 > args.n",
    ] {
        for n in [json!(600), json!(600.0)] {
            assert_eq!(on_args(when, json!({ "n": n })), Ok(true), "{when} on {n}");
        }
    }
    assert_eq!(on_args("args.n + 1 > 500", json!({ "n": 499.5 })), Ok(true));
    assert_eq!(on_args("args.n > 500", json!({ "n": u64::MAX })), Ok(true));
    assert_eq!(
        on_args("args.n - 1 == 9007199254740992", json!({ "n": (1u64 << 53) + 1 })),
        Ok(true)
    );
    assert_says(on_args("1 / args.n > 1", json!({ "n": 0 })).unwrap_err(), "by zero");
}

#[test]
fn comparing_unlike_types_fails_instead_of_missing() {
    for when in ["args.id == 600", "args.id != 600", "args.id in [600, 700]"] {
        assert_says(on_args(when, json!({ "id": "600" })).unwrap_err(), "a string with a number");
    }
    assert_says(on_args("args.id > 500", json!({ "id": "600" })).unwrap_err(), "string and int");
    assert_eq!(on_args("double(args.id) == 600", json!({ "id": "600" })), Ok(true));
    assert_eq!(on_args("args.id == null", json!({ "id": "600" })), Ok(false));
}

#[test]
fn an_argument_left_out_is_the_same_as_null() {
    let mut run = Run::denying("call", "!has(args.cc) && args.cc == null && !has(args.cc.name)");
    run.schema = json!({ "properties": { "cc": {} } });
    for (args, expected) in
        [(json!({}), true), (json!({ "cc": null }), true), (json!({ "cc": "a" }), false)]
    {
        assert_eq!(run.with_args(args).holds(&Action::Call), Ok(expected));
    }
}

#[test]
fn strings_lists_and_macros_work() {
    let args = json!({ "to": ["Ann@a.example", "bob@a.example"], "note": " hi " });
    for when in [
        r"args.to.all(t, t.matches(r'@a\.example$')) && !matches(args.note, '^hi')",
        "args.to.exists_one(t, t.lowerAscii().startsWith('ann'))",
        "args.to.map(t, t.split('@')[1]) + ['x'] == ['a.example', 'a.example', 'x']",
        "args.note.trim() + '!' == 'hi!' && args.note.matches(args.note)",
        "'to' in args && args['note'].size() == 4 && { 'a': 1 }.a == 1",
        "args.note.replace('hi', 'ho').substring(1, 3).upperAscii().indexOf('O') == 1",
        "plugin == 'p' && tool == 't' && !call.approved && !run.private && !run.untrusted",
        "size(run) == 4 && !has(run.vars.x)",
    ] {
        assert_eq!(on_args(when, args.clone()), Ok(true), "{when}");
    }
}

#[test]
fn a_rule_sees_every_part_of_a_request() {
    let action = http("POST https://a.example/x%20y?to=b%40c&n=1\nx-tag: v\n\n{\"amount\":5.0}");
    for when in [
        "request.method == 'POST' && request.host == 'a.example' && request.path == '/x y'",
        "request.origin == 'https://a.example' && request.url.endsWith('/x y?to=b@c&n=1')",
        "request.query.to == 'b@c' && request.headers['x-tag'] == 'v'",
        "request.json.amount + 1 == 6 && request.size == 14 && request.body.contains('amount')",
    ] {
        assert_eq!(Run::denying("http", when).holds(&action), Ok(true), "{when}");
    }
}

#[test]
fn a_body_or_query_that_servers_read_differently_fails() {
    let run = Run::denying("http", "has(request.json.amount) && request.json.amount > 500");
    let post = |body: &str| run.holds(&http(&format!("POST https://a.example\n\n{body}")));
    assert_eq!([post(""), post("{}"), post(r#"{"amount":501}"#)], [Ok(false), Ok(false), Ok(true)]);
    for body in [r#"{"amount":900,"amount":1}"#, "amount=900", "{} {}", &"[".repeat(100_000)] {
        assert_says(post(body).unwrap_err(), "not JSON");
    }
    let run = Run::denying("http", "request.query.mode == 'wipe'");
    assert!(run.holds(&http("GET https://a.example?mode=safe&mode=wipe")).is_err());
}

#[test]
fn arguments_nested_too_deep_deny() {
    let nested = |depth| (0..depth).fold(json!(1), |inner, _| json!([inner]));
    assert_eq!(on_args("has(args.x)", json!({ "x": nested(60) })), Ok(true));
    assert_says(on_args("has(args.x)", json!({ "x": nested(100) })).unwrap_err(), "64 deep");
}
