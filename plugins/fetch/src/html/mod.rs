//! A reader view: parses a page, removes what is not its content, and writes the rest as Markdown.

mod code;
mod dom;
mod letters;
mod markdown;
mod parse;
mod prune;
mod table;
#[cfg(test)]
mod tests;

use url::Url;

pub(crate) use self::parse::{Syntax, meta_charsets};
pub(crate) use self::prune::Navigation;

const MAX_TITLE_CHARS: usize = 200;

pub(crate) struct Page {
    pub title: Option<String>,
    pub markdown: String,
}

/// `url` is where the page came from, after any redirects.
pub(crate) fn read(
    html: &str,
    syntax: Syntax,
    url: &Url,
    navigation: Navigation,
) -> Result<Page, String> {
    let parse::Parsed { document, complete } = parse::parse(html, syntax);
    let title = dom::find(&document, &|node| dom::is_html(node, "title"));
    let title = title.map(|title| format!("{:.MAX_TITLE_CHARS$}", one_line(&dom::text(&title))));
    let base = dom::find(&document, &|node| dom::is_html(node, "base") && dom::has(node, "href"));
    let base = base.and_then(|base| url.join(&dom::attribute(&base, "href")?).ok());
    let base = base.filter(|base| !base.cannot_be_a_base()).unwrap_or_else(|| url.clone());

    prune::prune(&document, navigation);
    let mut markdown = markdown::write(&document, base)
        .map_err(|error| format!("its HTML cannot be shown as text: {error}"))?;
    if !complete {
        markdown += &format!(
            "\n\n[The rest is left out: the page has over {} elements.]",
            parse::MAX_ELEMENTS
        );
    } else if markdown.is_empty() {
        markdown += "[The page has no text. It may need JavaScript, which fetch_url does not run.]";
    }
    Ok(Page { title: title.filter(|title| !title.is_empty()), markdown })
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
