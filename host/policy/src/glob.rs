//! Wildcards over the segments of a path, for files and URLs alike.

use std::str::Chars;

use regex::Regex;

/// One segment of a pattern.
#[derive(Clone, Debug)]
pub(crate) enum Segment {
    /// Exactly this name.
    Literal(String),
    /// One name that fits.
    Wildcard(Regex),
    /// `**`: any number of names, none included.
    AnyDepth,
}

/// How a path relates to a pattern.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reach {
    Outside,
    /// Something below the path could match.
    OnTheWay,
    Matched,
}

/// A row of segments, matched in time linear in the path's depth.
#[derive(Clone, Debug)]
pub(crate) struct Glob {
    /// The literal names that the pattern starts with.
    head: Vec<String>,
    /// The rest, from the first wildcard on.
    tail: Vec<Segment>,
}

impl Glob {
    /// The positions in `tail` that a path may have reached are the bits of one word.
    const MAX_TAIL: usize = 32;

    pub(crate) fn new(segments: Vec<Segment>) -> Result<Self, &'static str> {
        let mut glob = Self { head: Vec::new(), tail: Vec::new() };
        for segment in segments {
            match (segment, glob.tail.last()) {
                (Segment::Literal(name), None) => glob.head.push(name),
                (Segment::AnyDepth, Some(Segment::AnyDepth)) => {}
                (segment, _) => glob.tail.push(segment),
            }
        }
        if glob.tail.len() > Self::MAX_TAIL {
            return Err("it has more than 32 segments from its first wildcard on");
        }
        Ok(glob)
    }

    /// Whether every path matches.
    pub(crate) fn is_everything(&self) -> bool {
        self.head.is_empty() && matches!(self.tail[..], [Segment::AnyDepth])
    }

    /// Whether everything below a match also matches.
    pub(crate) fn is_open_ended(&self) -> bool {
        matches!(self.tail.last(), Some(Segment::AnyDepth))
    }

    /// Whether the pattern spells out each of `names` before its first wildcard.
    pub(crate) fn spells<'a>(&self, mut names: impl Iterator<Item = &'a str>) -> bool {
        let mut head = self.head.iter();
        names.all(|name| head.next().is_some_and(|literal| literal == name))
    }

    /// Follows `names` down the pattern. No wildcard stands for a name that is `reserved`.
    pub(crate) fn reach<'a>(
        &self,
        mut names: impl Iterator<Item = &'a str>,
        reserved: impl Fn(&str) -> bool,
    ) -> Reach {
        for expected in &self.head {
            match names.next() {
                None => return Reach::OnTheWay,
                Some(name) if name == expected => {}
                Some(_) => return Reach::Outside,
            }
        }
        let mut positions = self.skip_any_depth(1);
        for name in names {
            positions = self.skip_any_depth(self.advance(positions, name, !reserved(name)));
            if positions == 0 {
                return Reach::Outside;
            }
        }
        if positions >> self.tail.len() == 1 { Reach::Matched } else { Reach::OnTheWay }
    }

    fn advance(&self, positions: u64, name: &str, wildcards: bool) -> u64 {
        let live = self.tail.iter().enumerate().filter(|(at, _)| positions >> at & 1 == 1);
        live.fold(0, |next, (at, segment)| match segment {
            Segment::Literal(literal) if literal == name => next | 2 << at,
            Segment::Wildcard(regex) if wildcards && regex.is_match(name) => next | 2 << at,
            Segment::AnyDepth if wildcards => next | 1 << at,
            _ => next,
        })
    }

    fn skip_any_depth(&self, positions: u64) -> u64 {
        self.tail.iter().enumerate().fold(positions, |all, (at, segment)| match segment {
            Segment::AnyDepth => all | (all & 1 << at) << 1,
            _ => all,
        })
    }
}

impl Segment {
    pub(crate) const LONE_STARS: &str = "`**` must be a whole segment, as in `notes/**/*.md`";

    /// Reads `*`, `?`, `[a-z]`, `{a,b}` and `\` escapes. They work on characters, not bytes,
    /// which is where the glob crates part ways with non-Latin names.
    pub(crate) fn parse(text: &str) -> Result<Self, &'static str> {
        if text == "**" {
            return Ok(Self::AnyDepth);
        }
        let (mut literal, mut regex) = (String::new(), String::new());
        let mut in_braces = false;
        let mut chars = text.chars();
        while let Some(c) = chars.next() {
            match c {
                '*' if chars.as_str().starts_with('*') => return Err(Self::LONE_STARS),
                '*' => regex += ".*",
                '?' => regex += ".",
                '[' => regex += &class(&mut chars)?,
                '{' if in_braces => return Err("`{…}` cannot be nested"),
                '{' => (regex, in_braces) = (regex + "(?:", true),
                ',' if in_braces => regex += "|",
                '}' if in_braces => (regex, in_braces) = (regex + ")", false),
                _ => {
                    let c = if c == '\\' { escaped(&mut chars)? } else { c };
                    literal.push(c);
                    regex += &regex::escape(c.encode_utf8(&mut [0; 4]));
                }
            }
        }
        if in_braces {
            Err("a `{` must close before the next `/`; write `\\{` for the character itself")
        } else if regex == regex::escape(&literal) {
            Ok(Self::Literal(literal))
        } else {
            Self::wildcard(&regex)
        }
    }

    pub(crate) fn wildcard(regex: &str) -> Result<Self, &'static str> {
        Regex::new(&format!("(?s)^{regex}$"))
            .map(Self::Wildcard)
            .map_err(|_| "a `[…]` is empty or has a range that runs backwards")
    }
}

fn escaped(chars: &mut Chars<'_>) -> Result<char, &'static str> {
    chars
        .next()
        .filter(char::is_ascii_punctuation)
        .ok_or("folders are separated by `/`; a `\\` only escapes a character such as `*`")
}

/// Translates what follows a `[`.
fn class(chars: &mut Chars<'_>) -> Result<String, &'static str> {
    let (members, rest) = (chars.as_str().split_once(']'))
        .ok_or("a `[` is never closed; write `\\[` for the character itself")?;
    *chars = rest.chars();
    let (open, members) = members.strip_prefix(['!', '^']).map_or(("[", members), |m| ("[^", m));
    let members: Vec<_> = members.split('-').map(regex::escape).collect();
    Ok(format!("{open}{}]", members.join("-")))
}
