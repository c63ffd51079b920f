//! The commands that the `exec` grant gives.

/// The entries of the grant: each a name or an absolute path, then any fixed first arguments.
pub(crate) struct Programs(pub(crate) Vec<Vec<String>>);

impl Programs {
    /// Each program as the grant spells it and by its file name. A name can come more than once.
    pub(crate) fn commands(&self) -> impl Iterator<Item = &str> {
        self.entries().flat_map(|(program, _)| [program, file_name(program)])
    }

    /// How the grant spells the program that `command` stands for. Among several, one whose fixed
    /// arguments fit is preferred, and then one that is spelled like the command.
    pub(crate) fn spelling<'a>(&'a self, command: &'a str, args: &[String]) -> &'a str {
        self.entries()
            .filter(|&(program, _)| program == command || file_name(program) == command)
            .min_by_key(|&(program, fixed)| (!args.starts_with(fixed), program != command))
            .map_or(command, |(program, _)| program)
    }

    /// Each entry as it would be typed.
    pub(crate) fn labels(&self) -> Vec<String> {
        self.0.iter().map(|entry| entry.join(" ")).collect()
    }

    fn entries(&self) -> impl Iterator<Item = (&str, &[String])> {
        self.0.iter().filter_map(|entry| Some((entry.first()?.as_str(), &entry[1..])))
    }
}

/// What follows the last slash.
pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        line.split(' ').map(str::to_owned).collect()
    }

    #[test]
    fn a_command_leads_to_the_entry_that_fits() {
        let programs = Programs(["/opt/cargo build", "cargo test", "/opt/node"].map(words).into());
        assert_eq!(programs.spelling("node", &[]), "/opt/node");
        assert_eq!(programs.spelling("cargo", &words("build -q")), "/opt/cargo");
        assert_eq!(programs.spelling("cargo", &words("test")), "cargo");
        assert_eq!(programs.spelling("cargo", &words("publish")), "cargo");
        assert_eq!(programs.spelling("/opt/cargo", &words("test")), "/opt/cargo");
    }
}
