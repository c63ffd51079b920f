//! Masks secrets in what a server sends back.
//!
//! This is best effort. It knows the forms in which servers echo a header by accident, and cannot
//! stop one that hashes, splits or encrypts it on request.

use aho_corasick::{AhoCorasick, BuildError};
use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD, Engine};

/// Stands for each byte of a secret. Lengths do not change, so `Content-Length` stays true and a
/// reply cannot grow past its limit.
const MASK: u8 = b'*';

/// An encoded form that is shorter than this would match by chance.
const MIN_ENCODED: usize = 4;

/// Reads an escape at the start of a text: the byte that it stands for, and its own length.
type Escape = fn(&[u8]) -> Option<(u8, usize)>;

/// Finds secrets as they are, in hex and in base64, each also behind percent, JSON or HTML escapes
/// or in UTF-16.
#[derive(Default)]
pub(crate) struct Scrubber(Option<AhoCorasick>);

impl Scrubber {
    pub(crate) fn new<'a>(secrets: impl IntoIterator<Item = &'a str>) -> Result<Self, BuildError> {
        let forms: Vec<String> = secrets.into_iter().flat_map(forms).collect();
        let build = || AhoCorasick::builder().ascii_case_insensitive(true).build(&forms);
        (!forms.is_empty()).then(build).transpose().map(Self)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub(super) fn bytes(&self, text: Vec<u8>) -> Vec<u8> {
        let Some(forms) = &self.0 else { return text };
        let mut masked = text.clone();
        mask(forms, &text, |_| None, &mut masked);
        for (lead, escape) in [(b'%', percent as Escape), (b'\\', json), (b'&', html), (0, utf16)] {
            if text.contains(&lead) {
                mask(forms, &text, escape, &mut masked);
            }
        }
        masked
    }

    pub(crate) fn text(&self, text: impl AsRef<[u8]>) -> String {
        String::from_utf8_lossy(&self.bytes(text.as_ref().to_vec())).into_owned()
    }
}

fn forms(secret: &str) -> Vec<String> {
    let mut encoded = vec![hex::encode(secret)];
    // Inside a longer text, a secret starts at any of three offsets in a base64 group. The
    // characters at either end also depend on its neighbours, so they are left out.
    for offset in 0..3_usize {
        let shifted = [&vec![0; offset], secret.as_bytes()].concat();
        let own = (offset * 8).div_ceil(6)..shifted.len() * 8 / 6;
        for alphabet in [BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD] {
            encoded.extend(alphabet.encode(&shifted).get(own.clone()).map(str::to_owned));
        }
    }
    encoded.retain(|form| form.len() >= MIN_ENCODED);
    encoded.extend([secret.to_owned(), secret.replace(' ', "+")]);
    encoded.sort();
    encoded.dedup();
    encoded
}

/// Searches `text` with its escapes undone, since encoders differ in which characters they
/// escape, and masks each match where it lies in `masked`, a copy of `text`.
fn mask(forms: &AhoCorasick, text: &[u8], escape: Escape, masked: &mut [u8]) {
    let plain: Vec<u8> = units(text, escape).map(|(byte, _)| byte).collect();
    let mut secret = Vec::new();
    let mut last = 0..0;
    for found in forms.find_overlapping_iter(&plain) {
        secret.resize(plain.len(), false);
        // Matches arrive in the order of their ends, so a run of them marks each byte once.
        let start = if last.contains(&found.start()) { last.end } else { found.start() };
        secret[start..found.end()].fill(true);
        last = found.range();
    }
    let mut at = 0;
    for (secret, (_, width)) in secret.into_iter().zip(units(text, escape)) {
        if secret {
            masked[at..at + width].fill(MASK);
        }
        at += width;
    }
}

/// Each byte that `text` stands for, with the length of its spelling.
fn units(mut text: &[u8], escape: Escape) -> impl Iterator<Item = (u8, usize)> {
    std::iter::from_fn(move || {
        let (byte, width) = escape(text).unwrap_or((*text.first()?, 1));
        text = text.get(width..)?;
        Some((byte, width))
    })
}

fn percent(text: &[u8]) -> Option<(u8, usize)> {
    let [b'%', high, low, ..] = *text else { return None };
    Some((hex_byte(high, low)?, 3))
}

/// Secrets are printable ASCII, so no other escape can be part of one.
fn json(text: &[u8]) -> Option<(u8, usize)> {
    match *text {
        [b'\\', byte @ (b'"' | b'\\' | b'/'), ..] => Some((byte, 2)),
        [b'\\', b'u', b'0', b'0', high, low, ..] => Some((hex_byte(high, low)?, 6)),
        _ => None,
    }
}

fn html(text: &[u8]) -> Option<(u8, usize)> {
    const NAMED: [(&str, u8); 8] = [
        ("amp", b'&'),
        ("lt", b'<'),
        ("gt", b'>'),
        ("quot", b'"'),
        ("apos", b'\''),
        ("sol", b'/'),
        ("plus", b'+'),
        ("equals", b'='),
    ];
    let rest = text.strip_prefix(b"&")?;
    let name = str::from_utf8(&rest[..rest.iter().take(8).position(|it| *it == b';')?]).ok()?;
    let byte = match name.as_bytes() {
        [b'#', b'x' | b'X', ..] => u8::from_str_radix(&name[2..], 16).ok()?,
        [b'#', ..] => name[1..].parse().ok()?,
        _ => NAMED.iter().find(|(known, _)| *known == name)?.1,
    };
    Some((byte, name.len() + 2))
}

/// In either byte order, the characters of an ASCII text have a zero between them.
fn utf16(text: &[u8]) -> Option<(u8, usize)> {
    let [byte @ 1..=0xff, 0, ..] = *text else { return None };
    Some((byte, 2))
}

fn hex_byte(high: u8, low: u8) -> Option<u8> {
    let digit = |digit| char::from(digit).to_digit(16);
    u8::try_from(digit(high)? << 4 | digit(low)?).ok()
}

#[cfg(test)]
mod tests {
    use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE};
    use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;

    const SECRET: &str = r#"k/9+"x\ ~~~?>%41z"#;

    fn scrub(secret: &str, text: &str) -> String {
        Scrubber::new([secret]).unwrap().text(text)
    }

    #[test]
    fn every_spelling_is_masked_and_its_surroundings_stay() {
        for spelling in [
            SECRET,
            &SECRET.to_uppercase(),
            &hex::encode_upper(SECRET),
            &utf8_percent_encode(SECRET, NON_ALPHANUMERIC).to_string(),
            "k/9%2b%22x%5c+~~~%3f%3e%2541z",
            r#"k/9+\"x\\ ~~~?>%41z"#,
            r"k\/9\u002B\u0022x\\ ~~~?\u003e%41z",
            r"k&#x2F;9&#43;&quot;x\ ~~~?&gt;%41z",
            &SECRET.chars().flat_map(|c| [c, '\0']).collect::<String>(),
        ] {
            let expected = format!(r"é%20\/{}%2", "*".repeat(spelling.len()));
            assert_eq!(scrub(SECRET, &format!(r"é%20\/{spelling}%2")), expected, "{spelling}");
        }
    }

    #[test]
    fn base64_is_masked_at_every_offset_in_both_alphabets_even_when_escaped() {
        let mut rng = StdRng::seed_from_u64(7);
        for _ in 0..60 {
            let mut ascii = |lengths| -> String {
                (0..rng.random_range(lengths)).map(|_| rng.random_range('!'..='~')).collect()
            };
            let (before, secret, after) = (ascii(0..7), ascii(8..40), ascii(0..7));
            let whole = format!("{before}{secret}{after}");
            let standard = BASE64_STANDARD.encode(&whole);
            let slashed = standard.replace('/', r"\/");
            let quoted = standard.replace('+', "%2B").replace('/', "%2F");
            for text in [BASE64_URL_SAFE.encode(&whole), standard, slashed, quoted] {
                let masked = scrub(&secret, &text);
                let stars = masked.matches('*').count();
                assert!(stars >= secret.len() * 8 / 6 - 1, "{secret}: {masked}");
            }
        }
    }

    #[test]
    fn secrets_that_overlap_are_all_masked() {
        let scrubber = Scrubber::new(["abcdef", "defghi", "bcd", "xyxy"]).unwrap();
        assert_eq!(scrubber.text("-abcdefghi-xyxyxy-"), "-*********-******-");
    }

    #[test]
    fn a_text_without_the_secret_is_untouched() {
        let text = b"\xff\0 100% \\u00 k/9+ %zz \\".to_vec();
        assert_eq!(Scrubber::new([SECRET]).unwrap().bytes(text.clone()), text);
    }
}
