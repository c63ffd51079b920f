//! What holds for any input, tried on seeded random ones.

use paddock_policy::{
    Action, ChangeKind, HttpGrant, MissingGrant, PathPattern, Rule, Verdict, Visibility,
};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::json;

use crate::suggest::suggested;
use crate::support::{Run, change, http, path, read};

const NAME_PIECES: &[&str] = &[
    "a", "B", "é", "e\u{301}", "笔", "😀", "*", "**", "?", "[", "]", "{", "}", ",", "\\", "!", "~",
    " ", "\"", "'", "#", ":", "\n", "\t", "\u{202e}", "\u{85}", ".env", "x.pem", "/a", "/*", "/!",
];
const URL_PIECES: &[&str] = &[
    "a", "/", "/", "*", "**", "%2A", "%2F", "%2e", "%25", "%", "..", ";", "é", "%ff", " ", "{",
    "[", "\\", "'", "?q=1", "#f", "@",
];

fn each_case(count: usize, mut case: impl FnMut(&mut StdRng)) {
    let mut rng = StdRng::seed_from_u64(7);
    (0..count).for_each(|_| case(&mut rng));
}

fn text(rng: &mut StdRng, pieces: &[&str], most: usize) -> String {
    (0..rng.random_range(1..=most)).map(|_| *pieces.choose(rng).unwrap()).collect()
}

fn action(rng: &mut StdRng) -> Action {
    let name = text(rng, NAME_PIECES, 5);
    match rng.random_range(0..3) {
        0 => read(&name),
        1 => Action::Write { changes: vec![change(&name, ChangeKind::Changed)] },
        _ => {
            let start =
                ["GET https://a.example.", "PUT http://[::1]:81", "POST https://例え.jp:8443"];
            let header = ["", "", "\nx-http-method: DELETE"].choose(rng).unwrap();
            http(&format!("{}/{}{header}", start.choose(rng).unwrap(), text(rng, URL_PIECES, 6)))
        }
    }
}

#[test]
fn a_missing_grant_once_pasted_allows_the_action() {
    each_case(2000, |rng| {
        let action = action(rng);
        let grant = Run::default().decide(&action).missing_grant.unwrap();
        let run = Run::granted(&grant.to_string());
        assert_ne!(run.verdict(&action), Verdict::Deny, "{grant} for {action:?}");
    });
}

#[test]
fn a_missing_grant_covers_no_other_name() {
    each_case(2000, |rng| {
        let [own, other] = [(); 2].map(|()| path(&text(rng, NAME_PIECES, 2)));
        let refusal = Run::default().decide(&Action::Read { path: own.clone() });
        let Some(MissingGrant::Read(grant)) = refusal.missing_grant else { panic!("{own}") };
        let covered = grant.parse::<PathPattern>().unwrap().covers(&other);
        assert!(!covered || other.below(&own).is_some(), "{grant} covers {other}");
    });
}

#[test]
fn a_suggestion_once_pasted_allows_exactly_what_the_run_was_allowed() {
    let run = Run::granted("write: ['**'], http: ['* https://a.example', '* http://[::1]:81']");
    each_case(300, |rng| {
        let actions = [(); 4].map(|()| action(rng));
        let yaml = suggested(&run, &actions);
        let pasted = Run::new(&yaml);
        for action in &actions {
            assert_eq!(pasted.verdict(action), run.verdict(action), "{action:?}\n{yaml}");
        }
    });
}

/// The meaning of a pattern made of `a`, `b`, `*` and `**`, spelled out by backtracking.
fn fits(pattern: &[&str], names: &[&str]) -> bool {
    match (pattern, names) {
        (["**", rest @ ..], _) => (0..=names.len()).any(|skip| fits(rest, &names[skip..])),
        ([first, rest @ ..], [name, names @ ..]) => {
            [*name, "*"].contains(first) && fits(rest, names)
        }
        _ => pattern.is_empty() && names.is_empty(),
    }
}

#[test]
fn matching_agrees_with_a_plain_model_and_every_granted_path_can_be_reached() {
    each_case(1000, |rng| {
        let pattern = text(rng, &["a/", "b/", "*/", "**/"], 5) + ["*", "**"].choose(rng).unwrap();
        let (file, run) =
            (path(&text(rng, &["a/", "b/"], 6)), Run::granted(&format!("read: ['{pattern}']")));
        let expected = fits(&Vec::from_iter(pattern.split('/')), &Vec::from_iter(file.segments()));
        assert_eq!(
            run.policy.visibility("p", &file) == Visibility::Granted,
            expected,
            "{pattern} {file}"
        );
        assert_eq!(run.verdict(&read(file.as_str())) == Verdict::Allow, expected);
        for folder in std::iter::successors(file.parent(), |folder| folder.parent()) {
            assert!(!expected || run.policy.visibility("p", &folder) != Visibility::Hidden);
        }
    });
}

#[test]
fn privacy_and_stricter_rules_never_loosen_a_decision() {
    let rule = |rng: &mut StdRng, thens: &[&str]| {
        let action = ["read", "write", "http"].choose(rng).unwrap();
        let when = ["true", "false", "args.missing"].choose(rng).unwrap();
        format!("{{ action: {action}, when: '{when}', then: {} }},", thens.choose(rng).unwrap())
    };
    each_case(300, |rng| {
        let rules: String = (0..2).map(|_| rule(rng, &["allow", "ask", "deny"])).collect();
        let stricter = Run::ruled(&(rule(rng, &["ask", "deny"]) + &rules));
        let (run, action) = (Run::ruled(&rules), action(rng));
        assert!(stricter.verdict(&action) >= run.verdict(&action), "{rules}");
        assert!(run.clone().private().verdict(&action) >= run.verdict(&action), "{rules}");
    });
}

#[test]
fn any_text_is_parsed_or_refused_without_a_panic() {
    let cel = [
        "args", ".a", "(", ")", "[", "]", "'", "é", "\\", "1", "+", "==", "?", ":", "!", "has(",
        "{", "}", "\n",
    ];
    let mut refused = 0;
    each_case(500, |rng| {
        let rule = json!({ "action": "call", "then": "deny", "when": text(rng, &cel, 6) });
        refused += usize::from(serde_json::from_value::<Rule>(rule).is_err());
        refused += usize::from(text(rng, NAME_PIECES, 6).parse::<PathPattern>().is_err());
        refused += usize::from(
            format!("GET https://{}", text(rng, URL_PIECES, 6)).parse::<HttpGrant>().is_err(),
        );
        let turn = text(rng, &["https://", "a", "笔", ".", ")", "é", " ", "。"], 8);
        assert_eq!(
            Run::ruled("").private().typed(&turn).verdict(&http("GET https://b.example")),
            Verdict::Ask
        );
    });
    assert!((500..1500).contains(&refused), "{refused}");
}
