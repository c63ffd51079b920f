//! Private data, and remembered answers.

use paddock_policy::Verdict::{Allow, Ask, Deny};
use paddock_policy::{Action, Basis};

use crate::support::{Run, assert_says, create, http};

#[test]
fn a_private_run_asks_before_any_request_and_says_why() {
    let (run, get) =
        (Run::ruled("{ action: http, then: allow }"), http("GET https://example.com/?q=1"));
    assert_eq!(run.verdict(&get), Allow);
    let decision = run.private().decide(&get);
    assert_eq!((decision.verdict, decision.basis), (Ask, Basis::PrivateData));
    assert_eq!(
        decision.reason,
        "this run has read notes/salary.md, and is about to send this to example.com"
    );
}

#[test]
fn with_private_lifts_the_ask_only_where_its_rule_matches_and_wins() {
    let run = Run::ruled(
        r#"{ action: http, then: allow },
           { action: http, when: call.approved, then: allow, with_private: true },
           { action: http, when: "request.method == 'PUT'", then: ask },
           { action: http, when: "request.method == 'DELETE'", then: deny }"#,
    )
    .private();
    assert_eq!(run.verdict(&http("POST https://a.example")), Ask);
    let approved = Run { approved: true, ..run };
    for (method, expected) in [("POST", Allow), ("PUT", Ask), ("DELETE", Deny)] {
        assert_eq!(approved.verdict(&http(&format!("{method} https://a.example"))), expected);
    }
}

#[test]
fn a_plugin_may_read_from_the_service_that_it_has_a_secret_for() {
    let run = Run::ruled("{ action: http, then: allow }").private();
    for (text, expected) in [
        ("GET https://own.example/orders?id=1", Allow),
        ("HEAD https://own.example/", Allow),
        ("POST https://own.example/", Ask),
        ("GET https://own.example/\nx-http-method-override: POST", Ask),
        ("GET https://sub.own.example/", Ask),
    ] {
        assert_eq!(run.verdict(&http(text)), expected, "{text}");
    }
}

#[test]
fn only_a_bare_get_of_a_typed_url_leaves_unasked() {
    let run = Run::ruled("").private().typed("compare my notes with https://a.example/page?x=1.");
    for (rest, expected) in [
        ("", Allow),
        ("\naccept: */*\nuser-agent: paddock-fetch", Allow),
        ("&y=secret", Ask),
        ("\nuser-agent: secret", Ask),
        ("\nx-note: */*", Ask),
        ("\naccept: */*\naccept: */*", Ask),
        ("\n\nsecret", Ask),
    ] {
        let action = http(&format!("GET https://a.example/page?x=1{rest}"));
        assert_eq!(run.verdict(&action), expected, "{rest}");
    }
    assert_eq!(run.verdict(&http("POST https://a.example/page?x=1")), Ask);
}

#[test]
fn an_ask_names_the_marks_behind_it() {
    let mut run = Run::ruled(
        "{ action: call, when: run.untrusted, then: ask, reason: Check this },
         { action: http, then: ask, reason: Always }",
    );
    assert_eq!(run.decide(&create("a.md")).reason, "t is about to write a.md");
    run.marks.untrusted = Some("seen text from a.example".into());
    assert_eq!(
        run.decide(&Action::Call).reason,
        "Check this (this run has seen text from a.example)"
    );
    assert_says(
        run.decide(&create("a.md")).reason,
        "has seen text from a.example, and is about to write",
    );
    assert_says(
        run.private().decide(&http("GET https://a.example")).reason,
        "Always; this run has read",
    );
}

#[test]
fn a_remembered_write_covers_its_folder_and_no_other() {
    let mut run = Run::ruled("");
    let first = create("notes/new/ notes/new/a.md notes/new/x/b.md");
    assert_eq!(
        run.decide(&first).scopes.iter().map(ToString::to_string).collect::<Vec<_>>(),
        ["writes in notes/new/"]
    );
    run.remember(&first);
    assert_eq!(run.decide(&create("notes/new/y/c.md")).basis, Basis::Remembered);
    for paths in ["notes/a.md", "notes/newer/a.md", "notes/new/a.md b.md"] {
        assert_eq!(run.verdict(&create(paths)), Ask, "{paths}");
    }
}

#[test]
fn a_diff_over_many_folders_cannot_be_remembered() {
    for (folders, scopes) in [(16, 16), (17, 0), (5000, 0)] {
        let paths: Vec<_> = (0..folders).map(|n| format!("{n}/a.md")).collect();
        let decision = Run::ruled("").decide(&create(&paths.join(" ")));
        assert_eq!((decision.verdict, decision.scopes.len()), (Ask, scopes));
    }
}

#[test]
fn a_remembered_request_covers_its_method_origin_and_prefix() {
    let mut run = Run::ruled("");
    run.remember(&http("POST https://a.example/api/refunds"));
    assert_eq!(run.remembered[0].scope.to_string(), "POST https://a.example/api/refunds/**");
    for (text, expected) in [
        ("POST https://a.example/api/refunds/7?x", Allow),
        ("POST https://a.example/api/refunds2", Ask),
        ("POST https://a.example/api/refunds/..%2Fusers", Ask),
        ("PUT https://a.example/api/refunds", Ask),
        ("POST https://b.example/api/refunds", Ask),
    ] {
        assert_eq!(run.verdict(&http(text)), expected, "{text}");
    }
}

#[test]
fn a_remembered_answer_binds_the_digest_and_whether_the_run_was_private() {
    for action in [create("a.md"), http("POST https://a.example/x")] {
        let mut run = Run::ruled("");
        run.remember(&action);
        assert_eq!(run.verdict(&action), Allow);
        run = run.private();
        assert_eq!(run.verdict(&action), Ask);
        run.remember(&action);
        assert_eq!(run.verdict(&action), Allow);
        run.remembered.iter_mut().for_each(|answer| answer.digest = "d0".into());
        assert_eq!(run.verdict(&action), Ask);
    }
}

#[test]
fn an_ask_that_the_config_spells_out_is_asked_every_time() {
    let mut run = Run::ruled(r#"{ action: write, when: "path == 'b.md'", then: ask }"#);
    assert!(run.decide(&create("a.md b.md c.md")).scopes.is_empty());
    run.remember(&create("a.md"));
    assert_eq!(run.verdict(&create("c.md")), Allow);
    assert_eq!(run.decide(&create("a.md b.md")).basis, Basis::Rule(0));
}
