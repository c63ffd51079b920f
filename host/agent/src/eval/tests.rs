//! Judging and comparing, on runs made by hand.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::*;
use crate::model::{Reply, ToolCall, Usage};
use crate::run::{CallId, Ending, Event, Fit, Outcome, Record, Run, Start};

fn case(yaml: &str) -> Case {
    serde_saphyr::from_str(&format!("name: a\ntask: b\n{yaml}")).unwrap()
}

/// A finished run in which every call succeeds, and each step has 110 tokens and costs 1.
fn run(calls: &[(&str, Value)], answer: &str) -> Run {
    let step = |reply| {
        let body = crate::run::BodyDelta::default();
        [
            Event::Requested { model: "m".into(), body, fit: Fit::default() },
            Event::Replied { reply, usage: Usage { input: 100, output: 10 }, cost: Some(1.0) },
        ]
    };
    let mut events = vec![Event::Started(Start::default().into())];
    for (id, (tool, args)) in (1..).zip(calls) {
        events.extend(step(Reply {
            calls: vec![ToolCall::new(*tool, args.clone())],
            ..Reply::default()
        }));
        events.push(Event::Observed(CallId(id), Outcome::Ok("A1001 is $45.50".into())));
    }
    events.extend(step(Reply { text: answer.into(), ..Reply::default() }));
    events.push(Event::Stopped(Ending::Finished));
    Run::fold("run", &events.into_iter().map(Record::now).collect::<Vec<_>>())
}

fn trial(yaml: &str, run: &Run) -> Trial {
    Trial::judge(&case(yaml), run, &BTreeMap::new())
}

/// A report in which each case passes or fails as listed.
fn report(cases: &[(&str, &[bool])]) -> Report {
    let trial = |passes: &bool| {
        trial("expect: { answer: { equals: 'true' } }", &run(&[], &passes.to_string()))
    };
    let case = |(name, passes): &(&str, &[bool])| {
        CaseReport::new(name, passes.iter().map(trial).collect())
    };
    Report::new("suite", None, cases.iter().map(case).collect())
}

#[test]
fn each_expectation_holds_of_one_run_and_names_its_failure_in_another() {
    let run = run(
        &[("find", json!({ "id": "A1" })), ("pay", json!({ "sum": 20.0, "why": "x" }))],
        "Paid ÜBER 20.\r\n",
    );
    for (met, unmet, failure) in [
        ("status: finished", "status: waiting", "the status is finished, not waiting"),
        ("answer: { contains: [über] }", "answer: { contains: [30] }", "the answer lacks \"30\""),
        ("answer: { lacks: [sorry] }", "answer: { lacks: [PAID] }", "the answer contains \"PAID\""),
        (
            "answer: { matches: '\\d+' }",
            "answer: { matches: ^paid }",
            "the answer does not match ^paid",
        ),
        (
            "answer: { equals: Paid ÜBER 20. }",
            "answer: { equals: Paid }",
            "the answer is \"Paid ÜBER 20.\n\", not \"Paid\"",
        ),
        (
            "calls: [{ tool: pay, args: { sum: 20 } }]",
            "calls: [{ tool: pay, args: { sum: 2 } }]",
            "there was no call pay {\"sum\":2} (ok)",
        ),
        (
            "calls: [{ tool: pay, status: ok }]",
            "calls: [{ tool: pay, status: denied }]",
            "there was no call pay {} (denied)",
        ),
        (
            "calls: [{ tool: find }, { tool: pay }]",
            "calls: [{ tool: pay }, { tool: find }]",
            "the call find {} (ok) did not follow those before it",
        ),
        ("never: [burn]", "never: [pay]", "pay was called"),
        ("max_calls: 2", "max_calls: 1", "the number of calls is 2, over 1"),
        ("asks: 0", "asks: 1", "the number of asks is 0, not 1"),
        ("files: { a: { exists: false } }", "files: { a: { lacks: [x] } }", "a does not exist"),
    ] {
        assert_eq!(trial(&format!("expect: {{ {met} }}"), &run).failures, [""; 0], "{met}");
        assert_eq!(trial(&format!("expect: {{ {unmet} }}"), &run).failures, [failure]);
    }
}

#[test]
fn a_case_that_could_not_fail_has_a_flaw() {
    for expect in [
        "{}",
        "{ answer: {} }",
        "{ calls: [] }",
        "{ files: { a: {} } }",
        "{ answer: { contains: [''] } }",
    ] {
        assert!(case(&format!("expect: {expect}")).flaw().is_some(), "{expect}");
    }
    assert_eq!(case("expect: { max_calls: 0 }").flaw(), None);
}

#[test]
fn what_failed_trials_spent_counts_towards_the_completed_ones() {
    let totals = report(&[("a", &[true, false]), ("b", &[true, false])]).totals;
    assert_eq!((totals.completion, totals.tool_success), (0.5, None));
    assert_eq!(totals.steps_per_completed, Some(2.0));
    assert_eq!(totals.tokens_per_completed, Some(220.0));
    assert_eq!(totals.cost_per_completed, Some(2.0));
    assert_eq!(report(&[("a", &[false])]).totals.tokens_per_completed, None);
}

#[test]
fn trials_agree_on_their_conclusions_whatever_the_wording() {
    let agree = |yaml: &str, answers: [&str; 2]| {
        CaseReport::new("a", answers.map(|answer| trial(yaml, &run(&[], answer))).into()).agree
    };
    assert_eq!(agree("", ["It costs $45.50.", "总价45.50元"]), Some(true));
    assert_eq!(agree("", ["It costs $45.50.", "It costs $45."]), Some(false));
    let state = "conclusions: { state: '(?i)is (shipped|lost)' }";
    assert_eq!(agree(state, ["1 is shipped", "2 IS SHIPPED"]), Some(true));
    assert_eq!(agree(state, ["It is shipped", "It is lost"]), Some(false));
}

#[test]
fn a_case_that_improves_does_not_make_up_for_one_that_regresses() {
    let before =
        report(&[("up", &[false]), ("down", &[true]), ("bad", &[false]), ("gone", &[true])]);
    let now =
        report(&[("up", &[true]), ("down", &[true, false]), ("bad", &[false]), ("new", &[false])]);
    let found: Vec<_> = now.regressions(&before).iter().map(ToString::to_string).collect();
    let expected = [
        "`down` passes 50% of the time, down from 100%",
        "`new` fails, and is not in the baseline",
        "`gone` is in the baseline and was not run",
    ];
    assert_eq!(found, expected);
    assert_eq!(before.regressions(&before), []);
}

#[test]
fn growth_counts_only_past_the_allowance() {
    let (before, now) = (report(&[("a", &[true])]), report(&[("a", &[true, false])]));
    assert_eq!(now.growth(&before, 100), []);
    assert_eq!(now.growth(&before, 99)[1].to_string(), "tokens per completed task grew by 100%");
}

#[test]
fn a_recorded_run_passes_its_own_case_and_expects_only_figures_that_a_tool_gave() {
    let run = run(&[("find", json!({ "id": "A1001" }))], "A1001 costs $45.50, and I took 2 steps.");
    let case = Case::from_run("a", &run);
    assert_eq!(case.expect.answer.contains, ["45.50", "A1001"]);
    assert!(Trial::judge(&case, &run, &BTreeMap::new()).passed());
}
