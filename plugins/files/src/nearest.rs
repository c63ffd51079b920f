//! Finding the passage that an edit most likely meant.

use crate::excerpt::excerpt;

/// The fewest and the most lines that are shown.
const LINES: (usize, usize) = (12, 40);
/// How many of them come before the match.
const LEAD: usize = 4;
/// How many characters of a line are shown.
const WIDTH: usize = 300;

/// Says where `text` is most like `sought`, and shows that part in a form that can be copied.
pub(crate) fn nearest(text: &str, sought: &str) -> String {
    let total = text.lines().count();
    if total == 0 {
        return "It is empty.".to_owned();
    }
    let found = most_alike(text, sought);
    let before = &text[..text.floor_char_boundary(found.unwrap_or(0))];
    let (line, column) = (before.matches('\n').count(), before.rsplit('\n').next().map(str::len));

    let count = (sought.lines().count() + 2 * LEAD).clamp(LINES.0, LINES.1);
    let first = line.saturating_sub(LEAD).min(total.saturating_sub(count));
    let shown = text.lines().enumerate().skip(first).take(count).map(|(index, text)| {
        format!("\n{}", excerpt(text, column.filter(|_| index == line).unwrap_or(0), WIDTH))
    });
    let shown: String = shown.collect();
    let place = found.map(|_| format!("The nearest match is at line {}. ", line + 1));
    let place = place.unwrap_or_default();
    if total <= count {
        format!("{place}It now reads:{shown}")
    } else {
        format!("{place}Lines {} to {} of its {total} read:{shown}", first + 1, first + count)
    }
}

/// Where the stretch of `text` starts that has the most trigrams in common with `sought`.
///
/// A window as long as `sought` slides over the text, so the time is linear in both.
fn most_alike(text: &str, sought: &str) -> Option<usize> {
    // How many more of each trigram `sought` has than the window.
    let mut lacking = vec![0_i32; 1 << u16::BITS];
    let width = trigrams(sought).inspect(|(_, trigram)| lacking[*trigram] += 1).count();
    let wanted = lacking.clone();

    let (mut shared, mut best) = (0, (0, 0));
    let mut leaving = trigrams(text);
    for (index, (_, trigram)) in trigrams(text).enumerate() {
        lacking[trigram] -= 1;
        shared += usize::from(lacking[trigram] >= 0);
        if let Some((_, trigram)) = (index >= width).then(|| leaving.next()).flatten() {
            lacking[trigram] += 1;
            shared -= usize::from(lacking[trigram] > 0);
        }
        if shared > best.0 {
            best = (shared, (index + 1).saturating_sub(width));
        }
    }
    // The window may reach back into the line before, so its middle match decides.
    let mut matches = trigrams(text).skip(best.1).take(width).filter(|(_, it)| wanted[*it] > 0);
    let (first, _) = matches.next()?;
    let middle = matches.nth(best.0 / 2).map_or(first, |(at, _)| at);
    let breaks = text.as_bytes()[..middle].iter().enumerate().rev().filter(|(_, it)| **it == b'\n');
    let earliest = breaks.map(|(at, _)| at + 1).nth(sought.trim().matches('\n').count());
    Some(first.max(earliest.unwrap_or(0)))
}

/// A hash of each three bytes in a row, whatever their spacing and case, with the last's offset.
fn trigrams(text: &str) -> impl Iterator<Item = (usize, usize)> {
    let bytes = text.bytes().enumerate().filter(|(_, byte)| !byte.is_ascii_whitespace());
    let hashes = bytes.scan(0_u32, |recent, (at, byte)| {
        *recent = (*recent << 8 | u32::from(byte.to_ascii_lowercase())) & 0xff_ffff;
        // Multiplying by 2^32 over the golden ratio spreads the bytes over the high bits.
        Some((at, (recent.wrapping_mul(0x9e37_79b9) >> u16::BITS) as usize))
    });
    hashes.skip(2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_miss_shows_the_lines_that_were_likely_meant() {
        let long: String = (1..=100).map(|n| format!("    line {n} of many\n")).collect();
        for (sought, line) in [
            ("line 50 off many", 50),
            ("a long way before it: line 50 of", 50),
            ("\tLine 71 of many\n\tline 72 of many\n", 71),
            ("100", 100),
        ] {
            let (found, start) = (nearest(&long, sought), format!("match is at line {line}. "));
            assert!(found.contains(&start), "{sought:?}: {found}");
            assert!(found.contains(&format!("\n    line {line} of many")), "{found}");
        }
        assert!(nearest(&long, "line 50").contains("Lines 46 to 57 of its 100 read:\n    line 46"));
        assert!(nearest("早上好\n今天下雨了\n再见\n", "今天下雪了").contains("at line 2. "));
        assert_eq!(nearest("a\nb\n", "c"), "It now reads:\na\nb");
        assert_eq!(nearest("", "c"), "It is empty.");
    }

    #[test]
    fn of_a_long_line_it_shows_the_part_that_was_meant() {
        let padding = "\"é\":0,".repeat(10_000);
        let found = nearest(&format!("{padding}\"colour\":7,{padding}"), "\"color\": 7");
        assert!(found.contains("\"colour\":7") && found.len() < 1000, "{found}");
    }
}
