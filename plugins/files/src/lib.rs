//! The standard `files` plugin.
//!
//! It checks no permissions: the host decides what it sees and whether its changes land.

mod change;
mod disk;
mod edit;
mod endings;
mod excerpt;
mod explain;
mod found;
mod gitignore;
mod glob;
mod list;
mod names;
mod nearest;
mod page;
mod path;
mod query;
mod read;
mod replace;
mod search;
mod short_lines;
#[cfg(test)]
mod tests;
mod text;
mod walk;

paddock_sdk::plugin! {
    tools: [
        list::list_files,
        read::read_file,
        search::search_files,
        change::write_file,
        edit::edit_file,
        change::move_file,
        change::delete_file,
    ],
    wants: [read("**"), write("**")],
}

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;
const BOM: char = '\u{feff}';

/// Errors are written for the model: what went wrong, and what to try instead.
type Result<T> = std::result::Result<T, String>;
