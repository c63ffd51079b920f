//! The standard `fetch` plugin.

mod readable;
#[cfg(test)]
mod tests;

use paddock_sdk::http::{self, Request, Response};
use paddock_sdk::{plugin, tool};
use url::Url;

const MAX_REDIRECTS: usize = 5;
/// How many characters of an error page are passed on.
const ERROR_EXCERPT: usize = 300;

plugin! { tools: [fetch_url], wants: [http("GET https://*/**")] }

/// Fetches a web page or text file and returns it as text.
#[tool(read_only)]
fn fetch_url(
    /// Starts with https:// or http://
    url: String,
) -> Result<String, String> {
    fetch(&url, |url| {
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
    mut get: impl FnMut(&str) -> Result<Response, http::Error>,
) -> Result<String, String> {
    let mut url = web_url(None, url)?;
    for hop in 0..=MAX_REDIRECTS {
        let context = if hop == 0 { "" } else { ", to which the request was redirected" };
        let failed = |why: &dyn std::fmt::Display| format!("cannot fetch {url}{context}: {why}");
        let reply = get(url.as_str()).map_err(|error| failed(&error))?;
        let text = || readable::text(reply.header("content-type"), &reply.body);
        match (reply.status, reply.header("location")) {
            (200..=299, _) => return text().map_err(|why| failed(&why)),
            (301..=303 | 307 | 308, Some(location)) => {
                url = web_url(Some(&url), location)
                    .map_err(|why| failed(&format_args!("a bad redirect: {why}")))?;
            }
            (status, _) => {
                let page: String = text().unwrap_or_default().chars().take(ERROR_EXCERPT).collect();
                return Err(failed(&format!("{}\n{page}", http::Error::Status(status)).trim_end()));
            }
        }
    }
    Err(format!("gave up after {MAX_REDIRECTS} redirects; the next led to {url}"))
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
