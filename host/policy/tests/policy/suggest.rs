//! The least grants for a run.

use paddock_policy::{Action, Verdict, suggest};
use serde_json::json;

use crate::support::{Run, create, delete, http, moved, path, read};

/// The YAML that is suggested after `run` has tried `actions`.
pub(crate) fn suggested(run: &Run, actions: &[Action]) -> String {
    let decisions: Vec<_> = actions.iter().map(|action| run.decide(action)).collect();
    suggest(actions.iter().zip(&decisions).map(|(action, decision)| ("p", action, decision)))
        .to_string()
}

#[test]
fn a_suggestion_holds_what_was_used_and_comments_on_what_was_refused() {
    let run = Run::new(
        "hide: [vault]\nplugins: { p: { write: ['**'], state: true, http: ['* https://a.example'] } }",
    );
    let actions = [
        read("notes/a.md"),
        read("notes/a.md"),
        read("out/b.md"),
        create("out/ out/b.md .state/n"),
        moved("c.md", "d.md"),
        delete("old/x.md"),
        delete("old/"),
        http("GET https://a.example/v1/x?key=1"),
        http("POST https://b.example/y"),
        read("vault/pin"),
    ];
    assert_eq!(
        suggested(&run, &actions),
        r#"plugins:
  p:
    read:
      - "notes/a.md"
    write:
      - "c.md"
      - "d.md"
      - "old"
      - "out/b.md"
    http:
      - "GET https://a.example/v1/x"
      # - "POST https://b.example/y"  # refused
    state: true
    # refused, and no grant would help: "vault/pin is hidden by `hide`, so no grant can allow it""#
    );
}

#[test]
fn a_listed_folder_stands_for_its_files_but_never_widens_a_grant() {
    let run = Run::granted("read: [notes, notes/.env, docs/*]");
    let reads = ["notes/a.md", "notes/.env", "notes/x/b.md", "docs/c.md"].map(read);
    let allowed = run.decide(&reads[0]);
    let mut suggestion = suggest(reads.iter().map(|action| ("p", action, &allowed)));
    for folder in [".", "notes", "docs/sub"] {
        suggestion.add_listing(&run.policy, "p", &path(folder));
    }
    let expected = json!(["docs/c.md", "notes/*", "notes/.env", "notes/x/b.md"]);
    assert_eq!(json!(suggestion)["plugins"]["p"]["read"], expected);
}

#[test]
fn uncommenting_a_refusal_allows_it() {
    let actions = [read("a"), read("b"), create("c"), create(".state/n")];
    let yaml = suggested(&Run::granted("read: [a]"), &actions);
    let allowed =
        |yaml: &str| actions.each_ref().map(|a| Run::new(yaml).verdict(a) != Verdict::Deny);
    assert_eq!(allowed(&yaml), [true, false, false, false]);
    assert_eq!(allowed(&yaml.replace("  # refused", "").replace("# ", "")), [true; 4]);
}

#[test]
fn a_file_name_cannot_smuggle_a_grant_into_a_suggestion() {
    let names = ["x\n    read: ['**']\n#", "vault/\u{2028}    state: true\u{1b}[2J"];
    let yaml = suggested(&Run::new("hide: [vault]"), &names.map(read));
    assert_eq!(yaml.lines().count(), 5, "{yaml}");
    assert!(yaml.is_ascii() && !yaml.contains('\u{1b}'));
    assert_eq!(Run::new(&yaml).verdict(&read("a")), Verdict::Deny);
}

#[test]
fn a_run_that_used_nothing_needs_no_grants() {
    assert_eq!(suggested(&Run::default(), &[]), "plugins: {}");
    assert_eq!(suggested(&Run::default(), &[Action::Call]), "plugins:\n  p:");
}
