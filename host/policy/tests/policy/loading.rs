//! Rules are checked as they are parsed.

use paddock_policy::{Action, Rule, nearest};
use serde_json::json;

use crate::support::{Run, assert_says};

fn parse(action: &str, when: &str) -> serde_json::Result<Rule> {
    serde_json::from_value(json!({ "action": action, "when": when, "then": "deny" }))
}

#[test]
fn a_slip_in_when_is_an_error_with_the_cure() {
    for (action, when, cure) in [
        ("call", "arg.amount > 5", "did you mean `args`?"),
        ("call", "run.privat", "did you mean `private`?"),
        ("call", "has(call.aproved)", "did you mean `approved`?"),
        ("call", "run['untrustd']", "did you mean `untrusted`?"),
        ("call", "run.calls.exists(c, c.tol == 'x')", "did you mean `tool`?"),
        ("call", "run.calls.filter(c, true).all(d, d.staus == 'ok')", "did you mean `status`?"),
        ("call", "run.calls[0].status == 'okay'", "did you mean `ok`?"),
        ("call", "args.l.all(x, true) && x", "no variable `x`"),
        ("call", "fromUser(args.to)", "did you mean `from_user`?"),
        ("call", "from_user(args.a, args.b)", "`from_user(_)`"),
        ("call", "args.l.exists(true)", "`x.exists(item, test)`"),
        ("call", "args.a.matches('(')", "unclosed group"),
        ("call", "args.amount > run.vars.limit + 1 ||", "at column"),
        ("call", "args.?a == 1", "at column"),
        ("call", "run.vars.limit > 5", "a string with a number"),
        ("call", "args.amount * 2", "not true or false"),
        ("call", "path == 'a'", "only `read` and `write` rules"),
        ("read", "size > 5", "only `write` rules"),
        ("read", "path.startswith('a')", "did you mean `startsWith`?"),
        ("read", "path.startsWith('/notes')", "no leading `/`"),
        ("read", "path.name == 'a'", "a string has no field `name`"),
        ("write", "request.size > 5", "only `http` rules"),
        ("write", "change in ['created', 'delete']", "did you mean `deleted`?"),
        ("http", "request.hots == 'a'", "did you mean `host`?"),
        ("http", "request.host == 'A.example'", "lower case"),
        ("http", "'X-Tag' in request.headers", "lower case"),
        ("http", "request.method == 'post'", "write `POST`"),
        ("http", "request.path.startsWith('api')", "starts with `/`"),
    ] {
        assert_says(parse(action, when).expect_err(when), cure);
    }
}

#[test]
fn a_slip_in_a_rule_is_an_error_with_its_line() {
    for (rule, cure) in [
        ("{ action: call, then: deny, whn: 'true' }", "whn"),
        ("{ action: call, then: allow, when: }", "blank"),
        ("{ action: call, then: allow, tool: '' }", "blank"),
        ("{ action: call, when: 'true' }", "then"),
        ("{ action: launch, then: deny }", "launch"),
        ("{ action: call, then: deny, when: nope }", "no variable `nope`"),
        ("{ action: write, then: allow, with_private: true }", "`action: http`"),
        ("{ action: http, then: ask, with_private: true }", "`then: allow`"),
        ("{ action: call, then: ask, examples: [{ args: {} }] }", "`expect"),
        ("{ action: read, then: ask, examples: [{ expect: ask }] }", "needs a `path`"),
        ("{ action: call, then: ask, examples: [{ path: a, expect: ask }] }", "has no `path`"),
    ] {
        let yaml = format!("- {{ action: call, then: allow }}\n- {rule}");
        let error = serde_saphyr::from_str::<Vec<Rule>>(&yaml).expect_err(rule);
        assert_eq!(error.location().map(|at| at.line()), Some(2), "{error}");
        assert_says(error.without_snippet(), cure);
    }
}

#[test]
fn no_expression_overflows_the_stack() {
    for (open, close) in
        [("(", ")"), ("[", "]"), ("{1:", "}"), ("", "+1"), ("", ".a"), ("", "[0]"), ("1?1:", "")]
    {
        let times = 2000 / (open.len() + close.len());
        let when = format!("{}args{}", open.repeat(times), close.repeat(times));
        assert!(parse("call", &when).is_err(), "{open}{close}");
    }
    assert_says(parse("call", &"true || ".repeat(300)).unwrap_err(), "2,048 bytes");
    let deepest = format!("1{} == 31", "+1".repeat(30));
    assert_eq!(Run::denying("call", &deepest).holds(&Action::Call), Ok(true));
    let widest = format!("{}true", "tool == 'x' || ".repeat(100));
    assert_eq!(Run::denying("call", &widest).holds(&Action::Call), Ok(true));
}

#[test]
fn an_argument_that_the_tool_lacks_is_found_from_its_schema() {
    let schema = json!({ "properties": { "amount": {} } });
    assert_eq!(parse("call", "args.amount > 5").unwrap().check_args(&schema), Ok(()));
    let slip = parse("call", "has(args.amuont)").unwrap();
    assert_says(slip.check_args(&schema).unwrap_err(), "did you mean `amount`?");
    assert_eq!(slip.check_args(&json!({ "properties": {}, "additionalProperties": true })), Ok(()));
}

#[test]
fn nearest_offers_only_names_that_resemble() {
    let known = ["read_file", "write_file", "list_files", "calculate", "search_order"];
    assert_eq!(nearest("readFile", known), ["read_file"]);
    assert_eq!(nearest("serach_order", known), ["search_order"]);
    assert_eq!(nearest("calc", known), ["calculate"]);
    assert_eq!(nearest("file", known), ["read_file", "list_files", "write_file"]);
    assert!(nearest("weather", known).is_empty());
    assert!(nearest(&"a".repeat(1_000_000), known).is_empty());
}
