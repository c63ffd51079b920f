//! Which native programs a grant covers.

use std::str::FromStr;

use crate::exec::is_plain;
use crate::syntax::{excerpt, written_as_text};
use crate::{Basis, Decision, Exec, MissingGrant, SyntaxError};

/// An entry of `exec`: a program's name or absolute path, then any fixed first arguments.
#[derive(Clone, Debug)]
pub struct ExecGrant {
    text: String,
}

written_as_text!(ExecGrant);

impl FromStr for ExecGrant {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        let words: Vec<_> = text.split_whitespace().collect();
        let problem = match words.first() {
            None => "it is empty; write a program's name, such as `python3`",
            Some(program) if program.contains('/') && !program.starts_with('/') => {
                "write a name without a slash, or an absolute path"
            }
            Some(program) if program.ends_with('/') => "it names a folder; add the program's name",
            _ if !words.iter().all(|word| is_plain(word)) => {
                "its words are taken as they are, so leave out quotes, wildcards and shell syntax; \
                 any further arguments are allowed anyway"
            }
            _ => return Ok(Self { text: words.join(" ") }),
        };
        Err(SyntaxError::new(text, "an entry of `exec`", problem))
    }
}

impl ExecGrant {
    /// The program, and then the fixed arguments.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.text.split(' ')
    }

    /// The program's name or absolute path.
    pub fn program(&self) -> &str {
        self.words().next().unwrap_or_default()
    }

    fn covers(&self, exec: &Exec) -> bool {
        let mut argv = exec.argv.iter();
        self.words().all(|word| argv.next().is_some_and(|given| given == word))
    }
}

/// The narrowest of `grants` that covers `exec`.
pub(crate) fn covering<'a>(grants: &'a [ExecGrant], exec: &Exec) -> Option<&'a ExecGrant> {
    grants.iter().filter(|grant| grant.covers(exec)).max_by_key(|grant| grant.text.len())
}

pub(crate) fn refusal(grants: &[ExecGrant], exec: &Exec) -> Option<Decision> {
    if covering(grants, exec).is_some() {
        return None;
    }
    let program = exec.argv.first().map_or("", String::as_str);
    let related = grants.iter().filter(|grant| grant.program() == program);
    let related: Vec<_> = related.map(|grant| format!("`{grant}`")).collect();
    let named =
        Exec::new(exec.argv.iter().take(if related.is_empty() { 1 } else { 2 }).cloned().collect());
    let mut reason = format!("no grant lets the plugin run `{}`", excerpt(&named.to_string()));
    if !related.is_empty() {
        reason += &format!(", only {}", related.join(" and "));
    }
    let refusal = Decision::deny(Basis::NotGranted, reason);
    Some(match named.to_string().parse::<ExecGrant>() {
        Ok(grant) => refusal.lacking(MissingGrant::Exec(grant.text)),
        Err(_) => refusal,
    })
}
