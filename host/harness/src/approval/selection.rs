//! Taking some files of a review.

use std::collections::HashSet;
use std::iter::successors;

use paddock_policy::{Change, ChangeKind, GuestPath};

/// The changes of `all` that `paths` choose, or else why they cannot land by themselves.
///
/// A path names a changed file, the source of a move, or a folder with all that changes in it. The
/// new folders that a file needs come with it, and so does a folder that the choice empties.
pub(crate) fn select(all: &[Change], paths: &[String]) -> Result<HashSet<Change>, String> {
    if paths.is_empty() {
        return Err("no file is chosen; name at least one, or deny the ask".to_owned());
    }
    let mut chosen = HashSet::new();
    for text in paths {
        let path = GuestPath::parse(text).ok().filter(|_| !text.is_empty());
        let named = path.map(|path| named(all, &path)).unwrap_or_default();
        if named.is_empty() {
            return Err(format!("`{text:.200}` is not among the changes; name a path as shown"));
        }
        chosen.extend(named);
    }

    let (taken, left): (Vec<_>, Vec<_>) = all.iter().partition(|it| chosen.contains(it));
    let needed = folders_above(taken.iter().filter_map(|it| filled(it)));
    let emptied = folders_above(taken.iter().filter_map(|it| vacated(it)));
    let stays = |it: &&&Change| !(it.folder && emptied.contains(&it.path));
    let in_use = folders_above(left.iter().filter(stays).filter_map(|it| vacated(it)));
    chosen.extend(left.into_iter().filter(|it| match it.kind {
        _ if !it.folder => false,
        ChangeKind::Deleted => emptied.contains(&it.path) && !in_use.contains(&it.path),
        _ => needed.contains(&it.path),
    }));

    // A path can be filled, and a folder removed, only once what is there has left.
    let targets: HashSet<_> = chosen.iter().filter_map(|it| filled(it)).collect();
    let removed: HashSet<_> = chosen.iter().filter_map(|it| vacated(it)).collect();
    let is_in_the_way = |path: &GuestPath| {
        targets.contains(path) || path.parent().is_some_and(|folder| removed.contains(&folder))
    };
    match all.iter().find(|it| !chosen.contains(it) && vacated(it).is_some_and(is_in_the_way)) {
        Some(other) => Err(format!("these files cannot land without {}; add it", other.path)),
        None => Ok(chosen.into_iter().cloned().collect()),
    }
}

fn named<'a>(all: &'a [Change], path: &GuestPath) -> Vec<&'a Change> {
    let is_file = all.iter().any(|it| !it.folder && it.path == *path);
    let is_named = |it: &&Change| match is_file {
        true => it.path == *path,
        false => ends(it).any(|end| end.below(path).is_some()),
    };
    all.iter().filter(is_named).collect()
}

/// The path of `change` and, for a move, its source.
pub(crate) fn ends(change: &Change) -> impl Iterator<Item = &GuestPath> {
    let source = if let ChangeKind::Moved { from } = &change.kind { Some(from) } else { None };
    source.into_iter().chain([&change.path])
}

fn filled(change: &Change) -> Option<&GuestPath> {
    (change.kind != ChangeKind::Deleted).then_some(&change.path)
}

fn vacated(change: &Change) -> Option<&GuestPath> {
    match &change.kind {
        ChangeKind::Deleted => Some(&change.path),
        ChangeKind::Moved { from } => Some(from),
        ChangeKind::Created | ChangeKind::Changed => None,
    }
}

fn folders_above<'a>(paths: impl Iterator<Item = &'a GuestPath>) -> HashSet<GuestPath> {
    paths.flat_map(|path| successors(path.parent(), GuestPath::parent)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Changes are written `+created`, `~changed`, `-deleted` or `from>to`.
    fn choose(all: &str, paths: &str) -> Result<String, String> {
        let path = |text: &str| GuestPath::parse(text).unwrap();
        let change = |word: &str| {
            let (kind, to) = match (word.split_once('>'), word.split_at(1)) {
                (Some((from, to)), _) => (ChangeKind::Moved { from: path(from) }, to),
                (_, ("+", to)) => (ChangeKind::Created, to),
                (_, ("-", to)) => (ChangeKind::Deleted, to),
                (_, (_, to)) => (ChangeKind::Changed, to),
            };
            Change { path: path(to), kind, size: 0, folder: word.ends_with('/') }
        };
        let paths: Vec<_> = paths.split_whitespace().map(str::to_owned).collect();
        let chosen = select(&all.split(' ').map(change).collect::<Vec<_>>(), &paths)?;
        Ok(all.split(' ').filter(|it| chosen.contains(&change(it))).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn a_choice_brings_the_folders_that_go_with_it_and_no_other_file() {
        let cases = [
            ("~a ~b", "./b", "~b"),
            ("+d/ +d/e/ +d/e/a +d/b", "d/e/a", "+d/ +d/e/ +d/e/a"),
            ("~a ~d/a ~d/b ~dd", "d", "~d/a ~d/b"),
            ("a>b ~c", "a", "a>b"),
            ("-b a>b ~c", "b", "-b a>b"),
            ("-d/ -d/a -d/b", "d/a", "-d/a"),
            ("-d/ -d/e/ -d/e/a d/b>c", "d/e/a c", "-d/ -d/e/ -d/e/a d/b>c"),
            ("-d/ -d/e/ -d/e/a -d/e/b", "d/e/a", "-d/e/a"),
        ];
        for (all, paths, chosen) in cases {
            assert_eq!(choose(all, paths).as_deref(), Ok(chosen), "{all}");
        }
    }

    #[test]
    fn a_choice_that_cannot_land_is_refused() {
        let cases = [
            ("~a", "", "no file is chosen"),
            ("~a", "a b", "`b` is not among"),
            ("~a", "../a", "`../a` is not among"),
            ("a>b b>c", "b", "without c"),
            ("+a a>a.bak", "a", "without a.bak"),
            ("-x +x/ +x/y", "x/y", "without x"),
            ("-d/ +d -d/a", "d", "without d/a"),
        ];
        for (all, paths, problem) in cases {
            assert!(choose(all, paths).unwrap_err().contains(problem), "{all}");
        }
    }
}
