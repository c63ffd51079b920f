//! Which commands need sizes and times in a folder's listing.
//!
//! The host judges and records a look at a file's size as a read of that file. A glob or a plain
//! `ls` needs only names, and must not count as reading everything in the folder.

/// Parts of the names of the `find` options that test or print a size, a time or a mode.
const FIND_OPTIONS: [&str; 9] =
    ["size", "empty", "time", "min", "newer", "printf", "ls", "perm", "executable"];

/// Whether this command uses more of a listing than names and file types.
pub(crate) fn needs_details(command: &str, args: &[String]) -> bool {
    let mut options = args.iter().filter(|arg| arg.starts_with('-'));
    match command {
        "du" | "tar" | "zip" => true,
        "ls" => options.any(|option| !option.chars().all(|letter| "-1aACdrR".contains(letter))),
        "find" => options.any(|option| {
            option != "-mindepth" && FIND_OPTIONS.iter().any(|part| option.contains(part))
        }),
        "rg" => options.any(|option| option.starts_with("--sort") || option.contains("filesize")),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn needs(line: &str) -> bool {
        let words: Vec<String> = line.split(' ').map(str::to_owned).collect();
        needs_details(&words[0], &words[1..])
    }

    #[test]
    fn only_commands_that_use_details_get_them() {
        for line in ["ls -la", "ls -t src", "du", "find . -size +1k", "rg --sort modified a"] {
            assert!(needs(line), "{line}");
        }
        for line in ["ls", "ls -aR lib", "find . -mindepth 1 -name size", "rg -l a", "echo -l"] {
            assert!(!needs(line), "{line}");
        }
    }
}
