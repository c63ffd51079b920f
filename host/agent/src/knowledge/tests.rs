use std::collections::HashSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use rand::{RngExt, SeedableRng, rngs::StdRng};

use super::*;
use crate::model::Tokenizer;

fn outline(markdown: &str) -> Vec<(String, String)> {
    let chunks = chunks(markdown, Format::Markdown, &Tokenizer::default());
    chunks.into_iter().map(|chunk| (chunk.heading, chunk.text)).collect()
}

#[track_caller]
fn assert_outline(markdown: &str, expected: &[(&str, &str)]) {
    let outline = outline(markdown);
    let found: Vec<_> = outline.iter().map(|(path, text)| (&**path, &**text)).collect();
    assert_eq!(found, expected);
}

#[test]
fn a_section_keeps_the_headings_above_it() {
    assert_outline(
        "intro\n# A\n## *B* `x`\nb\n#### C\nc\n\nD\n---\nd\n# E\n",
        &[("", "intro"), ("A > B x", "b"), ("A > B x > C", "c"), ("A > D", "d"), ("E", "# E")],
    );
}

#[test]
fn a_heading_is_indexed_as_its_reader_sees_it() {
    for (heading, title) in [
        ("## **Plan** for _May_ ##", "Plan for May"),
        ("## ~~Plan~~ ==for== [May](may.md) {#plan .wide}", "Plan for May"),
        ("## [[Plan]] for [[2031-05|May]]", "Plan for May"),
        ("## <a id=\"p\"></a> <b>Plan</b><br/>for&nbsp;May", "Plan for May"),
        ("`Plan`\nfor May\n===", "Plan for May"),
        (r"## Q&amp;A \*new\*", "Q&A *new*"),
        ("## GET /users/{id}", "GET /users/{id}"),
        ("## a == b == c", "a == b == c"),
    ] {
        assert_outline(&format!("{heading}\ntext"), &[(title, "text")]);
    }
}

fn base64(bytes: usize) -> String {
    let mut rng = StdRng::seed_from_u64(7);
    BASE64_STANDARD.encode((0..bytes).map(|_| rng.random()).collect::<Vec<u8>>())
}

#[test]
fn inline_data_is_left_out_however_it_is_wrapped() {
    let places = [
        "![x](@) after",
        "[x](<@> \"title\")",
        "[x]: @\nNext line",
        "<img alt='x' src=\"@\">",
        "a { background: url(@) }",
        "before\n\n@\n\nafter",
    ];
    for (place, size) in places.iter().flat_map(|place| (1200..1260).map(move |it| (place, it))) {
        for (width, gap) in [(usize::MAX, ""), (76, "\r\n"), (64, "\n  > "), (75, " ")] {
            let url = format!("DATA:image/png;name=a.png;base64,{}", base64(size));
            let lines: Vec<_> = url.as_bytes().chunks(width).collect();
            let wrapped = String::from_utf8(lines.join(gap.as_bytes())).unwrap();
            let text = inline_data::replace(&place.replace('@', &wrapped), |_| "@".into());
            assert_eq!(text, *place, "{size} bytes in lines of {width}");
        }
    }
}

#[test]
fn only_the_words_around_inline_data_are_indexed() {
    let svg =
        "data:image/svg+xml;utf8,<svg><g transform='scale(2)'><path d='M 0 0 L 9 9'/></g></svg>";
    let (png, bare) = (base64(150_000), base64(3000));
    assert_outline(
        &format!(
            "# A\n![x](data:image/png;base64,{png}) b ![y]({svg})\n<img src=\"{svg}\">\n\n{bare}\n\nc"
        ),
        &[("A", "![x]() b ![y]()\n<img src=\"\">\n\n\n\nc")],
    );
}

#[test]
fn text_that_only_resembles_inline_data_stays() {
    for text in [
        "The data: a/b, and then a sentence that goes on for long enough to be data.".to_owned(),
        "Write (data:text/plain;base64,SGk= for a greeting) in the address bar.".to_owned(),
        format!("The key is {}.", base64(64)),
        "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08\n".repeat(40),
        "src/main/java/com/Example2/Billing/InvoiceService10\n".repeat(40),
    ] {
        assert_eq!(inline_data::replace(&text, |_| "@".into()), text);
    }
}

#[test]
fn code_quotations_and_front_matter_hold_no_headings() {
    let body = "```sh\n# a comment\n```\n> # quoted";
    assert_outline(
        &format!("---\n# draft\ntags: x\n---\n# A\n{body}\n"),
        &[("", "# draft\ntags: x"), ("A", body)],
    );
}

#[test]
fn a_paragraph_above_a_rule_stays_text() {
    let text = format!("{}\n---\nmore", "long words ".repeat(30));
    assert_outline(&text, &[("", &text)]);
}

#[test]
fn a_byte_order_mark_and_other_line_ends_change_nothing() {
    let clean = "---\na: 1\n---\n# 周会\none\ntwo\n";
    for ending in ["\r\n", "\r"] {
        assert_eq!(outline(&format!("\u{feff}{}", clean.replace('\n', ending))), outline(clean));
    }
}

#[test]
fn plain_text_has_no_headings() {
    let found = chunks("# one\ntwo\n", Format::Plain, &Tokenizer::default());
    assert_eq!(found, [Chunk { heading: String::new(), text: "# one\ntwo".into() }]);
    assert!(chunks(" \n", Format::Plain, &Tokenizer::default()).is_empty());
}

#[test]
fn long_sections_become_overlapping_chunks_of_400_to_600_tokens() {
    let tokenizer = Tokenizer::default();
    let units: [fn(usize) -> String; 4] = [
        |n| format!("Order {n} left the warehouse on time. "),
        |n| format!("第{n}号订单已经按时发货。"),
        |n| format!("- item {n}, in a list\n"),
        |n| format!("word{n}和no-stop"),
    ];
    for (unit, count) in units.iter().flat_map(|unit| [130, 171, 700].map(|count| (unit, count))) {
        let text: String = (0..count).map(unit).collect();
        let found = chunks(&text, Format::Plain, &tokenizer);
        let mut end = 0;
        for (index, chunk) in found.iter().enumerate() {
            let tokens = tokenizer.count(&chunk.text);
            assert!((400..=600).contains(&tokens), "{tokens} tokens of {}", unit(0));
            let start = text.find(&chunk.text).unwrap();
            let overlap = tokenizer.count(&text[start..end]);
            let most = if index + 1 == found.len() { 600 } else { 135 };
            assert!(index == 0 || (65..=most).contains(&overlap), "{overlap} overlap");
            end = start + chunk.text.len();
        }
        assert_eq!(end, text.trim_end().len());
    }
}

fn wanted(query: &str) -> HashSet<String> {
    terms(query).into_iter().collect()
}

#[test]
fn an_excerpt_keeps_the_match_wherever_it_lies() {
    for (filler, needle, query) in [
        ("The team met as usual. ", "The Budget is 40 euros. ", "budget euros team"),
        ("大家照常开会。", "预算是四十元。", "预算"),
        ("on and on ", "budget of 40 ", "budget"),
    ] {
        for before in [0, 1, 20, 39, 40] {
            let text = filler.repeat(before) + needle + &filler.repeat(40 - before);
            let cut = excerpt(&text, &wanted(query), 100);
            assert!(cut.contains(needle.trim()), "{cut:?} after {before}");
            assert!(cut.chars().count() <= 100);
        }
    }
}

#[test]
fn an_excerpt_without_a_match_is_the_start() {
    assert_eq!(excerpt("One. Two. Three. Four.", &wanted("five"), 9), "One. Two.");
}
