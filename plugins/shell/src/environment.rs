//! The shell's exported variables, and those of them that a program gets.

use std::collections::HashMap;

/// The shell's `PATH`: a folder that is empty without asking the host. With the usual value, each
/// unknown command would be looked for in the workspace's `bin` and `usr`.
pub(crate) const EMPTY_PATH: &str = "/.no-programs";

/// What a program gets in place of [`EMPTY_PATH`] when a script has added to `PATH`.
const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// Exported unless the config's `env` sets them. `~` is scratch space, so that a write to
/// `~/.bashrc` does not land in the workspace.
pub(crate) const DEFAULTS: [(&str, &str); 2] = [("HOME", "/tmp"), ("PATH", EMPTY_PATH)];

/// Variables that the interpreter exports by itself.
const AUTOMATIC: [&str; 4] = ["OLDPWD", "PWD", "SHLVL", "_"];

/// The variables that the config or the script set, sorted so that a restarted call repeats them.
pub(crate) fn for_program(exported: &HashMap<String, String>) -> Vec<(String, String)> {
    let mut variables: Vec<(String, String)> = exported
        .iter()
        .map(|(name, value)| (name.as_str(), value.as_str()))
        .filter(|variable| !AUTOMATIC.contains(&variable.0) && !DEFAULTS.contains(variable))
        .map(|(name, value)| (name.to_owned(), value.replace(EMPTY_PATH, SYSTEM_PATH)))
        .collect();
    variables.sort();
    variables
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passed(exported: &[(&str, &str)]) -> Vec<String> {
        let exported = exported.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        for_program(&exported).iter().map(|(name, value)| format!("{name}={value}")).collect()
    }

    #[test]
    fn made_up_variables_are_not_passed() {
        let exported = [("B", "2"), DEFAULTS[0], DEFAULTS[1], ("PWD", "/"), ("A", "1")];
        assert_eq!(passed(&exported), ["A=1", "B=2"]);
    }

    #[test]
    fn a_longer_path_keeps_the_system_folders() {
        let path = format!("/w/bin:{EMPTY_PATH}");
        assert_eq!(passed(&[("PATH", &path)]), ["PATH=/w/bin:/usr/local/bin:/usr/bin:/bin"]);
    }
}
