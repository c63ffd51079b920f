//! Whatever a document holds, all of it can be found.

use std::ops::Range;

use super::*;
use crate::knowledge::{excerpt, terms};

const SEEDS: &[&str] = &[
    "---\ntags: x\n---\nintro\n# A *b*\ntext\n\nC\n---\n```\n# no\n```\n> # q\n## 周会\n### D\n",
    "+++\na = 1\n+++\n- item\n  # in a list\n\n<div>\n\n# [link](x) `y`\n[x]: z\n\n#\nend",
    "The order left on time. Did it? 第1号订单已经按时发货。\nword和no-stop 12345 ",
];

/// What is left of `whole` without the bytes in `parts` and without white space.
fn left_out(whole: &str, parts: impl Iterator<Item = Range<usize>>) -> String {
    let mut taken = vec![false; whole.len()];
    parts.for_each(|part| taken[part].fill(true));
    let left = whole.char_indices().filter(|&(at, c)| !taken[at] && !c.is_whitespace());
    left.map(|(_, c)| c).collect()
}

fn place(part: &str, whole: &str) -> Range<usize> {
    let start = if part.is_empty() { 0 } else { part.as_ptr().addr() - whole.as_ptr().addr() };
    start..start + part.len()
}

#[test]
fn sections_leave_out_only_headings_and_fences() {
    paddock_fuzz::text!(2000, SEEDS, |text| {
        let text = &text.trim_start_matches('\u{feff}').replace('\r', "\n");
        let parts = sections(text).into_iter().map(|(_, part)| place(part, text));
        let left = left_out(text, parts.chain(headings(text).into_iter().map(|it| it.span)));
        assert!(matches!(left.trim_start_matches('\u{feff}'), "" | "------" | "++++++"), "{left}");
        Some(())
    });
}

#[test]
fn chunks_cover_a_long_text_and_keep_their_size() {
    let tokenizer = Tokenizer::default();
    paddock_fuzz::text!(60, SEEDS, |unit| {
        let text = unit.repeat(3000_usize.checked_div(unit.len())? + 1);
        let text = text.trim();
        let parts = split(text, &tokenizer);
        assert_eq!(left_out(text, parts.iter().map(|part| place(part, text))), "");
        for part in &parts {
            let tokens = tokenizer.count(part.trim());
            assert!(tokens <= MAX_TOKENS, "{tokens} tokens");
        }
        (parts.len() > 1).then_some(())
    });
}

#[test]
fn inline_data_can_be_put_back_where_it_was() {
    let line = "QUJDREVGR0hJSktMTU5PUFFSU1RVVldYWVowMTIzNDU2Nzg5YWJj";
    let base64 = format!("é ![x](data:image/png;base64,{line}\n> {line}\nQQ==) é");
    let svg = format!("<img src=\"data:image/svg+xml,<g id='é{line}'/>\"> (data:a/b,(é){line})");
    paddock_fuzz::text!(1000, &[&base64, &svg], |text| {
        let mut found = None;
        let same = inline_data::replace(text, |data| {
            found = Some(());
            data.to_owned()
        });
        assert_eq!(same, text);
        found
    });
}

#[test]
fn an_excerpt_is_a_part_of_its_text_within_the_limit() {
    paddock_fuzz::text!(300, SEEDS, |text| {
        let (wanted, most) = (terms(text).into_iter().step_by(5).collect(), text.len() % 40);
        let part = excerpt(text, &wanted, most);
        assert!(text.contains(part) && (part.chars().count() <= most || most == 0), "{part:?}");
        Some(())
    });
}
