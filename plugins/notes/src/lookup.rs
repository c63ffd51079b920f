//! Finds the heading that a model means, with or without its markup.

use unicode_normalization::UnicodeNormalization;

use crate::Result;
use crate::outline::{Heading, headings};

const MAX_LISTED: usize = 30;

/// Takes a whole path, or its end. The closest spelling wins, so `a_b` and `ab` can both be named.
pub(crate) fn find<'a>(all: &'a [Heading], note: &str, wanted: &str) -> Result<&'a Heading> {
    let name = wanted.trim();
    let unmarked = name.trim_start_matches(['#', ' ']);
    let title = title(unmarked);
    let as_written = || {
        let source = |it: &Heading| note[it.span.clone()].lines().next().unwrap_or_default();
        all.iter().filter(|it| source(it).trim_matches(['#', ' ']) == unmarked).collect()
    };
    let attempts: [&dyn Fn() -> Vec<&'a Heading>; 5] = [
        &|| matching(all, name, exact),
        &|| matching(all, unmarked, exact),
        &as_written,
        &|| matching(all, &title, exact),
        &|| matching(all, &title, loose),
    ];
    let found = attempts.iter().map(|attempt| attempt()).find(|found| !found.is_empty());
    let found = found.unwrap_or_default();
    let list = |headings: &[&Heading]| {
        headings.iter().take(MAX_LISTED).map(|it| format!("\n- {}", it.path)).collect::<String>()
    };
    match found[..] {
        [only] => Ok(only),
        [] if all.is_empty() => Err("the note has no headings. Leave `heading` out.".into()),
        [] => Err(format!("no heading is {wanted:?}. There are:{}", list(&Vec::from_iter(all)))),
        _ => Err(format!("{wanted:?} fits several. Give one in full, or none:{}", list(&found))),
    }
}

/// `content` without its first heading, if that only repeats `heading`, as models often do.
pub(crate) fn without_repeated<'a>(heading: &Heading, content: &'a str) -> &'a str {
    let repeats = |first: &&Heading| {
        let same_title = !matching(std::slice::from_ref(heading), &first.path, exact).is_empty();
        first.span.start == 0 && first.level == heading.level && same_title
    };
    let all = headings(content);
    all.first()
        .filter(repeats)
        .map_or(content, |it| content[it.span.end..].trim_start_matches('\n'))
}

/// What `text` reads as when it is a heading. Of a setext heading, the underline goes.
fn title(text: &str) -> String {
    let heading = headings(&format!("# {}", text.lines().next().unwrap_or_default())).pop();
    heading.map_or_else(|| text.to_owned(), |heading| heading.path)
}

fn matching<'a>(all: &'a [Heading], name: &str, key: fn(&str) -> String) -> Vec<&'a Heading> {
    let name = key(name);
    let ending = format!(" > {name}");
    let paths: Vec<_> = all.iter().map(|heading| (heading, key(&heading.path))).collect();
    let is_whole = paths.iter().any(|(_, path)| *path == name);
    let fits = |path: &str| if is_whole { path == name } else { path.ends_with(&ending) };
    paths.iter().filter(|(_, path)| !name.is_empty() && fits(path)).map(|it| it.0).collect()
}

fn exact(text: &str) -> String {
    text.to_lowercase().nfc().collect()
}

/// Also ignores stray marks and typography. Other punctuation counts: `C#` is not `C++`.
fn loose(text: &str) -> String {
    let plain = text.nfkc().filter_map(|character| match character {
        '*' | '_' | '~' | '`' | '\\' | '[' | ']' => None,
        '\u{ad}' | '\u{200b}' | '\u{fe0e}' | '\u{fe0f}' => None,
        '‘' | '’' => Some('\''),
        '“' | '”' => Some('"'),
        '‐' | '–' | '—' => Some('-'),
        other => Some(other),
    });
    plain.collect::<String>().to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ")
}
