//! Links within the repository lead somewhere.

use std::path::Path;

use super::{Page, pages};
use crate::support::repository;

fn resolves(page: &Page, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let here = Path::new(&page.path);
    let target = if file.is_empty() { here.to_owned() } else { here.with_file_name(file) };
    let target = target.to_str().unwrap();
    repository(target).exists()
        && (anchor.is_empty() || Page::read(target).anchors.contains(anchor))
}

#[test]
fn every_link_finds_its_file_and_heading() {
    let mut broken = Vec::new();
    for page in pages() {
        let local = page.links.iter().filter(|link| !link.contains("://"));
        let lost = local.filter(|link| !resolves(&page, link));
        broken.extend(lost.map(|link| format!("{}: {link}", page.path)));
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_leads_to_every_page_of_the_manual() {
    let readme = Page::read("README.md");
    let mut orphans: Vec<_> = pages().into_iter().map(|page| page.path).collect();
    orphans.retain(|path| path.starts_with("docs/") && !readme.links.contains(path));
    assert!(orphans.is_empty(), "{orphans:?}");
}
