//! Grants on files, and what is hidden.

use paddock_policy::Verdict::{Allow, Ask, Deny};
use paddock_policy::{Basis, MissingGrant, PathPattern, Visibility};

use crate::support::{Run, assert_says, create, delete, moved, path, read};

#[test]
fn patterns_mean_what_users_expect() {
    for (pattern, inside, outside) in [
        ("notes", "notes notes/a.md notes/x/y.md", "notes2/a.md x/notes/a.md Notes/a.md"),
        ("notes/", "notes notes/x/y.md", "notes.md"),
        ("./notes/**", "notes notes/x/y.md", "other/a.md"),
        ("/data/**", "data/a.csv", "database/a.csv"),
        ("**/*.md", "a.md x/y/a.md", "a.txt a.md/b.txt"),
        ("notes/*", "notes/a.md notes/x", "notes notes/x/y.md"),
        ("*.md", "a.md", "x/a.md"),
        ("*/drafts", "a/drafts/x.md", "a/b/drafts/x.md"),
        ("20*/", "2024/a.md", "1999/a.md"),
        ("a/**/z/**/*.rs", "a/z/m.rs a/b/c/z/d/m.rs", "a/b/m.rs"),
        ("README.md", "README.md", "README.md.bak x/README.md"),
        ("笔记/?月.md", "笔记/一月.md", "笔记/十一月.md"),
        ("[éa-c].{md,txt}", "é.md b.txt", "d.md é.rs"),
        ("[!a]", "b", "a"),
        (r"a\*\[1\].md", "a*[1].md", "ab1.md"),
        ("a(b)+$.md", "a(b)+$.md", "abb.md"),
        (".", "a x/y", ".env"),
    ] {
        let parsed: PathPattern = pattern.parse().unwrap();
        for (paths, expected) in [(inside, true), (outside, false)] {
            for text in paths.split(' ') {
                assert_eq!(parsed.covers(&path(text)), expected, "{pattern} on {text}");
            }
        }
    }
}

#[test]
fn a_pattern_that_cannot_mean_anything_names_the_cure() {
    for (pattern, cure) in [
        ("", "`**`"),
        ("../shared/**", "`mounts`"),
        ("~/notes", "`mounts`"),
        ("notes/**.md", "notes/**/*.md"),
        (r"notes\a.md", "separated by `/`"),
        ("!notes", "`hide`"),
        ("https://example.com/**", "`http`"),
        ("a[bc", "never closed"),
        ("[z-a]", "backwards"),
        ("{a/b,c}", "before the next `/`"),
        (&"*/".repeat(40), "32 segments"),
        (&"a".repeat(9000), "8,192"),
    ] {
        assert_says(pattern.parse::<PathPattern>().unwrap_err(), cure);
    }
}

#[test]
fn folders_on_the_way_to_a_grant_are_passages() {
    let policy = Run::granted("read: [a/b/*.md], write: [w/x]").policy;
    for (text, expected) in [
        (".", Visibility::Passage),
        ("a/b", Visibility::Passage),
        ("a/b/c.md", Visibility::Granted),
        ("a/b/c.txt", Visibility::Hidden),
        ("a/c", Visibility::Hidden),
        ("w/x/y", Visibility::Granted),
    ] {
        assert_eq!(policy.visibility("p", &path(text)), expected, "{text}");
        assert_eq!(policy.visibility("stranger", &path(text)), Visibility::Hidden);
    }
}

#[test]
fn outside_the_grants_no_rule_helps_and_the_missing_grant_is_named() {
    let run = Run::new(
        "plugins: { p: { read: [notes] } }
rules: [{ action: read, then: allow }, { action: write, then: allow }]",
    );
    assert_eq!(run.verdict(&read("notes/a.md")), Allow);
    for (action, grant) in [
        (read("x/[1].md"), r#"read: ["x/\\[1\\].md"]"#),
        (create("notes/new/ notes/new/a.md"), r#"write: ["notes/new/a.md"]"#),
    ] {
        let decision = run.decide(&action);
        assert_eq!((decision.verdict, decision.basis), (Deny, Basis::NotGranted));
        assert_eq!(decision.missing_grant.unwrap().to_string(), grant);
    }
}

#[test]
fn secrets_stay_hidden_at_any_depth_until_named_literally() {
    let wide = Run::granted("write: ['**', '**/.env*', '**/*.pem', app]");
    for text in [
        ".env",
        "app/.env.local",
        "app/.ENV",
        "a/b/.git/config",
        ".g\u{200c}it/config",
        ".ssh/config",
        "backup/id_ed25519",
        "tls/server.pem",
        "tls/server.KEY",
    ] {
        assert_eq!(wide.decide(&read(text)).basis, Basis::Hidden, "{text}");
        assert_eq!(wide.policy.visibility("p", &path(text)), Visibility::Hidden);
        assert!(!wide.policy.may_write("p", &path(text)));
        assert!(wide.policy.is_hidden_from_any(&path(text)));
        assert_eq!(Run::granted(&format!("read: ['{text}']")).verdict(&read(text)), Allow);
    }
    for text in [".gitignore", ".github/ci.yml", "env.md", "id_rsa.pub", "keys.md"] {
        assert_eq!(wide.verdict(&read(text)), Allow, "{text}");
    }
}

#[test]
fn naming_one_secret_uncovers_no_other() {
    let run = Run::granted("read: ['**/.env', .ssh]");
    assert_eq!(run.verdict(&read("app/.env")), Allow);
    assert_eq!(run.verdict(&read(".ssh/config")), Allow);
    for text in ["app/.env.local", ".git/.env", ".ssh/id_rsa"] {
        assert_eq!(run.verdict(&read(text)), Deny, "{text}");
    }
}

#[test]
fn no_grant_makes_a_git_folder_writable() {
    let run = Run::granted("write: ['**', .git, sub/.GIT]");
    assert_eq!(run.verdict(&read(".git/HEAD")), Allow);
    assert_eq!(run.verdict(&create(".gitignore")), Ask);
    for action in [create(".git/hooks/pre-commit"), create("sub/.GIT"), moved(".git/HEAD", "x")] {
        let decision = run.decide(&action);
        assert_eq!((decision.verdict, decision.missing_grant), (Deny, None));
    }
}

#[test]
fn hide_beats_any_grant_whatever_the_case_or_unicode_form() {
    let run = Run::new(
        "hide: [Café, 'logs/*', straße]
plugins: { p: { write: ['**', Café/menu.md], hide: ['**/*.bak'] }, q: { read: ['**'] } }",
    );
    for text in ["Café/menu.md", "CAFE\u{301}/a", "logs/2024/a.txt", "STRASSE", "x/a.BAK/inner"] {
        for action in [read(text), create(text), delete(text), moved(text, "out")] {
            let decision = run.decide(&action);
            assert_eq!((decision.basis, decision.missing_grant), (Basis::Hidden, None), "{text}");
            assert_says(decision.reason, "no grant can allow it");
        }
        assert_eq!(run.policy.visibility("p", &path(text)), Visibility::Hidden);
        assert!(!run.policy.may_create_folder("p", &path(text)));
    }
    assert_eq!(run.verdict(&read("Cafeteria/a")), Allow);
    assert_eq!(run.policy.visibility("q", &path("a.bak")), Visibility::Granted);
    assert!(run.policy.is_hidden_from_any(&path("a.bak")));
    assert!(!run.policy.is_hidden_from_any(&path("a.md")));
}

#[test]
fn only_new_folders_may_lie_on_the_way_to_a_write_grant() {
    let run = Run::granted("write: [out/2024/*.md]");
    assert_eq!(run.verdict(&create("out/ out/2024/ out/2024/a.md")), Ask);
    assert!(run.policy.may_create_folder("p", &path("out")));
    assert!(!run.policy.may_write("p", &path("out")));
    for action in [create("out"), delete("out/"), create("out/2025/")] {
        assert_eq!(run.verdict(&action), Deny, "{action:?}");
    }
}

#[test]
fn a_move_needs_to_write_both_ends() {
    let run = Run::granted("read: [in], write: [out]");
    assert_eq!(run.verdict(&moved("out/a", "out/b")), Ask);
    for action in [moved("in/a", "out/a"), moved("out/a", "in/a")] {
        assert_eq!(run.decide(&action).missing_grant, Some(MissingGrant::Write("in/a".into())));
    }
}

#[test]
fn state_needs_its_own_grant_and_never_asks() {
    let with = Run::new("plugins: { p: { state: true } }\nrules: [{ action: write, then: ask }]");
    let without = Run::granted("write: ['**']");
    for action in [create(".state/count"), read(".state/count")] {
        assert_eq!(with.verdict(&action), Allow);
        assert_eq!(without.decide(&action).missing_grant, Some(MissingGrant::State));
    }
    assert_eq!(with.verdict(&moved(".state/count", "count")), Deny);
    assert_eq!(Run { read_only: true, ..with }.decide(&create(".state/a")).basis, Basis::ReadOnly);
}

#[test]
fn public_covers_what_it_names_but_no_secret() {
    let policy = Run::new("public: ['faq/**']").policy;
    assert!(policy.is_public(&path("faq")) && policy.is_public(&path("faq/a.md")));
    assert!(!policy.is_public(&path("notes/a.md")) && !policy.is_public(&path("faq/.env")));
}

#[test]
fn a_rule_on_file_names_can_leave_the_folders_on_the_way_alone() {
    let run = Run::denying("write", "!folder && !path.endsWith('.md')");
    assert_eq!(run.holds(&create("notes/new/ notes/new/a.md")), Ok(false));
    assert_eq!(run.holds(&create("notes/new/ notes/new/a.sh")), Ok(true));
}

#[test]
fn a_listed_folder_is_private_unless_a_grant_spells_it_out() {
    let run = Run::new("public: [faq]\nplugins: { p: { read: [faq, 'a/b/*/*.md'] } }");
    for (entry, private) in
        [("a", false), ("a/b", false), ("faq/x", false), ("a/b/acme", true), ("a/b/c/d.md", true)]
    {
        assert_eq!(run.policy.is_private_entry("p", &path(entry)), private, "{entry}");
    }
}

#[test]
fn no_wildcard_reaches_the_store_or_config_of_a_nested_workspace() {
    let run = Run::granted("write: ['**'], read: [named/paddock.yaml]");
    for file in ["a/.paddock/runs.db", "a/paddock.yaml", "a/Paddock.yml", "a/paddock.lock"] {
        assert_eq!((run.verdict(&read(file)), run.verdict(&create(file))), (Deny, Deny), "{file}");
    }
    assert_eq!(run.verdict(&read("a/paddock.md")), Allow);
    assert_eq!(run.verdict(&read("named/paddock.yaml")), Allow);
}
