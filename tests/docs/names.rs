//! The commands and flags that the pages name exist, and the pages name every key of the config.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use super::{Page, pages};
use crate::support::Workspace;

/// What `--help` says of each command.
struct Help {
    workspace: Workspace,
    texts: HashMap<Vec<String>, String>,
}

impl Help {
    fn of(&mut self, command: &[String]) -> &str {
        let args = command.iter().map(String::as_str).chain(["--help"]);
        let ask = || self.workspace.run(args).succeeds().stdout;
        self.texts.entry(command.to_vec()).or_insert_with(ask)
    }

    fn subcommands(&mut self, command: &[String]) -> Vec<String> {
        let lines = self.of(command).lines().skip_while(|line| *line != "Commands:").skip(1);
        lines.map_while(|line| line.split_whitespace().next()).map(str::to_owned).collect()
    }

    /// The first of the `words` after `paddock` that it would not know.
    fn unknown<'a>(&mut self, words: &[&'a str]) -> Option<&'a str> {
        let mut command = Vec::new();
        for word in words {
            let known = self.subcommands(&command);
            if known.iter().any(|known| known == word) {
                command.push((*word).to_owned());
            } else if !known.is_empty() && word.chars().all(|c| c.is_ascii_lowercase()) {
                return Some(word);
            }
        }
        let known: BTreeSet<_> = self.of(&command).split([' ', ',', '\n']).collect();
        let flags = words.iter().filter_map(|word| word.trim_matches(['[', ']']).split('=').next());
        flags.filter(|flag| flag.starts_with("--")).find(|flag| !known.contains(flag))
    }
}

/// The words after `paddock` in each command of `page`. A sentence may leave `paddock` out.
fn commands<'a>(page: &'a Page, top: &[String]) -> Vec<Vec<&'a str>> {
    let scripts = page.blocks.iter().filter(|(info, _)| info == "sh" || info == "console");
    let lines = scripts.flat_map(|(_, text)| text.lines()).map(|line| (line, false));
    let mut found = Vec::new();
    for (line, in_prose) in lines.chain(page.spans.iter().map(|span| (span.as_str(), true))) {
        for command in line.split(" #").take(1).flat_map(|code| code.split(['&', '|', ';', '('])) {
            let words = command.split_whitespace();
            match &*Vec::from_iter(words.skip_while(|word| *word == "$" || word.contains('='))) {
                ["paddock", rest @ ..] => found.push(rest.to_vec()),
                all @ [first, ..] if in_prose && top.iter().any(|name| name == first) => {
                    found.push(all.to_vec());
                }
                _ => {}
            }
        }
    }
    found
}

#[test]
fn the_pages_name_every_command_and_no_command_or_flag_that_does_not_exist() {
    let mut help = Help { workspace: Workspace::new(), texts: HashMap::new() };
    assert_eq!(help.unknown(&["runs", "lsit"]), Some("lsit"));
    assert_eq!(help.unknown(&["runs", "list", "--json", "--stat"]), Some("--stat"));

    let top = help.subcommands(&[]);
    let (mut unnamed, mut wrong) = (top.clone(), Vec::new());
    for page in pages() {
        for words in commands(&page, &top) {
            unnamed.retain(|name| words.first() != Some(&name.as_str()));
            wrong
                .extend(help.unknown(&words).map(|it| format!("{}: {it} in {words:?}", page.path)));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
    assert_eq!(unnamed, ["help"]);
}

fn keys(schema: &Value) -> BTreeSet<&str> {
    let own = schema["properties"].as_object().into_iter().flat_map(|keys| keys.keys());
    let fields = schema.as_object().into_iter().flat_map(|fields| fields.values());
    let nested = fields.chain(schema.as_array().into_iter().flatten()).flat_map(keys);
    own.map(String::as_str).chain(nested).collect()
}

#[test]
fn the_pages_name_every_key_of_the_config() {
    let schema = Workspace::new().run(["schema"]).succeeds().json();
    let mut unnamed = keys(&schema);
    for page in pages() {
        for code in page.spans.iter().chain(page.blocks.iter().map(|(_, text)| text)) {
            for word in code.split(|c: char| !c.is_alphanumeric() && c != '_') {
                unnamed.remove(word);
            }
        }
    }
    assert!(unnamed.is_empty(), "{unnamed:?}");
}
