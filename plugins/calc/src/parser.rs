//! Evaluation by recursive descent.

use crate::number::Number;
use crate::{Error, functions};

pub(crate) const MAX_DEPTH: usize = 64;

const MINUS: &[&str] = &["-", "−"];

pub(crate) fn evaluate(text: &str) -> Result<Number, Error> {
    let mut parser = Parser { text, rest: text.trim_start(), depth: 0 };
    let value = parser.sum()?;
    if parser.rest.is_empty() { Ok(value) } else { Err(parser.expected("an operator")) }
}

struct Parser<'a> {
    text: &'a str,
    /// What is left of `text`. Never starts with white space.
    rest: &'a str,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn sum(&mut self) -> Result<Number, Error> {
        let mut value = self.product()?;
        loop {
            value = if self.eat(&["+"]) {
                value.add(self.product()?)?
            } else if self.eat(MINUS) {
                value.subtract(self.product()?)?
            } else {
                return Ok(value);
            };
        }
    }

    fn product(&mut self) -> Result<Number, Error> {
        let mut value = self.factor()?;
        loop {
            value = if self.eat(&["*", "×"]) {
                value.multiply(self.factor()?)?
            } else if self.eat(&["/", "÷"]) {
                value.divide(self.factor()?)?
            } else if self.eat(&["%"]) {
                value.remainder(self.factor()?)?
            } else {
                return Ok(value);
            };
        }
    }

    /// Every recursion passes through here, so this is where depth is counted.
    fn factor(&mut self) -> Result<Number, Error> {
        if self.depth > MAX_DEPTH {
            return Err(Error::TooDeep);
        }
        self.depth += 1;
        let value = if self.eat(MINUS) {
            Number::whole(0).subtract(self.factor()?)
        } else if self.eat(&["+"]) {
            self.factor()
        } else {
            let base = self.atom()?;
            if self.eat(&["^", "**"]) { base.power(self.factor()?) } else { Ok(base) }
        };
        self.depth -= 1;
        value
    }

    fn atom(&mut self) -> Result<Number, Error> {
        if self.eat(&["("]) {
            let value = self.sum()?;
            return self.close().map(|()| value);
        }
        match self.rest.chars().next() {
            Some('0'..='9' | '.') => Number::parse(self.take_while(continues_number)),
            Some('a'..='z' | 'A'..='Z') => self.named(),
            _ => Err(self.expected("a number")),
        }
    }

    fn named(&mut self) -> Result<Number, Error> {
        let name = self.take_while(|_, next| next.is_ascii_alphanumeric()).to_ascii_lowercase();
        if !self.eat(&["("]) {
            return functions::constant(&name);
        }
        let first = self.sum()?;
        let mut rest = Vec::new();
        while self.eat(&[","]) {
            rest.push(self.sum()?);
        }
        self.close()?;
        functions::apply(&name, first, &rest)
    }

    fn close(&mut self) -> Result<(), Error> {
        if self.eat(&[")"]) { Ok(()) } else { Err(self.expected("`)`")) }
    }

    fn eat(&mut self, spellings: &[&str]) -> bool {
        let rest = spellings.iter().find_map(|it| self.rest.strip_prefix(it));
        rest.map(|rest| self.rest = rest.trim_start()).is_some()
    }

    /// Takes characters for as long as each may follow what was taken before it.
    fn take_while(&mut self, continues: fn(&str, char) -> bool) -> &'a str {
        let end = self.rest.char_indices().find(|&(at, next)| !continues(&self.rest[..at], next));
        let (token, rest) = self.rest.split_at(end.map_or(self.rest.len(), |(at, _)| at));
        self.rest = rest.trim_start();
        token
    }

    fn expected(&self, expected: &'static str) -> Error {
        let position = self.text.chars().count() - self.rest.chars().count() + 1;
        match self.rest.chars().next() {
            Some(found) => Error::Unexpected { expected, position, found },
            None => Error::Incomplete(expected),
        }
    }
}

fn continues_number(taken: &str, next: char) -> bool {
    match next {
        '0'..='9' | '.' | 'e' | 'E' => true,
        '+' | '-' => taken.ends_with(['e', 'E']),
        _ => false,
    }
}
