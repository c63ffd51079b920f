//! Tells the keys in a server's settings from the rest, and names variables for them.

/// Words that mark the name of a variable, header, flag or parameter as a key's.
const KEY_WORDS: [&str; 12] = [
    "APIKEY",
    "AUTH",
    "AUTHORIZATION",
    "COOKIE",
    "CREDENTIAL",
    "CREDENTIALS",
    "KEY",
    "PASS",
    "PASSWORD",
    "PAT",
    "SECRET",
    "TOKEN",
];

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
    let is_path = value.starts_with(['/', '~', '.']);
    let is_named = variable(name).split('_').any(|word| KEY_WORDS.contains(&word));
    let is_in_json =
        value.starts_with('{') && variable(value).split('_').any(|it| KEY_WORDS.contains(&it));
    has_password || is_in_json || !is_path && !value.is_empty() && (is_named || looks_random(value))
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
            ("DATABASE_URL", "postgres://me:x@db/app"),
            ("SHOP", "sk-a1b2c3d4e5f6a7b8c9"),
            ("HEADERS", r#"{"Authorization": "Bearer x"}"#),
        ];
        assert!(keys.iter().all(|(name, value)| is_key(name, value)));
        let plain = [
            ("PATH", "bin"),
            ("KEYBOARD", "de"),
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
