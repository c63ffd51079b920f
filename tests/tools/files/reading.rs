//! Pages, line numbers, encodings and documents.

use std::fs;

use serde_json::{Value, json};

use super::{failure, output, utf16, workspace};
use crate::runs::assert_has;
use crate::support::{Workspace, repository};

/// Each page, got by making the call that the one before it asks for.
fn pages(workspace: &Workspace, mut args: Value) -> Vec<String> {
    let mut pages = Vec::new();
    loop {
        let result = output(workspace, "read_file", args);
        let Some((page, note)) = result.rsplit_once("\n[Cut ") else {
            pages.push(result);
            return pages;
        };
        let (_, call) = note.split_once("call read_file with ").unwrap();
        args = serde_json::from_str(call.strip_suffix(']').unwrap()).unwrap();
        pages.push(page.to_owned());
    }
}

#[test]
fn the_pages_of_one_long_line_add_up_to_it() {
    let line = format!("[{}0]", "\"汉🙂é\",".repeat(110_000));
    let pages = pages(&workspace(&[("a \"b\".json", &line)]), json!({ "path": "a \"b\".json" }));
    assert_eq!(pages.len(), 21);
    assert!(pages.concat() == line);
}

#[test]
fn later_pages_keep_the_range_and_the_numbers() {
    let line = |n| format!("{n} {}\r\n", "汉".repeat(100));
    let text: String = (1..=4000).map(line).collect();
    let workspace = workspace(&[]).file("a", utf16(&text));
    let args = json!({ "path": "a", "start_line": 9, "end_line": 3600, "line_numbers": true });
    let pages = pages(&workspace, args);
    assert!(pages.len() > 1 && pages.iter().all(|page| page.ends_with('\n')));
    assert!(pages.concat() == (9..=3600).map(|n| format!("{n}\t{}", line(n))).collect::<String>());
}

#[test]
fn a_place_inside_a_character_or_past_the_end_is_handled() {
    let workspace = workspace(&[("a", "汉字\n")]);
    assert_eq!(output(&workspace, "read_file", json!({ "path": "a", "start_byte": 1 })), "字\n");
    let past = failure(&workspace, "read_file", json!({ "path": "a", "start_byte": u64::MAX }));
    assert_has(past, "ends at line 1, after 7 bytes");
}

#[test]
fn a_document_is_read_as_text_and_never_overwritten_with_it() {
    let sample = |name| fs::read(repository("plugins/documents/samples").join(name)).unwrap();
    let workspace = workspace(&[]).file("scan.pdf", sample("scanned.pdf"));
    for (path, word) in
        [("report.pdf", "heron"), ("plan.docx", "twelve"), ("prices.xlsx", "walrus")]
    {
        workspace.write(path, sample(path));
        let text = output(&workspace, "read_file", json!({ "path": path }));
        assert_has(text.to_lowercase(), word);
        let rest = output(&workspace, "read_file", json!({ "path": path, "start_line": 2 }));
        assert_eq!(rest, text.split_once('\n').unwrap().1);

        let edit = json!({ "path": path, "old_text": word, "new_text": "x" });
        assert_has(failure(&workspace, "edit_file", edit), "only plain text can be edited");
        let write = json!({ "path": path, "content": text });
        assert_has(failure(&workspace, "write_file", write), "would destroy");
        assert!(fs::read(workspace.path(path)).unwrap() == sample(path));
    }
    assert_has(failure(&workspace, "read_file", json!({ "path": "scan.pdf" })), "OCR");

    let file = fs::File::options().write(true).open(workspace.path("report.pdf")).unwrap();
    file.set_len(51 << 20).unwrap();
    assert_has(failure(&workspace, "read_file", json!({ "path": "report.pdf" })), "over 50 MiB");
}
