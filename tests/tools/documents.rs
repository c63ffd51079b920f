//! PDF, Word and Excel files in the index, through the real extractor. Its own tests, in
//! `plugins/documents`, check the text in detail.

use std::fs;

use rusqlite::Connection;
use serde_json::{Value, json};

use crate::support::{Workspace, repository};

fn sample(name: &str) -> Vec<u8> {
    fs::read(repository("plugins/documents/samples").join(name)).unwrap()
}

fn workspace(samples: &[&str]) -> Workspace {
    let workspace = Workspace::new().config("context: { rag: { sources: [docs] } }");
    samples.iter().fold(workspace, |it, name| it.file(&format!("docs/{name}"), sample(name)))
}

fn index(workspace: &Workspace) -> Value {
    workspace.run(["index", "--json"]).succeeds().json()
}

#[test]
fn documents_are_found_by_their_words_with_page_heading_or_sheet() {
    let workspace = workspace(&["report.pdf", "plan.docx", "prices.xlsx", "sparse.xlsx"])
        .file("docs/OLD.XLS", sample("prices.xls"))
        .file("docs/~$plan.docx", "a lock file");
    let report = index(&workspace);
    assert_eq!((&report["files"], &report["skipped"]), (&json!(5), &json!([])));
    for (word, file, heading) in [
        ("heron", "docs/report.pdf", "Page 1"),
        ("报告", "docs/report.pdf", "Page 3"),
        ("twelve", "docs/plan.docx", "Otter plan"),
        ("walrus", "docs/prices.xlsx", "Sheet: Plans"),
        ("far", "docs/sparse.xlsx", "Sheet: Sheet"),
        ("даты", "docs/OLD.XLS", "Sheet: Даты"),
    ] {
        workspace.run(["search", word]).succeeds().stdout_has(file).stdout_has(heading);
    }
}

#[test]
fn one_that_cannot_be_read_is_skipped_with_the_reason() {
    let workspace = workspace(&["bomb.docx", "locked.pdf", "locked.xlsx", "scanned.pdf"])
        .file("docs/cut.docx", &sample("plan.docx")[..9000])
        .file("docs/deep.docx", sample("deep.docx"))
        .file("docs/note.md", "Tea.");
    let report = index(&workspace);
    assert_eq!(report["files"], 1);
    let skipped = report["skipped"].as_array().unwrap();
    let causes = ["256 MiB", "damaged", "crashes the parser", "encrypted", "encrypted", "scanned"];
    assert_eq!(skipped.len(), causes.len());
    for (file, cause) in skipped.iter().zip(causes) {
        assert!(file["reason"].as_str().unwrap().contains(cause), "{file}");
    }
}

#[test]
fn a_document_is_parsed_again_only_when_its_content_changes() {
    let workspace = workspace(&["scanned.pdf"]);
    index(&workspace);
    // Parsing it again would put the true reason back.
    let database = Connection::open(workspace.path(".paddock/index.db")).unwrap();
    database.execute("UPDATE files SET problem = 'as before'", []).unwrap();
    workspace.write("docs/scanned.pdf", sample("scanned.pdf"));
    assert_eq!(index(&workspace)["skipped"][0]["reason"], "as before");

    workspace.write("docs/scanned.pdf", sample("restricted.pdf"));
    assert_eq!(index(&workspace)["updated"], 1);
    workspace.run(["search", "heron"]).stdout_has("42 €");
}

#[test]
fn the_extractor_takes_no_plugins_name_and_offers_no_tool() {
    let workspace = Workspace::new().guest_as("greeter", "documents");
    assert_eq!(workspace.tools(), Workspace::new().guest("greeter").tools());
    assert!(!workspace.tools().is_empty() && !workspace.tools().contains(&"text".to_owned()));
}
