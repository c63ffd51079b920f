//! The filesystem, as a real component meets it.

mod commits;
mod diffs;
mod grants;
mod links;
mod merges;
mod protected;
mod quotas;
mod random;
mod world;
