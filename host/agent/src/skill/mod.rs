//! Skills: instructions and context settings that a run gets when its task calls for them.
//!
//! A skill reaches a run only as its [`Briefing`](crate::run::Briefing), which can narrow what the
//! run may do and has no way to grant or approve. Nothing here reads a file.

mod brief;
mod definition;
mod front_matter;
#[cfg(test)]
mod fuzz;
mod matching;
mod mention;
mod mine;
mod phrases;
#[cfg(test)]
mod tests;
mod words;

pub use self::brief::{brief, loaded, offer};
pub use self::definition::{ContextTemplate, Evaluation, InvalidSkill, Skill};
pub use self::front_matter::{quote_description, split_front_matter};
pub use self::matching::choose;
pub use self::mine::{Draft, Episode, mine};

/// The former name of [`quote_description`].
#[deprecated = "use `quote_description`"]
pub fn mend_description(yaml: &str) -> String {
    quote_description(yaml)
}
