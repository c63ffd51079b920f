//! Tells the keys in a server's settings from the rest, and names variables for them.

use std::path::Path;

/// How the name ends of a variable, header, flag or parameter that holds a key.
const KEY_ENDINGS: [&str; 12] = [
    "_AUTH",
    "AUTHORIZATION",
    "COOKIE",
    "CREDENTIAL",
    "CREDENTIALS",
    "KEY",
    "_PASS",
    "PASSWD",
    "PASSWORD",
    "_PAT",
    "_PWD",
    "SECRET",
];
/// How the name ends of a setting that only speaks of a key.
const PLAIN_ENDINGS: [&str; 7] = ["_DIR", "_FILE", "_MODE", "_PATH", "_TOKENS", "_TYPE", "_URL"];

/// Where a key goes, until the user has said. No such host can exist.
pub(super) const UNKNOWN_ORIGIN: &str = "https://set-this.invalid";

/// How the variables begin of some well-known services, with the origin, header and format of each.
const SERVICES: [(&str, [&str; 3]); 5] = [
    ("BRAVE_", ["https://api.search.brave.com", "X-Subscription-Token", "{}"]),
    ("GITHUB_", ["https://api.github.com", "Authorization", "Bearer {}"]),
    ("GITLAB_", ["https://gitlab.com", "Authorization", "Bearer {}"]),
    ("NOTION_", ["https://api.notion.com", "Authorization", "Bearer {}"]),
    ("SLACK_", ["https://slack.com", "Authorization", "Bearer {}"]),
];

/// Whether the setting `name` holds a key, by its name or by the look of its `value`.
pub(super) fn is_key(name: &str, value: &str) -> bool {
    let has_password = url::Url::parse(value).is_ok_and(|url| url.password().is_some());
    // As in a header, a query, a connection string or JSON.
    let mut labels = value.split_inclusive(['=', ':']).filter_map(|it| it.strip_suffix(['=', ':']));
    let holds_key = labels
        .any(|label| names_key(label.rsplit(['?', '&', ';', ',', '/']).next().unwrap_or(label)));
    let is_file = value.contains('/') && Path::new(value).exists();
    let is_random = !value.starts_with(['/', '~', '.']) && looks_random(value);
    has_password || holds_key || !is_file && !value.is_empty() && (names_key(name) || is_random)
}

fn names_key(name: &str) -> bool {
    let name = format!("_{}", variable(name));
    let ends_with = |endings: &[&str]| endings.iter().any(|it| name.ends_with(it));
    let mentions = ["PASSWORD", "SECRET", "TOKEN", "_KEY_"].iter().any(|it| name.contains(it));
    ends_with(&KEY_ENDINGS) || mentions && !ends_with(&PLAIN_ENDINGS)
}

/// Whether it has a long run of letters and digits, with both.
pub(super) fn looks_random(text: &str) -> bool {
    text.split(|c: char| !c.is_ascii_alphanumeric()).any(|run| {
        run.len() >= 16 && run.contains(char::is_alphabetic) && run.contains(char::is_numeric)
    })
}

/// `words` as the name of a variable: `apiKey` and `--api-key` give `API_KEY`.
pub(super) fn variable(words: &str) -> String {
    let mut name = String::new();
    let mut last = '_';
    for next in words.chars() {
        if next.is_ascii_alphanumeric() {
            let starts_word =
                !last.is_ascii_alphanumeric() || last.is_lowercase() && next.is_uppercase();
            name.extend((starts_word && !name.is_empty()).then_some('_'));
            name.push(next.to_ascii_uppercase());
        }
        last = next;
    }
    if name.starts_with(char::is_alphabetic) { name } else { format!("MCP_{name}") }
}

/// The variable that `value` is a reference to: `${NAME}`, `${NAME:-…}`, `${env:NAME}` or `${input:name}`.
pub(super) fn referenced(value: &str) -> Option<String> {
    let inner = value.strip_prefix("${")?.strip_suffix('}')?;
    Some(match inner.split_once(':') {
        Some(("env", name)) => name.to_owned(),
        Some(("input", name)) => variable(name),
        Some((name, _)) => name.to_owned(),
        None => inner.to_owned(),
    })
}

/// The origin, header and format of the key in `variable`, as well as they can be guessed.
pub(super) fn destination(variable: &str) -> [&'static str; 3] {
    let known = SERVICES.iter().find(|(start, _)| variable.starts_with(start));
    known.map_or([UNKNOWN_ORIGIN, "Authorization", "Bearer {}"], |(_, found)| *found)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_known_by_their_name_or_their_look() {
        let keys = [
            ("GITHUB_PERSONAL_ACCESS_TOKEN", "x"),
            ("apiKey", "x"),
            ("PGPASSWORD", ".x"),
            ("MYSQL_PWD", "x"),
            ("AWS_SECRET_ACCESS_KEY", "/x"),
            ("DB", "Server=db;Password=x"),
            ("SHOP_URL", "https://a.example/?a=1&token=x"),
            ("--header", "Authorization: Bearer x"),
            ("DATABASE_URL", "postgres://me:x@db/app"),
            ("SHOP", "sk-a1b2c3d4e5f6a7b8c9"),
            ("HEADERS", r#"{"Authorization": "Bearer x"}"#),
        ];
        assert!(keys.iter().all(|(name, value)| is_key(name, value)));
        let plain = [
            ("PATH", "bin"),
            ("KEYBOARD", "de"),
            ("AUTH_MODE", "none"),
            ("MAX_TOKENS", "9"),
            ("TOKEN_FILE", "/a/b"),
            ("URL", "https://a.example"),
        ];
        assert!(!plain.iter().any(|(name, value)| is_key(name, value)));
    }

    #[test]
    fn each_clients_reference_gives_a_variable() {
        for text in ["${API_KEY}", "${API_KEY:-none}", "${env:API_KEY}", "${input:api-key}"] {
            assert_eq!(referenced(text).as_deref(), Some("API_KEY"));
        }
        assert_eq!(referenced("API_KEY"), None);
    }
}
