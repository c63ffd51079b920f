//! Whether a person typed a value: the whole of it, not a piece of something longer.

use unicode_normalization::char::is_combining_mark;
use url::Url;

/// May stand between a space and a value.
const OPENERS: [char; 8] = ['(', '[', '{', '\'', '*', '$', '#', '@'];
/// May stand between a value and a space.
const CLOSERS: [char; 11] = ['.', ',', ';', ':', '!', '?', ')', ']', '}', '\'', '*'];
/// Part of a number that is written in digits beside them, as in `100万` and `1万5000`.
const NUMERALS: &str = "〇零一二两兩三四五六七八九十百千万萬亿億兆천만억";
/// Also part of the number that follows: a sign, or the end of "percent" or of a fraction.
const NUMBER_PREFIXES: [&str; 6] = ["负", "負", "マイナス", "分之", "分の", "－"];
/// Also part of the number before them: "and more", "tenths" or "percent".
const NUMBER_SUFFIXES: [&str; 9] = ["多", "余", "餘", "成", "折", "割", "分之", "分の", "％"];
/// Join what stands on their two sides into one word or number, as `-`, `.` and `,` do in English.
const JOINERS: &str = "・･·‧＝゠－＿．＠／＋〜～";
/// Join only digits.
const DIGIT_JOINERS: &str = "，：点點";

/// Whether `value` stands by itself in one of `turns`.
pub(crate) fn has_text<'a>(turns: impl IntoIterator<Item = &'a str>, value: &str) -> bool {
    value.contains(char::is_alphanumeric)
        && turns.into_iter().any(|turn| {
            turn.match_indices(value).any(|(at, _)| stands_alone(turn, at, at + value.len()))
        })
}

/// The ways in which a person writes `number`: `10.5` is also `10.50`.
pub(crate) fn spellings(number: f64) -> impl Iterator<Item = String> {
    [number.to_string(), format!("{number:.1}"), format!("{number:.2}")]
        .into_iter()
        .filter(move |text| text.parse() == Ok(number))
}

/// Whether one of `turns` holds a URL that, once parsed, is sent exactly as `url` is.
pub(crate) fn has_url(turns: &[String], url: &Url) -> bool {
    let is_it = |typed: &str| {
        Url::parse(typed).is_ok_and(|typed| {
            typed[..url::Position::AfterQuery] == url[..url::Position::AfterQuery]
        })
    };
    turns.iter().any(|turn| {
        turn.match_indices("://").any(|(colon, _)| {
            let start = turn[..colon].trim_end_matches(|c: char| c.is_ascii_alphabetic()).len();
            starts_token(&turn[..start], 'h')
                && url_ends(&turn[start..]).any(|end| {
                    stands_alone(turn, start, start + end) && is_it(&turn[start..start + end])
                })
        })
    })
}

/// Where the URL that `text` starts with may end: around its trailing punctuation, or where text
/// without spaces begins.
fn url_ends(text: &str) -> impl Iterator<Item = usize> {
    let token = text.split(is_separator).next().unwrap_or_default();
    let latin = token.split(is_unspaced).next().unwrap_or_default();
    [token, latin]
        .into_iter()
        .flat_map(|url| (url.trim_end_matches(CLOSERS).len()..=url.len()).take(8))
}

fn stands_alone(text: &str, start: usize, end: usize) -> bool {
    let (before, value, after) = (&text[..start], &text[start..end], &text[end..]);
    let Some((first, last)) = value.chars().next().zip(value.chars().next_back()) else {
        return false;
    };
    let (previous, next) = (before.chars().next_back(), after.chars().next());
    // Such as `T恤` and `B站`.
    let is_letter_of_word = value.len() == first.len_utf8()
        && first.is_alphabetic()
        && previous.into_iter().chain(next).any(is_unspaced);
    let number_began = previous.is_some_and(|c| NUMERALS.contains(c))
        || NUMBER_PREFIXES.iter().any(|it| before.ends_with(it));
    let number_goes_on = next.is_some_and(|c| NUMERALS.contains(c))
        || NUMBER_SUFFIXES.iter().any(|it| after.starts_with(it));
    starts_token(before, first)
        && ends_token(last, after)
        && !is_letter_of_word
        && !(first.is_numeric() && number_began || last.is_numeric() && number_goes_on)
        && !is_joined(first, before.chars().rev())
        && !is_joined(last, after.chars())
}

/// Whether the characters that lead away from `edge` tie it to more of the same word or number.
fn is_joined(edge: char, mut outward: impl Iterator<Item = char>) -> bool {
    outward.next().zip(outward.next()).is_some_and(|(joiner, beyond)| {
        JOINERS.contains(joiner) && beyond.is_alphanumeric()
            || DIGIT_JOINERS.contains(joiner) && edge.is_numeric() && beyond.is_numeric()
    })
}

fn starts_token(before: &str, first: char) -> bool {
    let rest = before.trim_end_matches(OPENERS);
    let markdown_link = before.ends_with("](");
    markdown_link
        || rest.chars().next_back().is_none_or(|c| {
            let adjacent = rest.len() == before.len();
            is_separator(c) || (borders(c, first, adjacent) && !before.ends_with('@'))
        })
}

fn ends_token(last: char, after: &str) -> bool {
    let rest = after.trim_start_matches(CLOSERS);
    rest.chars().next().is_none_or(|c| {
        let adjacent = rest.len() == after.len();
        // After a dot, more text may be the rest of a domain.
        is_separator(c) || (borders(c, last, adjacent) && !after.starts_with('.'))
    })
}

/// Whether a value ends at `edge` although no space parts it from `outside`. Within one run of
/// unspaced letters nothing tells a word from a piece of one, such as `张三` from `张三丰`.
fn borders(outside: char, edge: char, adjacent: bool) -> bool {
    is_unspaced(outside) && edge.is_alphanumeric() && !(adjacent && is_unspaced(edge))
}

/// Whether `c` is never part of an address, URL or number.
fn is_separator(c: char) -> bool {
    c.is_whitespace()
        || matches!(c, '"' | '<' | '>' | '`')
        || !(c.is_ascii()
            || c.is_alphanumeric()
            || is_combining_mark(c)
            || matches!(c, '−' | '゛' | '゜'))
}

/// Whether `c` is a letter of a script that puts no space around a word.
fn is_unspaced(c: char) -> bool {
    c.is_alphabetic()
        && matches!(c,
            '\u{0e00}'..='\u{0eff}' // Thai and Lao
            | '\u{3040}'..='\u{30ff}' | '\u{31f0}'..='\u{31ff}' | '\u{ff66}'..='\u{ff9f}' // kana
            | '\u{3005}'..='\u{3007}' | '\u{f900}'..='\u{faff}' // Han's repeat marks and variants
            | '\u{3400}'..='\u{9fff}' | '\u{20000}'..='\u{3ffff}' // Han
            | '\u{ac00}'..='\u{d7af}' // Hangul, whose particles join the word before
        )
}
