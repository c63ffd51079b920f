use super::*;

fn fetch(
    url: &str,
    get: impl FnMut(&str) -> Result<Response, http::Error>,
) -> Result<String, String> {
    super::fetch(url, 0, Navigation::Remove, get)
}

/// What the tool gives for one body.
fn read(content_type: &str, body: impl AsRef<[u8]>, start: usize) -> Result<String, String> {
    super::fetch("https://a.example", start, Navigation::Remove, |_| {
        let mut reply = reply(200, ("content-type", content_type), "")?;
        reply.body = body.as_ref().into();
        Ok(reply)
    })
}

fn reply(status: u16, header: (&str, &str), body: &str) -> Result<Response, http::Error> {
    let mut reply = Response::default();
    reply.status = status;
    reply.headers.push((header.0.into(), header.1.into()));
    reply.body = body.into();
    Ok(reply)
}

/// A site where `/N` redirects to `/N-1`, and `/0` is the page.
fn countdown(url: &str) -> Result<Response, http::Error> {
    match url.strip_prefix("https://a.example/").unwrap().parse::<u8>().unwrap() {
        0 => reply(200, ("content-type", "text/plain"), "here"),
        left => reply(302, ("Location", &(left - 1).to_string()), ""),
    }
}

#[test]
fn five_redirects_are_followed_and_six_are_not() {
    assert_eq!(
        fetch("https://a.example/5", countdown).unwrap(),
        "URL: https://a.example/0\n\nhere"
    );
    assert!(fetch("https://a.example/6", countdown).unwrap_err().contains("5 redirects"));
}

#[test]
fn only_web_addresses_are_requested() {
    for url in ["a.example/b", "file:///a.txt", "https://", ""] {
        let error = fetch(url, |url| panic!("requested {url}")).unwrap_err();
        assert!(error.contains("not a web address"), "{error}");
    }
    let error = fetch("https://a.example", |_| reply(301, ("location", "file:///a.txt"), ""));
    assert!(error.unwrap_err().contains("a bad redirect"));
}

#[test]
fn a_refused_redirect_names_where_it_led() {
    let error = fetch("https://a.example", |url| match url {
        "https://a.example/" => reply(307, ("location", "//b.example/c"), ""),
        _ => Err(http::Error::Host(http::ErrorCode::HttpRequestDenied)),
    });
    assert_eq!(
        error.unwrap_err(),
        "cannot fetch https://b.example/c, to which the request was redirected: \
         the request is not allowed"
    );
}

#[test]
fn an_error_status_fails_with_the_start_of_its_page() {
    let page = "gone ".repeat(1000);
    let error = fetch("https://a.example", |_| reply(404, ("a", "b"), &page)).unwrap_err();
    assert!(error.contains("status 404\ngone") && error.len() < 400, "{error}");
}

#[test]
fn a_page_comes_with_its_url_and_title_whatever_its_type_is_spelled_like() {
    let html = "<!DOCTYPE html><title>\n Tea &amp; cake</title><h1>Menu</h1>";
    for content_type in ["Text/HTML; charset=utf-8", "text/html;", "text/html, text/html", ""] {
        let text = read(content_type, html, 0).unwrap();
        assert_eq!(text, "URL: https://a.example/\nTitle: Tea & cake\n\n# Menu");
    }
}

#[test]
fn the_charset_is_the_boms_then_the_headers_then_the_pages_own() {
    let (gbk, utf8) = (&b"\xc4\xe3\xba\xc3"[..], "你好".as_bytes());
    let late = format!("<style>{}</style><meta charset=gbk>", " ".repeat(5000));
    for (content_type, start, end) in [
        ("text/html", "<META CHARSET='GBK'/>", gbk),
        ("text/html", "<meta http-equiv=Content-Type content='text/html; charset=gb2312'>", gbk),
        ("text/html", "<!-- <meta charset=big5> --><meta charset=no><meta charset=gbk>", gbk),
        ("text/html", &late, gbk),
        ("text/html; charset=unknown", "<meta charset=gbk>", gbk),
        ("text/html", "<meta charset=utf-16>", utf8),
        ("text/html; charset=utf-8", "<meta charset=gbk>", utf8),
        ("text/html; charset=gbk", "\u{feff}", utf8),
        ("application/xhtml+xml", "<?xml version='1.0' encoding='GBK'?><p>", gbk),
        ("application/rss+xml", "<?xml version=\"1.0\" encoding = \"GBK\"?><rss>", gbk),
    ] {
        let text = read(content_type, [start.as_bytes(), end].concat(), 0).unwrap();
        assert!(text.ends_with("你好"), "{content_type} {start}: {text}");
    }
}

#[test]
fn other_text_is_only_decoded() {
    let (json, long) = ("{\"a\": \"<b>\"}\r\n", format!("[{}0]", "0, ".repeat(100_000)));
    for (content_type, body, text) in [
        ("application/json", json.as_bytes(), json),
        ("application/json", long.as_bytes(), &long),
        ("text/html", json.as_bytes(), json),
        ("text/plain; charset=\"GBK\"", b"\xc4\xe3\xba\xc3", "你好"),
        ("text/plain", b"<html>a_b", "<html>a_b"),
        ("text/csv", b"\xff\xfea\0", "a"),
        ("", b"plain", "plain"),
    ] {
        assert_eq!(read(content_type, body, 0).unwrap(), text);
    }
    assert!(read("text/plain", b"caf\xe9", 0).unwrap().contains("charset"));
}

#[test]
fn binary_is_refused_whatever_it_is_called() {
    for (content_type, body) in
        [("image/png", &b"\x89PNG"[..]), ("text/plain", b"a\0b"), ("text/html", b"\x89PNG\0")]
    {
        assert!(read(content_type, body, 0).unwrap_err().contains("binary"));
    }
}

#[test]
fn the_parts_of_a_long_text_add_up_to_it() {
    for unit in ["第一行 line\n", "😀"] {
        let whole = unit.repeat(1_000_001 / unit.len() + 1);
        let (mut joined, mut start) = (String::new(), 0);
        loop {
            let part = read("text/plain", &whole, start).unwrap();
            let Some((text, note)) = part.rsplit_once("\n[Cut at") else {
                assert!(start > 0 && joined + &part == whole);
                break;
            };
            assert!(text.ends_with(unit));
            joined += text;
            start = note.rsplit_once("start: ").unwrap().1.trim_end_matches(']').parse().unwrap();
        }
    }
    assert!(read("text/plain", "abc", 3).unwrap_err().contains("has 3 characters"));
}
