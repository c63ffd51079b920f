//! The standard `fetch` plugin.

mod charset;
mod html;
mod paging;
mod readable;
#[cfg(test)]
mod tests;

use paddock_sdk::http::{self, Request, Response};
use paddock_sdk::{plugin, tool};
use url::Url;

use crate::html::Navigation;
use crate::readable::Text;

const MAX_REDIRECTS: usize = 5;
/// How many characters of an error page are passed on.
const ERROR_EXCERPT: usize = 300;

plugin! { tools: [fetch_url], wants: [http("GET https://*/**")] }

/// Fetches a web page, PDF or text file. Pages come as Markdown.
#[tool(read_only)]
fn fetch_url(
    /// Starts with https:// or http://
    url: String,
    /// Character to read on from
    start: Option<u32>,
    /// Keep menus and footers
    include_navigation: Option<bool>,
) -> Result<String, String> {
    let navigation =
        if include_navigation == Some(true) { Navigation::Keep } else { Navigation::Remove };
    fetch(&url, start.unwrap_or(0) as usize, navigation, |url| {
        // Policy trusts a URL that the user typed only if no header could carry anything out.
        Request::new("GET", url)?
            .header("accept", "*/*")
            .header("user-agent", "paddock-fetch")
            .send()
    })
}

/// Each redirect is a new request, which the host judges like the first.
fn fetch(
    url: &str,
    start: usize,
    navigation: Navigation,
    mut get: impl FnMut(&str) -> Result<Response, http::Error>,
) -> Result<String, String> {
    let mut url = web_url(None, url)?;
    for hop in 0..=MAX_REDIRECTS {
        let context = if hop == 0 { "" } else { ", to which the request was redirected" };
        let failed = |why: &dyn std::fmt::Display| format!("cannot fetch {url}{context}: {why}");
        let reply = get(url.as_str()).map_err(|error| failed(&error))?;
        let text = || readable::text(&url, reply.header("content-type"), &reply.body, navigation);
        match (reply.status, reply.header("location")) {
            (200..=299, _) => {
                let text = text().map_err(|why| failed(&why))?;
                return Ok(heading(&text, &url, hop > 0) + &paging::part(&text, start)?);
            }
            (301..=303 | 307 | 308, Some(location)) => {
                url = web_url(Some(&url), location)
                    .map_err(|why| failed(&format_args!("a bad redirect: {why}")))?;
            }
            (status, _) => {
                let page = text().map(|text| text.body).unwrap_or_default();
                let status = http::Error::Status(status);
                return Err(failed(&format!("{status}\n{page:.ERROR_EXCERPT$}").trim_end()));
            }
        }
    }
    Err(format!("gave up after {MAX_REDIRECTS} redirects; the next led to {url}"))
}

/// Says where a text came from. JSON gets no such lines, since a program may be its reader.
fn heading(text: &Text, url: &Url, redirected: bool) -> String {
    match &text.kind {
        readable::Kind::Converted { title: Some(title) } => {
            format!("URL: {url}\nTitle: {title}\n\n")
        }
        readable::Kind::Json => String::new(),
        readable::Kind::Plain if !redirected => String::new(),
        _ => format!("URL: {url}\n\n"),
    }
}

fn web_url(base: Option<&Url>, text: &str) -> Result<Url, String> {
    let problem = match Url::options().base_url(base).parse(text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => return Ok(url),
        Ok(_) | Err(url::ParseError::RelativeUrlWithoutBase) => {
            "it must start with https:// or http://".into()
        }
        Err(error) => error.to_string(),
    };
    Err(format!("{text} is not a web address: {problem}"))
}
