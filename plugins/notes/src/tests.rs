use std::path::Path;

use crate::archived;
use crate::note::Note;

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
fn the_archive_lies_in_the_top_folder() {
    assert_eq!(archived("/notes/june/a.md").unwrap(), Path::new("notes/archive/june/a.md"));
    assert_eq!(archived("./a.md").unwrap(), Path::new("archive/a.md"));
    assert!(archived("notes/x/../archive/a.md").unwrap_err().contains("already"));
}
