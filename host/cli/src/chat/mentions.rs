//! The `@paths` in a message: finding them, and completing them.

use std::env;
use std::path::Path;
use std::sync::Arc;

use paddock_agent::model::ToolCall;
use paddock_harness::catalog::Catalog;
use paddock_harness::text::inert_line;
use paddock_policy::GuestPath;
use paddock_sandbox::files::{Node, Reader, Tree};
use serde_json::json;

use crate::output;

/// The most paths that are read for one message.
const MAX_ATTACHMENTS: usize = 16;
/// What may follow a path in a sentence.
const PUNCTUATION: &[char] =
    &['.', ',', ';', ':', '!', '?', ')', ']', '"', '\'', '。', '，', '；', '：', '！', '？', '）'];

/// Looks up names in the workspace. It opens no file: that is left to the gate.
#[derive(Clone)]
pub(crate) struct Mentions {
    catalog: Arc<Catalog>,
    tree: Tree,
    /// The current folder, or the root if that lies outside the workspace.
    here: GuestPath,
}

impl Mentions {
    pub(crate) fn new(catalog: &Arc<Catalog>) -> anyhow::Result<Self> {
        let tree = catalog.workspace.tree()?;
        let here = env::current_dir().ok().and_then(|folder| tree.guest_path(&folder));
        Ok(Self { catalog: Arc::clone(catalog), tree, here: here.unwrap_or_default() })
    }

    /// The calls that read what `message` names. An `@` that names nothing is only a word.
    pub(crate) fn attachments(&self, message: &str) -> Vec<ToolCall> {
        let (mut calls, mut reader) = (Vec::new(), Reader::new(&self.tree));
        for (_, word) in mentions(message).filter(|(_, word)| !word.is_empty()) {
            let spellings = [word, word.trim_end_matches(PUNCTUATION)];
            let mut spellings = spellings.into_iter().filter(|it| !it.is_empty());
            let Some((path, node)) = spellings.find_map(|it| self.find(&mut reader, it)) else {
                continue;
            };
            let tool = if matches!(node, Node::Folder) { "list_files" } else { "read_file" };
            let call = ToolCall::new(tool, json!({ "path": path }));
            if self.catalog.tool(tool).is_none() {
                output::warn(&format!("@{word} is not read, since there is no `{tool}` tool"));
            } else if calls.contains(&call) {
                // It is named twice.
            } else if calls.len() < MAX_ATTACHMENTS {
                calls.push(call);
            } else {
                output::warn(&format!("only the first {MAX_ATTACHMENTS} @paths are read"));
                break;
            }
        }
        calls
    }

    /// Where the `@path` at the end of `line` starts, and what it may become.
    pub(crate) fn complete(&self, line: &str) -> Option<(usize, Vec<String>)> {
        let (start, typed) = mentions(line).last().filter(|(_, word)| line.ends_with(word))?;
        if typed.is_empty() && !line.ends_with(['@', '"']) {
            return None;
        }
        let (folder, stem) = typed.split_at(typed.rfind('/').map_or(0, |at| at + 1));
        let mut reader = Reader::new(&self.tree);
        let (inside, _) = self.find(&mut reader, folder)?;
        let entries = reader.list(&inside).ok()?;
        let candidates = entries.iter().filter_map(|path| {
            let name = path.file_name().filter(|name| name.starts_with(stem))?;
            let is_unasked_dotfile = stem.is_empty() && name.starts_with('.');
            let is_hidden = self.catalog.policy.is_hidden_from_any(path);
            if is_hidden || is_unasked_dotfile || inert_line(name) != name {
                return None;
            }
            let is_folder = matches!(reader.stat(path).ok()??, Node::Folder);
            let path = format!("{folder}{name}");
            Some(match (path.contains(char::is_whitespace), is_folder) {
                (false, false) => format!("@{path}"),
                (false, true) => format!("@{path}/"),
                (true, false) => format!("@\"{path}\""),
                (true, true) => format!("@\"{path}/"),
            })
        });
        Some((start, candidates.collect()))
    }

    /// What `written` names, from the current folder or else from the root.
    fn find(&self, reader: &mut Reader, written: &str) -> Option<(GuestPath, Node)> {
        let paths = if written.starts_with('/') {
            [self.tree.guest_path(Path::new(written)), None]
        } else {
            [self.here.join(written).ok(), GuestPath::parse(written).ok()]
        };
        paths.into_iter().flatten().find_map(|path| Some((path.clone(), reader.stat(&path).ok()??)))
    }
}

/// The place of each `@` that starts a word, and the word or the quoted text after it.
fn mentions(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let starts_word = |at: usize| {
        let before = text[..at].chars().next_back();
        before.is_none_or(|c| c.is_whitespace() || matches!(c, '(' | '（'))
    };
    text.match_indices('@').filter(move |(at, _)| starts_word(*at)).filter_map(|(at, _)| {
        let rest = &text[at + 1..];
        let word = match rest.strip_prefix('"') {
            Some(quoted) => quoted.split(['"', '\n']).next(),
            None => rest.split(char::is_whitespace).next(),
        };
        Some((at, word?))
    })
}
