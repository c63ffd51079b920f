//! A grant never reaches past what it spells out. Each input is two lines.

use url::Url;

use crate::action::reading;
use crate::glob::Reach;
use crate::http::host_of;
use crate::pattern::{fold, is_sensitive};
use crate::syntax::quoted;
use crate::{Grants, GuestPath, HttpGrant, MissingGrant, PathPattern, Request, words};

const PATHS: &[&str] = &[
    "notes/**\nnotes/a/b.md",
    "/notes/*/[!x-z]?.{md,txt}\n./notes/a/../b/笔记.md",
    "**/Straße/\na/Straße/b",
    "a/\\*/.env\na/*/.env",
    "*/**\nkeys/.ssh/id_rsa.pem",
    "a/b\na/b/paddock.yaml",
];
const URLS: &[&str] = &[
    "GET https://a.example/api/**\nhttps://A.example.:443/api/x/../y;z?q=/#f",
    "* https://*.a.example:8443/v1/*/*.json\nhttps://b.a.example:8443/v1/%78/y.json",
    "GET http://*/a%20b/**\nhttp://例え.jp/a b/%252e%252e/c",
    "GET http://*\nhttp://b.example/..;/\\localhost@127.0.0.1",
    "get http://[::1]:81/a/\nhttp://[0::1]:81/a/",
];
const WORDS: &[&str] = &[
    "mail ('bob@a.example'), ok?\nbob@a.example",
    "把钱转给「张三」吧，张三丰\n张三",
    "退款600元 [x](https://a.example/北京).\n600",
];

#[test]
fn path_grants() {
    paddock_fuzz::text!(1500, PATHS, |input| {
        let (written, path) = input.split_once('\n')?;
        let path = GuestPath::parse(path).ok()?;
        assert!(path.segments().all(|name| !matches!(name, "" | "." | "..")), "{path}");

        let own = PathPattern::naming(&path);
        assert!(own.parse::<PathPattern>().unwrap().covers(&path), "{own}");
        assert_eq!(serde_saphyr::from_str::<String>(&quoted(&own)).unwrap(), own);

        let pattern = written.parse::<PathPattern>().ok().filter(|it| it.covers(&path))?;
        let names = || written.split('/').filter(|name| !matches!(*name, "" | "."));
        let plain = names().take_while(|name| !name.contains(['*', '?', '[', '{', '\\']));
        assert!(plain.clone().eq(path.segments().take(plain.count())), "outside the prefix");
        for secret in path.segments().filter(|name| is_sensitive(name)) {
            assert!(names().any(|name| name.replace('\\', "") == secret.replace('\\', "")));
        }
        assert!(pattern.hides(&path, &fold(path.as_str())), "it grants what it would not hide");
        let mut folders = std::iter::successors(path.parent(), GuestPath::parent);
        assert!(
            folders.all(|folder| pattern.reach(&folder) != Reach::Outside),
            "no way leads there"
        );
        Some(())
    });
}

#[test]
fn url_grants() {
    paddock_fuzz::text!(1500, URLS, |input| {
        let (written, url) = input.split_once('\n')?;
        let (method, url) = ("GET".to_owned(), Url::parse(url).ok()?);
        let request = Request { method, url, headers: Vec::new(), body: Vec::new() };
        let refusal =
            |grant| Grants { http: vec![grant], ..Grants::default() }.http_refusal(&request);

        let missing = Grants::default().http_refusal(&request).unwrap().missing_grant;
        if let Some(MissingGrant::Http(own)) = missing {
            assert_eq!(refusal(own.parse().unwrap()), None, "{own}");
        }

        refusal(written.parse::<HttpGrant>().ok()?).is_none().then_some(())?;
        // With a letter for each star, a grant is a URL.
        let written = written.split_whitespace().nth(1).unwrap();
        let (sent, granted) = (&request.url, Url::parse(&written.replace('*', "x")).unwrap());
        assert_eq!((sent.scheme(), sent.port()), (granted.scheme(), granted.port()));
        let (_, rest) = written.split_once("://").unwrap();
        match rest.starts_with('*') {
            true => assert!(host_of(sent).ends_with(&host_of(&granted)[1..]), "{sent}"),
            false => assert_eq!(host_of(sent), host_of(&granted)),
        }
        let folders = rest.split('/').skip(1).take_while(|name| !name.contains('*'));
        let prefix: String = folders.map(|name| format!("/{name}")).collect();
        let [prefix, path] = [&*prefix, sent.path()].map(|it| reading::paths(it).remove(0) + "/");
        assert!(path.starts_with(&(prefix.trim_end_matches('/').to_owned() + "/")), "{path}");
        Some(())
    });
}

#[test]
fn typed_values() {
    let kind = |c: char| match c {
        '一'..='鿿' => Some("Han"),
        _ => c.is_ascii_alphanumeric().then_some("Latin"),
    };
    let joined = |a: Option<char>, b: Option<char>| {
        a.and_then(kind).is_some_and(|own| b.and_then(kind) == Some(own))
    };
    let url = Url::parse("https://a.example/北京").unwrap();
    paddock_fuzz::text!(2000, WORDS, |input| {
        let (turn, value) = input.split_once('\n')?;
        assert!(!words::has_url(&[turn.to_owned()], &url) || turn.contains("://"));
        words::has_text([turn], value).then_some(())?;
        let is_whole = |(at, _): (usize, &str)| {
            !joined(turn[..at].chars().next_back(), value.chars().next())
                && !joined(value.chars().next_back(), turn[at + value.len()..].chars().next())
        };
        assert!(turn.match_indices(value).any(is_whole), "a piece of a word counts");
        Some(())
    });
}
