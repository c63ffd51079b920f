use std::path::Path;

use crate::note::Note;
use crate::{archived, omitted};

const WEEK: &str = "# Mon\n\n## To do\n\n- a\n\n```\n# code\n```\n\n# 周二\n## To do\n- b";

#[test]
fn a_section_is_found_by_its_path_or_the_end_of_it() {
    let note = Note(WEEK.into());
    assert_eq!(note.part(Some("周二 > to do")), Ok("## To do\n- b"));
    assert_eq!(note.part(Some("# Mon")), Ok("# Mon\n\n## To do\n\n- a\n\n```\n# code\n```"));
    assert_eq!(note.part(Some("")), Ok(WEEK));
}

#[test]
fn an_unclear_heading_gets_the_choices() {
    let note = Note(WEEK.into());
    assert!(note.part(Some("To do")).unwrap_err().ends_with("- Mon > To do\n- 周二 > To do"));
    assert!(note.part(Some("code")).unwrap_err().contains("There are:\n- Mon\n"));
}

#[test]
fn an_update_leaves_the_rest_as_it_was_saved() {
    for (before, heading, content, append, after) in [
        ("# A\n\na\n\n# B\nb", Some("A"), "x", false, "# A\n\nx\n\n# B\nb"),
        ("# A\n\na\n\n# B\nb", Some("A"), "# A\n\nx\n", false, "# A\n\nx\n\n# B\nb"),
        ("# A\n- a\n# B\nb", Some("A"), "- x", true, "# A\n- a\n- x\n\n# B\nb"),
        ("# A", Some("A"), "x", true, "# A\nx\n"),
        ("# A\n\n# B\n", Some("A"), "x", false, "# A\nx\n\n# B\n"),
        ("\u{feff}# A\r\na\r\n", Some("A"), "x\ny", false, "\u{feff}# A\r\nx\r\ny\r\n"),
        ("\u{feff}a\r\n", None, "x", false, "\u{feff}x\r\n"),
        ("---\nk: v\n---\na", None, "x", true, "---\nk: v\n---\na\nx\n"),
    ] {
        assert_eq!(Note(before.into()).updated(heading, content, append).unwrap(), after);
    }
}

#[test]
fn a_heading_is_found_with_or_without_its_markup() {
    for (heading, title) in [
        ("## **Plan** for May", "Plan for May"),
        ("## __Plan__ `for` ~~May~~ ##", "plan  for may"),
        ("## [Plan](p.md) for [May][m] {#plan}", "Plan for May"),
        ("## [[Plan]] for [[2031-05|May]]", "Plan for May"),
        ("## <b>Plan</b><br>for&nbsp;==May==", "Plan for May"),
        ("*Plan* for May\n---", "Plan for May"),
        (r"## Q&amp;A \*2\*", "Q&A *2*"),
        ("## __init__", "init"),
        ("## #1 `Vec<T>`", "#1 Vec<T>"),
        ("## Cafe\u{301}", "CAFÉ"),
        ("## Ann’s plan（2）", "Ann's plan(2)"),
    ] {
        let text = |body| format!("# Top\n\n{heading}\n{body}\n\n## Other\n[m]: may.md\n");
        let note = Note(text("old"));
        for wanted in [
            title,
            heading,
            heading.trim_start_matches("## "),
            &format!("*Top* > {}", title.replace('<', r"\<")),
        ] {
            assert_eq!(note.part(Some(wanted)), Ok(&*format!("{heading}\nold")), "{wanted}");
            assert_eq!(note.updated(Some(wanted), "new", false), Ok(text("new")));
        }
    }
}

#[test]
fn headings_that_differ_only_in_punctuation_are_told_apart() {
    let note = Note("# C++\n1\n# a_b\n2\n# ab\n3\n# **X**\n4\n# *X*\n5".into());
    assert_eq!(note.part(Some("`a_b`")), Ok("# a_b\n2"));
    assert_eq!(note.part(Some("ab")), Ok("# ab\n3"));
    assert_eq!(note.part(Some("*X*")), Ok("# *X*\n5"));
    assert!(note.part(Some("X")).unwrap_err().contains("fits several"));
    assert!(note.part(Some("C#")).unwrap_err().contains("no heading is"));
}

#[test]
fn a_heading_that_is_repeated_without_its_markup_is_not_doubled() {
    let note = Note("## **Plan**\nold\n".into());
    assert_eq!(note.updated(Some("Plan"), "## Plan\n\nnew", false).unwrap(), "## **Plan**\nnew\n");
    let nested = note.updated(Some("Plan"), "### Plan\nnew", false).unwrap();
    assert_eq!(nested, "## **Plan**\n### Plan\nnew\n");
}

#[test]
fn data_that_the_model_never_saw_survives_its_edit() {
    let image = |line: &str| format!("![x](data:image/png;base64,{})", [line; 9].join("\r\n"));
    let (one, two) = (image(&"QUJD".repeat(19)), image(&"REVG".repeat(19)));
    let note = Note(format!("# A\r\n{one} old {two}\r\n"));
    let shown = omitted::omit(note.part(None).unwrap());
    assert!(shown.len() < 100 && shown.contains("![x](data:omitted-"), "{shown}");
    let edited = note.updated(None, &shown.replace("old", "new"), false);
    assert_eq!(edited.unwrap(), note.0.replace("old", "new"));
    let elsewhere = Note("# B\n".into()).updated(None, &shown, true);
    assert!(elsewhere.unwrap_err().contains("not in this note"));
}

#[test]
fn the_archive_lies_in_the_top_folder() {
    assert_eq!(archived("/notes/june/a.md").unwrap(), Path::new("notes/archive/june/a.md"));
    assert_eq!(archived("./a.md").unwrap(), Path::new("archive/a.md"));
    assert!(archived("notes/x/../archive/a.md").unwrap_err().contains("already"));
}
