//! Grants on requests.

use paddock_policy::Verdict::{Allow, Ask, Deny};
use paddock_policy::{Basis, HttpGrant, MissingGrant, Origin};

use crate::support::{Run, assert_says, http, request};

fn granted(grant: &str) -> Run {
    Run::granted(&format!("http: ['{grant}']"))
}

#[test]
fn a_grant_covers_its_scheme_host_port_and_path() {
    for (grant, inside, outside) in [
        (
            "https://a.example/api/**",
            "https://a.example/api https://A.example:443/api/x/y?q=/ https://a.example./%61pi/x",
            "http://a.example/api https://a.example:8443/api https://a.example/apix \
             https://a.example/api/../admin https://a.example.evil.test/api https://b.a.example/api",
        ),
        ("https://a.example", "https://a.example/ https://a.example/x%2Fy", "https://b.example/"),
        ("https://a.example/", "https://a.example/?q", "https://a.example/x"),
        ("https://a.example/x", "https://a.example/x?y", "https://a.example/x/y"),
        (
            "https://*.a.example/**",
            "https://b.a.example/ https://c.b.a.example./",
            "https://a.example/ https://evila.example/",
        ),
        (
            "https://*/**",
            "https://a.example/ https://8.8.8.8/",
            "https://a.example:8443/ https://localhost./ https://0x7f.1/ https://[::1]/ https://10.0.0.1/",
        ),
        ("http://[::1]:8080/**", "http://[0::1]:8080/x", "http://[::1]:8081/x"),
        (
            "https://a.example/u/*/f/*.json",
            "https://a.example/u/1/f/a.json",
            "https://a.example/u/1/2/f/a.json https://a.example/u//f/a.json https://a.example/u/1/f/a;.json",
        ),
        (
            "https://例え.jp/資料/**",
            "https://xn--r8jz45g.jp/%E8%B3%87%E6%96%99/a",
            "https://例え.jp/a",
        ),
    ] {
        let run = granted(&format!("GET {grant}"));
        for (urls, expected) in [(inside, Allow), (outside, Deny)] {
            for url in urls.split(' ') {
                assert_eq!(run.verdict(&http(&format!("GET {url}"))), expected, "{grant} on {url}");
            }
        }
    }
}

#[test]
fn get_and_head_go_and_other_granted_methods_ask() {
    let (any, post) = (granted("* https://a.example"), granted("post https://a.example"));
    for (method, under_any, under_post) in
        [("GET", Allow, Deny), ("HEAD", Allow, Deny), ("POST", Ask, Ask), ("DELETE", Ask, Deny)]
    {
        let action = http(&format!("{method} https://a.example/x"));
        assert_eq!((any.verdict(&action), post.verdict(&action)), (under_any, under_post));
    }
}

#[test]
fn a_path_that_servers_read_differently_needs_the_whole_origin() {
    let (scoped, whole) =
        (granted("GET https://a.example/api/**"), granted("GET https://a.example"));
    for path in
        ["..%2Fadmin", "..%5cadmin", "..;/admin", ".%2e;x/admin", "%252e%252e/a", "%c0%af", "a%00"]
    {
        let action = http(&format!("GET https://a.example/api/{path}"));
        let missing = Some(MissingGrant::Http("GET https://a.example/**".into()));
        assert_eq!(scoped.decide(&action).missing_grant, missing, "{path}");
        assert_eq!(whole.verdict(&action), Allow);
    }
    for path in ["a%20b", "v1.2/a..b", "100%25", "x;id=1", ".well-known"] {
        assert_eq!(scoped.verdict(&http(&format!("GET https://a.example/api/{path}"))), Allow);
    }
}

#[test]
fn a_method_override_is_judged_as_the_method_it_names() {
    for rest in
        ["\nx-http-method-override: delete", "\nx_method_override: DELETE", "?%5Fmethod=delete"]
    {
        let text = format!("GET https://a.example/x{rest}");
        let action = http(&text);
        assert!(request(&text).has_effect());
        let missing = granted("GET https://a.example").decide(&action).missing_grant;
        assert_eq!(missing, Some(MissingGrant::Http("DELETE https://a.example/x".into())));
        assert_eq!(granted("* https://a.example").verdict(&action), Ask);
        assert_eq!(Run::denying("http", "request.method == 'DELETE'").holds(&action), Ok(true));
    }
    assert!(!request("GET https://a.example/x\nx-http-method-override: GET").has_effect());
}

#[test]
fn a_method_named_in_the_body_of_a_post_needs_its_own_grant() {
    let part = |name: &str| {
        format!("--b\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\ndelete\r\n--b--")
    };
    let deep = "[".repeat(200) + &"]".repeat(200);
    for (content_type, body, expected) in [
        ("", "a=1&%5Fmethod=delete", Deny),
        ("application/x-www-form-urlencoded", "_method=DELETE", Deny),
        ("application/json", r#"{"_method": "delete"}"#, Deny),
        ("multipart/form-data; boundary=b", &part("_method"), Deny),
        ("", ".method=delete", Deny),
        ("", "+_method%00x=delete", Deny),
        ("", "[_method]=delete", Deny),
        ("application/json", "\u{feff}{\"n\": 1e999, \"_method\": \"delete\"}", Deny),
        ("application/json", &format!(r#"{{"a": {deep}, "_method": "delete"}}"#), Deny),
        ("multipart/form-data; boundary=b", &part(".method"), Deny),
        ("", "payment_method=card&payment.method=card&method=card&_method=", Ask),
        ("text/plain", "_method=delete", Ask),
        ("application/json", r#"["_method", {"_method": "delete"}]"#, Ask),
        ("multipart/form-data; boundary=b", &part("_methods"), Ask),
    ] {
        let post =
            http(&format!("POST https://a.example/x\ncontent-type: {content_type}\n\n{body}"));
        assert_eq!(granted("POST https://a.example").verdict(&post), expected, "{body}");
        assert_eq!(granted("* https://a.example").verdict(&post), Ask, "{body}");
    }
}

#[test]
fn some_requests_no_grant_allows() {
    for text in [
        "GET https://user:pw@a.example/",
        "TRACE https://a.example/",
        "CONNECT https://a.example/",
        "GET ftp://a.example/",
        "GET https://*.a.example/",
        "GET https://a.example/\nx-http-method: PUT\nx-http-method: DELETE",
    ] {
        let decision = granted("* https://*/**").decide(&http(text));
        assert_eq!((decision.basis, decision.missing_grant), (Basis::Sandbox, None), "{text}");
    }
}

#[test]
fn a_private_address_needs_its_host_and_port_spelled_out() {
    for (grant, url, expected) in [
        ("GET http://127.0.0.1:8080/**", "http://127.0.0.1:8080/x", true),
        ("GET http://localhost", "http://localhost/x", true),
        ("GET https://wiki.corp:443/a/**", "https://wiki.corp/a/x", true),
        ("GET https://wiki.corp:443/a/**", "https://wiki.corp/b", false),
        ("POST https://wiki.corp:443/**", "https://wiki.corp/x", false),
        ("GET https://wiki.corp/**", "https://wiki.corp/x", false),
        ("GET https://*.corp:443/**", "https://wiki.corp/x", false),
    ] {
        let request = request(&format!("GET {url}"));
        assert_eq!(granted(grant).policy.names_host("p", &request), expected, "{grant} on {url}");
        let cure = MissingGrant::for_private_address(&request).to_string();
        assert!(Run::granted(&cure).policy.names_host("p", &request), "{cure}");
    }
}

#[test]
fn a_grant_that_cannot_mean_anything_names_the_cure() {
    for (grant, cure) in [
        ("https://a.example/**", "`GET https://example.com/**`"),
        ("GET a.example", "`https://`"),
        ("GET,POST https://a.example", "one word"),
        ("TRACE https://a.example", "TRACE"),
        ("GET https://a.example/x?y=1", "`request.query`"),
        ("GET https://u:p@a.example", "`secrets`"),
        ("GET https://a*.example", "first label"),
        ("GET http://localhost:*/**", "never the port"),
        ("GET https://a.example:99999", "port"),
        ("GET https:///x", "host"),
        ("GET https://a.example/a/../b", "dot segments"),
        ("GET https://a.example/api**", "whole segment"),
    ] {
        assert_says(grant.parse::<HttpGrant>().unwrap_err(), cure);
    }
}

#[test]
fn an_origin_is_exactly_one_scheme_host_and_port() {
    let origin: Origin = "https://Shop.example:443/".parse().unwrap();
    assert_eq!(origin.to_string(), "https://shop.example");
    assert!(origin.covers(&"https://shop.example./x".parse().unwrap()));
    for other in ["http://shop.example", "https://shop.example:444", "https://a.shop.example"] {
        assert!(!origin.covers(&other.parse().unwrap()), "{other}");
    }
    for bad in ["shop.example", "https://shop.example/api", "https://*.example", "https://u@a.b"] {
        assert_says(bad.parse::<Origin>().unwrap_err(), "is not an origin");
    }
}

#[test]
fn only_https_and_loopback_are_secure() {
    let is_secure = |text: &str| text.parse::<Origin>().unwrap().is_secure();
    assert!(
        ["https://a.b", "http://localhost:1", "http://127.0.0.2", "http://[::1]"].map(is_secure)
            == [true; 4]
    );
    assert!(["http://a.b", "http://10.0.0.1", "http://localhost.a.b"].map(is_secure) == [false; 3]);
}

#[test]
fn no_spelling_of_a_url_dodges_a_rule() {
    for when in ["request.path == '/admin/users'", "request.url == 'https://a.example/admin/users'"]
    {
        let run = Run::denying("http", when);
        assert_eq!(run.holds(&http("GET https://a.example/admin/user")), Ok(false));
        for rest in [
            "./admin/users",
            "/%61dmin/users",
            "/%2561dmin/users",
            "//admin//users",
            "/admin/users/",
            "/admin%2Fusers",
            "/admin;x/users;y",
            "/x/..;/admin/users",
            "/x/..%5Cadmin/users",
        ] {
            assert_eq!(
                run.holds(&http(&format!("GET https://a.example{rest}"))),
                Ok(true),
                "{rest}"
            );
        }
    }
    let by_host = Run::denying("http", "request.host == 'a.example'");
    assert_eq!(by_host.holds(&http("GET https://A.EXAMPLE./")), Ok(true));
}

#[test]
fn an_allow_rule_must_hold_for_every_reading_of_a_path() {
    let run =
        Run::ruled("{ action: http, when: \"request.path.startsWith('/ok/')\", then: allow }");
    for (path, expected) in
        [("/ok/x", Allow), ("/ok/", Allow), ("/ok/..%2Fadmin", Ask), ("/admin/..%2Fok/x", Ask)]
    {
        assert_eq!(
            run.verdict(&http(&format!("POST https://a.example{path}"))),
            expected,
            "{path}"
        );
    }
}
