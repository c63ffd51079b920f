//! Word files, as they read with every tracked change accepted.

mod body;
mod numbering;
mod styles;
mod xml;

use std::collections::{BTreeSet, HashMap};

use roxmltree::Node;

use self::body::{Body, note_label};
use self::numbering::Numbering;
use self::styles::Styles;
use crate::archive::Archive;
use crate::markdown::{Markdown, one_line};
use crate::problem::Problem;

/// Each kind of part that holds notes, and what their labels start with.
const NOTES: [(&str, &str); 3] = [("footnotes", ""), ("endnotes", "end"), ("comments", "comment")];

/// The body, which is the part called `main`, then its notes, headers and footers.
pub(crate) fn text(archive: &mut Archive, main: &str) -> Result<String, Problem> {
    let related = archive.relationships(main)?;
    let parts = |kind: &'static str| {
        let targets = related.iter().filter(move |it| it.kind == kind).map(|it| &it.target);
        targets.map(|it| it.strip_prefix('/').map_or_else(|| format!("word/{it}"), str::to_owned))
    };
    let part = |kind| parts(kind).next().unwrap_or_default();
    let mut body = Body {
        styles: archive.parse(&part("styles"), Styles::read)?,
        numbering: archive.parse(&part("numbering"), Numbering::read)?,
        links: HashMap::new(),
        notes: Vec::new(),
    };
    let mut markdown = Markdown::default();
    let text = read(archive, main, &mut body, |body, root| Some(body.blocks(root)))?;
    markdown.block(text.ok_or_else(|| Problem::Damaged(format!("{main} is missing")))?.trim_end());

    let mut notes = HashMap::new();
    for (kind, prefix) in NOTES {
        read(archive, &part(kind), &mut body, |body, root| {
            let all = root.children().filter(Node::is_element);
            notes.extend(all.map(|note| (note_label(prefix, note), body.blocks(note))));
        })?;
    }
    // A note whose reference was deleted is left out with it.
    for (label, note) in body.notes.iter().filter_map(|label| notes.remove_entry(label)) {
        markdown.block(&format!("{label}: {}", one_line(&note)));
    }

    for kind in ["header", "footer"] {
        let texts = parts(kind).map(|part| read(archive, &part, &mut body, Body::blocks));
        let texts = texts.collect::<Result<BTreeSet<_>, _>>()?;
        for text in texts.iter().filter(|text| !text.is_empty()) {
            markdown.block(&format!("[Page {kind}: {}]", one_line(text)));
        }
    }
    Some(markdown.finish()).filter(|text| !text.trim().is_empty()).ok_or(Problem::NoWords)
}

/// Parses one part, whose links have ids of their own.
fn read<T: Default>(
    archive: &mut Archive,
    part: &str,
    body: &mut Body,
    read: impl FnOnce(&mut Body, Node) -> T,
) -> Result<T, Problem> {
    body.links = archive.relationships(part)?.into_iter().map(|it| (it.id, it.target)).collect();
    archive.parse(part, |root| read(body, root))
}
