//! Tells a task that asks for a skill by its name from one that happens to hold the same word.

/// Words that mark the name beside them as that of a skill.
const LABELS: [&str; 2] = ["skill", "技能"];
/// What may stand between such a word and the name.
const GAP: [char; 8] = [' ', ':', '：', '`', '"', '\'', '“', '”'];

/// Whether `task` is `name` alone, or has it as `/name`, `$name`, `name skill` or `skill name`.
pub(super) fn asks_for(task: &str, name: &str) -> bool {
    let (task, name) = (task.to_lowercase(), name.to_lowercase());
    let is_marked = |(at, _): (usize, &str)| {
        let (before, after) = (&task[..at], &task[at + name.len()..]);
        let has_sign = before
            .strip_suffix(['/', '$'])
            .is_some_and(|rest| rest.is_empty() || rest.ends_with(char::is_whitespace));
        let has_label = LABELS.iter().any(|label| {
            let left = before.trim_end_matches(GAP).strip_suffix(label);
            let right = after.trim_start_matches(GAP).strip_prefix(label);
            left.is_some_and(|rest| !rest.ends_with(joins))
                || right.is_some_and(|rest| !rest.starts_with(joins))
        });
        !after.starts_with(joins) && (has_sign || has_label && !before.ends_with(joins))
    };
    task.trim().trim_end_matches(['.', '!']) == name || task.match_indices(&name).any(is_marked)
}

/// Whether `c` would make a name beside it a part of a longer word or of a path.
fn joins(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-_/".contains(c)
}
