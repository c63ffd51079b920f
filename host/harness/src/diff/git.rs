//! Changes in git's patch format, which gives back every byte.

use std::io::Write;

use flate2::Compression;
use flate2::write::ZlibEncoder;
use paddock_policy::{Change, ChangeKind, GuestPath};
use paddock_sandbox::files::ChangeSet;
use similar::TextDiff;

use super::{TIME_LIMIT, is_binary};

const BASE85: &[u8; 85] =
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";

/// `changes` as a patch that `git apply` takes. Git knows no folders, so an empty one is left out.
pub fn git_patch(changes: &ChangeSet) -> String {
    let files = changes.contents().filter(|(change, ..)| !change.folder);
    let files = files.filter(|(change, ..)| change.path.segments().next() != Some(".state"));
    files.map(|(change, old, new)| file(changes, &change, old, new)).collect()
}

fn file(changes: &ChangeSet, change: &Change, old: Option<&[u8]>, new: Option<&[u8]>) -> String {
    let mode = if changes.is_executable(change) { "100755" } else { "100644" };
    let to = &change.path;
    let (from, header) = match &change.kind {
        ChangeKind::Created => (to, format!("new file mode {mode}\n")),
        ChangeKind::Deleted => (to, format!("deleted file mode {mode}\n")),
        ChangeKind::Changed if old == new => return String::new(),
        ChangeKind::Changed => (to, String::new()),
        ChangeKind::Moved { from } => {
            (from, format!("rename from {}\nrename to {}\n", quoted("", from), quoted("", to)))
        }
    };
    let (a, b) = (quoted("a/", from), quoted("b/", to));
    let mut patch = format!("diff --git {a} {b}\n{header}");
    let (before, after) = (old.unwrap_or_default(), new.unwrap_or_default());
    if old != new {
        patch += &format!("index {}..{}\n", object_id(old), object_id(new));
    }
    if before == after {
        return patch;
    }
    if is_binary(before) || is_binary(after) {
        return format!("{patch}GIT binary patch\n{}\n{}\n", literal(after), literal(before));
    }
    // A tab shows where a name with spaces ends.
    let label = |name: String, content: Option<_>| match content {
        None => "/dev/null".to_owned(),
        Some(_) if name.contains(' ') => name + "\t",
        Some(_) => name,
    };
    let hunks = hunks(&String::from_utf8_lossy(before), &String::from_utf8_lossy(after));
    format!("{patch}--- {}\n+++ {}\n{hunks}", label(a, old), label(b, new))
}

fn hunks(old: &str, new: &str) -> String {
    // Lines are split here, because the library takes a lone carriage return for an end.
    let [old, new] = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let diff = TextDiff::configure().timeout(TIME_LIMIT).diff_slices(&old, &new);
    let mut text = String::new();
    for hunk in diff.unified_diff().iter_hunks() {
        text += &format!("{}\n", hunk.header());
        for line in hunk.iter_changes() {
            text += &format!("{}{}", line.tag(), line.value());
            if !line.value().ends_with('\n') {
                text += "\n\\ No newline at end of file\n";
            }
        }
    }
    text
}

/// The path after `prefix`, in quotes and with octal escapes unless it is all plain ASCII.
fn quoted(prefix: &str, path: &GuestPath) -> String {
    let name = format!("{prefix}{path}");
    let escape = |byte: u8| match byte {
        b'"' | b'\\' => format!("\\{}", char::from(byte)),
        b' '..=b'~' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    let escaped: String = name.bytes().map(escape).collect();
    if escaped == name && !name.ends_with(' ') { name } else { format!("\"{escaped}\"") }
}

/// Git's name for `content`. It applies a binary patch only to the file of that name.
fn object_id(content: Option<&[u8]>) -> String {
    let Some(content) = content else { return "0".repeat(40) };
    let mut hash = sha1_smol::Sha1::from(format!("blob {}\0", content.len()));
    hash.update(content);
    hash.digest().to_string()
}

/// `content` deflated, in lines of base 85 that each start with a letter for their length.
fn literal(content: &[u8]) -> String {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::default());
    let deflated = encoder.write_all(content).and_then(|()| encoder.finish());
    let mut text = format!("literal {}\n", content.len());
    for line in deflated.expect("writing to memory cannot fail").chunks(52) {
        text.extend(('A'..='Z').chain('a'..='z').nth(line.len() - 1));
        for group in line.chunks(4) {
            let mut bytes = [0; 4];
            bytes[..group.len()].copy_from_slice(group);
            let digit = |place| u32::from_be_bytes(bytes) / 85_u32.pow(place) % 85;
            text.extend((0..5).rev().map(|place| char::from(BASE85[digit(place) as usize])));
        }
        text.push('\n');
    }
    text
}
