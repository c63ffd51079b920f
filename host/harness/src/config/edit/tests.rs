use super::*;

fn document(text: &str) -> Document {
    Document { name: "paddock.yaml".to_owned(), text: text.to_owned() }
}

/// `text` once the plugin `shop` may read `a`.
fn granted(text: &str) -> String {
    let mut document = document(text);
    document.merge(&["plugins", "shop"], &json!({ "read": ["a"] })).expect(text);
    document.text
}

fn without(text: &str, section: &str, entry: impl Into<Step>) -> String {
    let mut document = document(text);
    document.remove(section, &entry.into()).expect(text);
    document.text
}

#[test]
fn a_grant_follows_the_last_entry_and_keeps_every_comment() {
    let before = "# top\nplugins: # mine\n    calc: # sums\n\n# below\nloop: {}\n";
    let after = "# top\nplugins: # mine\n    calc: # sums\n    shop:\n      read: [\"a\"]\n\n# below\nloop: {}\n";
    assert_eq!(granted(before), after);
    assert_eq!(without(after, "plugins", "shop"), before);
}

#[test]
fn a_grant_fits_each_way_of_writing_the_section() {
    let section = "plugins:\n  shop:\n    read: [\"a\"]";
    for (before, after) in [
        ("", format!("{section}\n")),
        ("# only a comment", format!("# only a comment\n{section}\n")),
        ("project: 客服", format!("project: 客服\n{section}")),
        ("project: |\n  one\n\nhide: []\n", format!("project: |\n  one\n\nhide: []\n{section}\n")),
        ("project: >\n  one\n", format!("project: >\n  one\n{section}\n")),
        ("plugins:\n", format!("{section}\n")),
        ("plugins:\n  shop:\n", format!("{section}\n")),
        ("plugins: null\n", "plugins: {shop: {read: [\"a\"]}}\n".to_owned()),
        ("plugins: {}\n", "plugins: {shop: {read: [\"a\"]}}\n".to_owned()),
        ("plugins: { calc: }", "plugins: { calc: , shop: {read: [\"a\"]} }".to_owned()),
        (
            "{\"project\": \"p\"}",
            "{\"project\": \"p\", plugins: {shop: {read: [\"a\"]}}}".to_owned(),
        ),
        ("plugins: {shop: {read: [b]}}", "plugins: {shop: {read: [b, \"a\"]}}".to_owned()),
        (
            "plugins:\n shop:\n  read:\n  - b\n",
            "plugins:\n shop:\n  read:\n  - b\n  - \"a\"\n".to_owned(),
        ),
    ] {
        assert_eq!(granted(before), after);
    }
}

#[test]
fn a_bom_and_crlf_survive() {
    let before = "\u{feff}plugins:\r\n  calc:\r\n";
    let after = "\u{feff}plugins:\r\n  calc:\r\n  shop:\r\n    read: [\"a\"]\r\n";
    assert_eq!(granted(before), after);
    assert_eq!(without(after, "plugins", "shop"), before);
}

#[test]
fn no_text_becomes_structure() {
    for text in ["a\"]\n  files: {write: [\"**\"]}", "x: y # z", "*alias", "null", "\u{85}\u{2028}"]
    {
        let mut document = document("plugins:\n  calc:\n");
        document.merge(&["plugins", text, "env"], &json!({ "NAME": text })).expect(text);
        let config = document.parse().unwrap();
        assert_eq!(config.plugins.len(), 2);
        assert_eq!(config.plugins[text].env["NAME"], text);
    }
}

#[test]
fn an_edit_that_would_reach_another_plugin_through_an_anchor_is_refused() {
    let text = "plugins:\n  shop: &both\n    read: [b]\n  other: *both\n";
    let mut document = document(text);
    assert!(document.merge(&["plugins", "shop"], &json!({ "read": ["a"] })).is_err());
    assert!(document.remove("plugins", &"shop".into()).is_err());
    assert_eq!(document.text, text);
}

#[test]
fn an_item_leaves_with_its_lines_or_its_comma() {
    let block =
        "tools:\n  - name: a # first\n    polled: true\n  # next\n  -\n    name: b\nloop:\n";
    assert_eq!(without(block, "tools", 0), "tools:\n  # next\n  -\n    name: b\nloop:\n");
    assert_eq!(
        without(block, "tools", 1),
        "tools:\n  - name: a # first\n    polled: true\n  # next\nloop:\n"
    );
    assert_eq!(without("tools:\n- { name: a }", "tools", 0), "tools:\n");
    let flow = "tools: [{ name: a }, { name: b }]";
    assert_eq!(without(flow, "tools", 0), "tools: [{ name: b }]");
    assert_eq!(without(flow, "tools", 1), "tools: [{ name: a }]");
    assert_eq!(without("plugins: { a: , b: }", "plugins", "a"), "plugins: { b: }");
    assert_eq!(without("plugins: { a: {}, b: }", "plugins", "b"), "plugins: { a: {} }");
    assert_eq!(without("plugins: { a: , b: }", "plugins", "b"), "plugins: { a:  }");
}
