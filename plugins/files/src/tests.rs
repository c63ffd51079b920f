use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::change::{delete_file, move_file, write_file};
use crate::{MIB, PLUGIN};

fn call(tool: &str, arguments: Value) -> Result<String, String> {
    PLUGIN.call(tool, &arguments.to_string())
}

fn read_file(path: String, start: Option<u32>, end: Option<u32>) -> Result<String, String> {
    call("read_file", json!({ "path": path, "start_line": start, "end_line": end }))
}

struct Folder(TempDir);

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(TempDir::new().unwrap());
        for (name, content) in files {
            write_file(folder.path(name), (*content).into()).unwrap();
        }
        folder
    }

    fn path(&self, name: &str) -> String {
        format!("{}/{name}", self.0.path().display())
    }

    fn read(&self, name: &str) -> Result<String, String> {
        read_file(self.path(name), None, None)
    }

    fn list(&self, name: &str, recursive: bool) -> String {
        let arguments = json!({ "path": self.path(name), "recursive": recursive });
        call("list_files", arguments).unwrap().replace(&self.path(""), "")
    }

    fn search(&self, query: &str) -> String {
        let arguments = json!({ "query": query, "path": self.path("") });
        call("search_files", arguments).unwrap().replace(&self.path(""), "")
    }
}

#[track_caller]
fn assert_refused(result: Result<String, String>, words: &str) {
    let error = result.unwrap_err();
    assert!(error.contains(words), "{error}");
}

#[test]
fn a_text_file_comes_back_exactly() {
    for content in ["", "no newline", "\u{feff}你好\r\n\r\n"] {
        assert_eq!(Folder::with(&[("deep/er/a", content)]).read("deep/er/a").unwrap(), content);
    }
}

#[test]
fn a_range_of_lines_is_inclusive() {
    let folder = Folder::with(&[("a", "1\r\n2\r\n3")]);
    let lines = |start, end| read_file(folder.path("a"), start, end);
    assert_eq!(lines(Some(2), Some(2)).unwrap(), "2\r\n");
    assert_eq!(lines(Some(2), None).unwrap(), "2\r\n3");
    assert_eq!(lines(Some(0), Some(1)).unwrap(), "1\r\n");
    assert_refused(lines(Some(4), None), "ends at line 3");
    assert_refused(lines(Some(u32::MAX), None), "ends at line 3");
    assert_refused(lines(Some(3), Some(2)), "comes before");
}

#[test]
fn what_cannot_be_read_says_why() {
    let huge = "line\n".repeat(MIB / 4);
    let folder = Folder::with(&[("d/binary", "a\0b"), ("huge", &huge)]);
    fs::write(folder.path("latin1"), b"caf\xe9").unwrap();
    assert_refused(folder.read("d/binary"), "binary");
    assert_refused(folder.read("latin1"), "saved as UTF-8");
    assert_refused(folder.read("d"), "is a folder");
    assert_refused(folder.read("missing"), "does not exist");
    assert!(folder.read("huge").unwrap().contains("line\n\n[Cut before line 13108. "));
    assert_eq!(read_file(folder.path("huge"), Some(250_000), Some(250_000)).unwrap(), "line\n");
}

#[test]
fn listings_are_sorted_and_give_usable_paths() {
    let folder = Folder::with(&[("c", ""), ("b/y", ""), ("b/x", ""), ("a", "")]);
    assert_eq!(folder.list("", false), "a\nb/\nc");
    assert_eq!(folder.list("", true), "a\nb/\nb/x\nb/y\nc");
    assert_eq!(folder.list("b/", false), "b/x\nb/y");
    assert_eq!(folder.list("a", false), "a");
}

#[test]
fn long_listings_and_searches_say_that_they_stopped() {
    let folder = Folder::with(&[]);
    (0..1001).for_each(|i| fs::write(folder.path(&i.to_string()), "hit").unwrap());
    for (output, shown) in [(folder.list("", false), 1000), (folder.search("hit"), 100)] {
        assert_eq!(output.lines().position(|line| line.starts_with("[Stopped")), Some(shown));
    }
}

#[test]
fn search_ignores_case_and_binary_files() {
    let folder = Folder::with(&[
        ("a", "\u{feff}ÉTÉ\r\nhiver\r\n  un été\r\n"),
        ("b", "été\0"),
        ("d/été.md", ""),
    ]);
    assert_eq!(folder.search("Été"), "a:1: ÉTÉ\na:3: un été\nd/été.md");
    assert!(folder.search("printemps").starts_with("No matches"));
    assert_refused(call("search_files", json!({ "query": "" })), "one line");
}

#[test]
fn a_long_line_is_cut_around_its_match() {
    let padding = "İ".repeat(40_000);
    let found = Folder::with(&[("a", &format!("{padding}needle{padding}"))]).search("needle");
    assert_eq!(found, format!("a:1: …{}needle{}…", "İ".repeat(50), "İ".repeat(144)));
}

#[cfg(unix)]
#[test]
fn a_link_to_a_parent_is_not_entered() {
    let folder = Folder::with(&[("a", "hit")]);
    std::os::unix::fs::symlink(".", folder.path("loop")).unwrap();
    assert_eq!(folder.search("hit"), "a:1: hit");
}

#[test]
fn an_edit_lands_in_the_file() {
    let folder = Folder::with(&[("a", "one\r\ntwo\r\n")]);
    let arguments = json!({ "path": folder.path("a"), "old_text": "two\n", "new_text": "2\n" });
    let report = call("edit_file", arguments).unwrap();
    assert!(report.ends_with("at line 2."), "{report}");
    assert_eq!(folder.read("a").unwrap(), "one\r\n2\r\n");
}

#[test]
fn a_move_makes_folders_and_never_overwrites() {
    let folder = Folder::with(&[("a", "A"), ("b", "B")]);
    let rename = |from, to| move_file(folder.path(from), folder.path(to));
    assert_refused(rename("a", "b"), "already exists");
    assert_refused(rename("missing", "x/y"), "does not exist");
    rename("a", "new/a").unwrap();
    assert_refused(rename("b", "new"), "whole new path");
    assert_eq!(folder.list("", true), "b\nnew/\nnew/a");
    assert_eq!(folder.read("b").unwrap(), "B");
}

#[test]
fn a_folder_is_deleted_only_when_empty() {
    let folder = Folder::with(&[("d/a", "")]);
    assert_refused(delete_file(folder.path("d")), "not empty");
    delete_file(folder.path("d/a")).unwrap();
    delete_file(folder.path("d")).unwrap();
    assert_refused(delete_file(folder.path("d")), "does not exist");
}
