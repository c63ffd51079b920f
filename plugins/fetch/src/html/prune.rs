//! Removes what is not a page's content.
//!
//! Only what the markup shows to be something else is removed. Choosing the one best block, as
//! Readability does, would lose most of a short page, an index or a reference.

use markup5ever_rcdom::Handle;

use super::dom::{self, find, has, lists, tag};
use super::letters::Letters;

const NEVER_TEXT: [&str; 9] =
    ["datalist", "head", "noembed", "noframes", "script", "style", "svg", "template", "title"];
const NAVIGATION_ROLES: [&str; 7] =
    ["contentinfo", "doc-toc", "menu", "menubar", "navigation", "search", "toolbar"];
/// Classes and ids that mean nothing else.
const CLUTTER: [&str; 8] = [
    "cookie-banner",
    "cookie-consent",
    "cookie-notice",
    "headerlink",
    "hideme",
    "lineno",
    "linenos",
    "mw-editsection",
];
/// Words in a class or id that suggest navigation, wherever the element is.
const NAVIGATION_WORDS: [&str; 8] = [
    "breadcrumb",
    "breadcrumbs",
    "nav",
    "navbar",
    "navbox",
    "navfooter",
    "navheader",
    "navigation",
];
/// Words that suggest it only outside the content. A restaurant has a `menu` too.
const MARGIN_WORDS: [&str; 4] = ["footer", "menu", "sidebar", "topbar"];
/// With fewer letters than this, an element is not taken for the content on its size alone.
const MIN_CONTENT_LETTERS: usize = 200;

/// What to do with menus, sidebars, footers and controls.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Navigation {
    Remove,
    Keep,
}

/// Leaves hidden text or navigation in place if the page has nothing else.
pub(super) fn prune(document: &Handle, navigation: Navigation) {
    remove(document, Place::default(), &|node, _| is_never_text(node));
    remove_unless_all(document, &|node, _| is_hidden(node), Letters::all);
    if navigation == Navigation::Remove {
        let page = Page {
            letters: Letters::of(document),
            has_main: find(document, &is_main).is_some(),
            has_article: find(document, &|node| tag(node) == "article").is_some(),
        };
        let is_navigation = |node: &Handle, place| page.is_navigation(node, place);
        remove_unless_all(document, &is_navigation, Letters::outside_headings);
    }
}

type Unwanted<'a> = &'a dyn Fn(&Handle, Place) -> bool;

fn remove(node: &Handle, place: Place, unwanted: Unwanted<'_>) {
    let place = place.inside(node);
    node.children.borrow_mut().retain(|child| !unwanted(child, place));
    node.children.borrow().iter().for_each(|child| remove(child, place, unwanted));
}

/// Removes nothing if that would take the last of the letters that `count`.
fn remove_unless_all(document: &Handle, unwanted: Unwanted<'_>, count: fn(Letters) -> usize) {
    let left = letters_left(document, Place::default(), unwanted);
    if count(left) > 0 || count(Letters::of(document)) == 0 {
        remove(document, Place::default(), unwanted);
    }
}

fn letters_left(node: &Handle, place: Place, unwanted: Unwanted<'_>) -> Letters {
    let (place, children) = (place.inside(node), node.children.borrow());
    let kept = children.iter().filter(|child| !unwanted(child, place));
    Letters::given_children(node, kept.map(|child| letters_left(child, place, unwanted)).sum())
}

fn is_never_text(node: &Handle) -> bool {
    let is_line_number = tag(node) == "a" && has(node, "data-nosnippet");
    NEVER_TEXT.contains(&tag(node)) || is_line_number
}

fn is_hidden(node: &Handle) -> bool {
    let style = dom::attribute(node, "style").unwrap_or_default().to_ascii_lowercase();
    let hides = |rule: &str| {
        let rule: String = rule.split_whitespace().collect();
        matches!(rule.trim_end_matches("!important"), "display:none" | "visibility:hidden")
    };
    // Scripts hide a page while it loads, and hide it from screen readers behind a dialog.
    let aria_hidden = || lists(node, "aria-hidden", &["true"]) && find(node, &is_main).is_none();
    match tag(node) {
        "html" | "body" => false,
        "dialog" => !has(node, "open"),
        // Wikipedia shows a formula as such an image, and hides its MathML.
        "img" if has(node, "aria-hidden") && has(node, "alt") => false,
        _ if has(node, "hidden") => !lists(node, "hidden", &["until-found"]),
        _ => style.split(';').any(hides) || aria_hidden(),
    }
}

fn is_main(node: &Handle) -> bool {
    tag(node) == "main" || lists(node, "role", &["main"])
}

/// What lies above a node.
#[derive(Clone, Copy, Default)]
struct Place {
    in_main: bool,
    /// In an article, a section or the like, whose header and footer are its own.
    in_section: bool,
    /// In a heading, a paragraph or code, where a class says nothing of the page's layout.
    in_text: bool,
}

impl Place {
    fn inside(self, node: &Handle) -> Self {
        let (tag, in_main) = (tag(node), self.in_main || is_main(node));
        let is_section = matches!(tag, "article" | "blockquote" | "figure" | "li" | "section");
        let is_text = dom::is_heading(tag) || matches!(tag, "code" | "p" | "pre" | "th");
        Self {
            in_main,
            in_section: self.in_section || in_main || is_section,
            in_text: self.in_text || is_text,
        }
    }
}

struct Page {
    letters: Letters,
    has_main: bool,
    has_article: bool,
}

impl Page {
    fn is_navigation(&self, node: &Handle, place: Place) -> bool {
        let marked = match tag(node) {
            "" | "html" | "body" => false,
            _ if lists(node, "class", &CLUTTER) || lists(node, "id", &CLUTTER) => true,
            _ if lists(node, "role", &NAVIGATION_ROLES) => true,
            "nav" | "object" | "search" | "select" => true,
            "a" => is_named(node, &["skip"]) && !place.in_section,
            // A button in a heading, or one that opens a panel, holds the panel's title.
            "button" => {
                let opens = has(node, "aria-controls") || has(node, "aria-expanded");
                is_named(node, &["copy"]) || !(place.in_text || opens)
            }
            _ => !place.in_text && self.is_margin(node, place),
        };
        marked && !self.holds_content(node)
    }

    /// Whether `node` is of a kind that may surround the content, and does so here.
    fn is_margin(&self, node: &Handle, place: Place) -> bool {
        let links = || Letters::of(node).are_mostly_links();
        let holds = |name| find(node, &|it| tag(it) == name).is_some();
        let beside_main = self.has_main && !place.in_section;
        let is_aside = tag(node) == "aside" || lists(node, "role", &["complementary"]);
        let is_banner = tag(node) == "header" || lists(node, "role", &["banner"]);
        let is_box = matches!(tag(node), "div" | "ol" | "table" | "td" | "ul");
        if is_box && is_named(node, &NAVIGATION_WORDS) {
            (beside_main || links()) && !holds("h1")
        } else if place.in_section {
            false
        } else if is_aside {
            (beside_main || self.has_article || links()) && !holds("h1")
        } else if is_banner || (is_box && is_named(node, &MARGIN_WORDS)) {
            (beside_main || links()) && !holds("h1") && !holds("article")
        } else {
            tag(node) == "footer"
        }
    }

    /// True of a `<nav>` that was never closed, and of a page that is all in `<noscript>`.
    fn holds_content(&self, node: &Handle) -> bool {
        let own = Letters::of(node).outside_links();
        let is_most = own >= MIN_CONTENT_LETTERS && own > self.letters.outside_links() / 2;
        (is_most && !self.has_main) || find(node, &is_main).is_some()
    }
}

/// Whether one of `words` is in a class or the id, as `nav` is in `main-nav` but not in `has-nav`.
fn is_named(node: &Handle, words: &[&str]) -> bool {
    let mut values = ["class", "id"].into_iter().filter_map(|name| dom::attribute(node, name));
    values.any(|value| {
        value.to_ascii_lowercase().split_ascii_whitespace().any(|name| {
            let parts = name.split(['-', '_']);
            let mut parts = parts.take_while(|part| !matches!(*part, "has" | "no" | "with"));
            parts.any(|part| words.contains(&part))
        })
    })
}
