use super::*;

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
    assert_eq!(fetch("https://a.example/5", countdown).unwrap(), "here");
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
fn html_loses_its_markup_and_keeps_its_links() {
    let html = "<head><style>p{}</style><script>run()</script></head>\
                <h1>Tea &amp; cake</h1><p>See <a href='https://b.example/'>this</a>.</p>";
    assert_eq!(
        readable::text(Some("Text/HTML; charset=utf-8"), html.as_bytes()).unwrap(),
        "# Tea & cake\n\nSee [this][1].\n\n[1]: https://b.example/\n"
    );
}

#[test]
fn a_page_of_too_many_tags_is_cut_and_says_so() {
    let html = format!("first{}last", "<!---->".repeat(50_000));
    let text = readable::text(Some("text/html"), html.as_bytes()).unwrap();
    assert_eq!(text, "first\n\n[The page is too long. This is only its start.]");
}

#[test]
fn other_text_is_only_decoded() {
    for (content_type, body, text) in [
        (Some("application/json"), &b"{\"a\": \"<b>\"}\r\n"[..], "{\"a\": \"<b>\"}\r\n"),
        (Some("text/plain; charset=\"GBK\""), b"\xc4\xe3\xba\xc3", "你好"),
        (Some("text/csv"), b"\xff\xfea\0", "a"),
        (None, b"plain", "plain"),
    ] {
        assert_eq!(readable::text(content_type, body).unwrap(), text);
    }
    assert!(readable::text(Some("text/plain"), b"caf\xe9").unwrap().contains("charset"));
}

#[test]
fn binary_is_refused_whatever_it_is_called() {
    for (content_type, body) in [("image/png", &b"\x89PNG"[..]), ("text/plain", b"a\0b")] {
        assert!(readable::text(Some(content_type), body).unwrap_err().contains("binary"));
    }
}
