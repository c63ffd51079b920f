//! The versions of the stored format. A format covers the tables and the JSON in them.

use std::fmt::Display;

use paddock_agent::StoreError;

/// The script that turns one format into the next, for each back end.
pub(crate) struct Migration {
    pub sqlite: &'static str,
    #[cfg_attr(not(feature = "postgres"), allow(dead_code, reason = "its back end is left out"))]
    pub postgres: &'static str,
}

/// Oldest first. A store's format is the number of these that it has had.
pub(crate) const MIGRATIONS: [Migration; 3] = [
    Migration {
        sqlite: include_str!("sqlite/schema.sql"),
        postgres: include_str!("postgres/schema.sql"),
    },
    // Version 0.1.0 would also take the newer kinds of event for damage.
    Migration {
        sqlite: include_str!("sqlite/drafts.sql"),
        postgres: include_str!("postgres/drafts.sql"),
    },
    Migration {
        sqlite: include_str!("sqlite/file_marks.sql"),
        postgres: include_str!("postgres/file_marks.sql"),
    },
];

pub(crate) fn newer_format(store: &dyn Display, found: usize) -> StoreError {
    StoreError::Backend(format!(
        "the store {store} is from a newer version of Paddock (format {found}; this one reads {}) \
         and was left untouched; upgrade Paddock",
        MIGRATIONS.len()
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each table, column and index that `script` names, in order.
    fn names(script: &str) -> Vec<&str> {
        let lines = script.lines().filter(|line| !line.starts_with([')', '-']));
        let name = |line| match Vec::from_iter(str::split_whitespace(line))[..] {
            ["CREATE", _, name, ..] | [name, ..] => Some(name),
            [] => None,
        };
        lines.filter_map(name).collect()
    }

    #[test]
    fn both_back_ends_have_the_same_tables_columns_and_indexes() {
        assert!(names(MIGRATIONS[0].sqlite).len() > 50);
        for Migration { sqlite, postgres } in MIGRATIONS {
            assert_eq!(names(sqlite), names(postgres));
        }
    }
}
