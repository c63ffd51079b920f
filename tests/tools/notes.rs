//! Notes as editors save them: with pasted images, and with markup in their headings.

use base64::prelude::{BASE64_STANDARD, Engine};
use rusqlite::Connection;
use serde_json::{Value, json};

use crate::support::Workspace;

const NOTE: &str = "notes/a.md";

fn with_note(text: &str) -> Workspace {
    let config = "
        plugins: { notes: { read: [notes], write: [notes] } }
        context: { rag: { sources: [notes] } }
        rules: [{ action: write, then: allow }]";
    Workspace::new().config(config).file(NOTE, text)
}

fn with_image() -> Workspace {
    let bytes: Vec<_> =
        (0..150_000_u32).map(|it| (it.wrapping_mul(2_654_435_761) >> 24) as u8).collect();
    let image = format!("![chart](data:image/png;base64,{})", BASE64_STANDARD.encode(bytes));
    with_note(&format!("# Trip\n\nWe saw a heron. {image} It flew.\n"))
}

#[track_caller]
fn call(workspace: &Workspace, tool: &str, arguments: Value) -> String {
    workspace.run(["call", tool, &arguments.to_string()]).succeeds().stdout
}

fn index(workspace: &Workspace) -> Connection {
    workspace.run(["index"]).succeeds();
    Connection::open(workspace.path(".paddock/index.db")).unwrap()
}

fn chunks(index: &Connection) -> Vec<String> {
    let mut select = index.prepare("SELECT text FROM chunks").unwrap();
    select.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

#[test]
fn only_the_words_of_a_note_with_an_image_are_indexed_and_an_older_index_is_made_again() {
    let (workspace, words) = (with_image(), "We saw a heron. ![chart]() It flew.");
    assert_eq!(chunks(&index(&workspace)), [words]);
    let found = call(&workspace, "search_notes", json!({ "query": "heron" }));
    assert!(found.trim_end().ends_with(words), "{found}");

    let as_released = "UPDATE chunks SET text = 'iVBORw0KGgo'; PRAGMA user_version = 1";
    index(&workspace).execute_batch(as_released).unwrap();
    assert_eq!(chunks(&index(&workspace)), [words]);
}

#[test]
fn an_image_is_not_shown_to_the_model_and_survives_its_rewrite_of_the_note() {
    let workspace = with_image();
    let before = workspace.read(NOTE);
    let shown = call(&workspace, "read_note", json!({ "path": NOTE }));
    assert!(shown.len() < 100 && shown.contains("It flew."), "{shown}");
    let content = shown.replace("heron", "stork");
    call(&workspace, "update_note", json!({ "path": NOTE, "content": content }));
    assert!(workspace.read(NOTE) == before.replace("a heron", "a stork"));

    let copy = json!({ "path": "notes/b.md", "content": content }).to_string();
    workspace.run(["call", "create_note", &copy]).exits(1).stderr_has("not in this note");
}

#[test]
fn a_section_is_read_and_changed_by_the_heading_that_a_search_shows() {
    let text = |body| format!("## **Plan** for [[May]] {{#plan}}\n\n{body}\n\n## Other\n");
    let workspace = with_note(&text("Buy a kettle."));
    let found = call(&workspace, "search_notes", json!({ "query": "kettle" }));
    assert!(found.starts_with("[notes/a.md # Plan for May]"), "{found}");
    for heading in ["Plan for May", "## **Plan** for May"] {
        let section = call(&workspace, "read_note", json!({ "path": NOTE, "heading": heading }));
        assert!(section.ends_with("Buy a kettle.\n"), "{section}");
    }
    let change = json!({ "path": NOTE, "heading": "Plan for May", "content": "Rest." });
    call(&workspace, "update_note", change);
    assert_eq!(workspace.read(NOTE), text("Rest."));
}
