//! The plugins inside the binary, and the names that are left for all others.

use crate::config::PluginConfig;
use crate::error::UsageError;

/// Each standard plugin's name and code.
pub static STANDARD: [(&str, &[u8]); 5] = [
    ("calc", include_bytes!("../../assets/plugins/calc.wasm")),
    ("fetch", include_bytes!("../../assets/plugins/fetch.wasm")),
    ("files", include_bytes!("../../assets/plugins/files.wasm")),
    ("notes", include_bytes!("../../assets/plugins/notes.wasm")),
    (SHELL, include_bytes!("../../assets/plugins/shell.wasm")),
];

/// Its name was free in 0.1.0, so it yields to a user's own plugin.
pub(super) const SHELL: &str = "shell";

const MAX_NAME_CHARS: usize = 64;

/// The code of the standard plugin `name`.
pub fn standard(name: &str) -> Option<&'static [u8]> {
    STANDARD.iter().find_map(|&(known, code)| (known == name).then_some(code))
}

/// Its digest, as `scripts/build-guests` wrote it down. Hashing the code would slow every start.
pub(super) fn digest(name: &str) -> Option<&'static str> {
    let file = format!("  plugins/built/{name}.wasm");
    include_str!("../../assets/plugins/sources.sha256")
        .lines()
        .find_map(|it| it.strip_suffix(&file))
}

/// Whether `name` is kept for a standard plugin. Case is folded, as some filesystems fold it.
pub(super) fn is_reserved(name: &str) -> bool {
    STANDARD.iter().any(|(reserved, _)| *reserved != SHELL && reserved.eq_ignore_ascii_case(name))
}

/// What the shell's description adds about the programs and tools that `entry` grants it.
pub(super) fn shell_commands(entry: &PluginConfig) -> String {
    let programs: Vec<_> = entry.exec.iter().map(|grant| format!("`{grant}`")).collect();
    let tools = match entry.calls.iter().any(|tool| tool == "*") {
        true => "all the others".to_owned(),
        false => entry.calls.join(", "),
    };
    let sentences = [
        (include_str!("../../assets/shell/programs.md"), "{programs}", programs.join(", ")),
        (include_str!("../../assets/shell/tools.md"), "{tools}", tools),
    ];
    let granted = sentences.into_iter().filter(|(.., names)| !names.is_empty());
    granted.map(|(text, key, names)| format!(" {}", text.trim_end().replace(key, &names))).collect()
}

/// Refuses a name that a dropped-in plugin cannot have. One that passes is a safe file name.
pub fn check_name(name: &str) -> Result<(), UsageError> {
    let usable = name.starts_with(|c: char| c.is_alphanumeric() || c == '_')
        && name.chars().count() <= MAX_NAME_CHARS
        && !name.contains(['/', '\\', ':'])
        && crate::text::inert_line(name) == name;
    if is_reserved(name) {
        Err(UsageError(format!("the name `{name}` is reserved for a standard plugin")))
    } else if !usable {
        Err(UsageError(format!(
            "{name:?} cannot name a plugin: start with a letter or digit, \
             and use at most {MAX_NAME_CHARS} characters with no slash or colon"
        )))
    } else {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use paddock_sandbox::runtime::Source;

    use super::*;

    #[test]
    fn each_digest_is_that_of_the_code() {
        for (name, code) in STANDARD {
            assert_eq!(digest(name), Some(Source::new(code).unwrap().digest()), "{name}");
        }
    }
}
