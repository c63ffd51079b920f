//! Credentials that the host adds to a guest's requests.

use std::fmt;

use http::{HeaderName, HeaderValue};
use paddock_policy::Origin;
use url::Url;

use super::headers::is_reserved;

/// What a plugin finds in the environment variable of a secret. It may send this in the secret's
/// header, where the host puts the real value.
pub const PLACEHOLDER: &str = "paddock-secret-placeholder";

/// The longest value, in bytes.
const MAX_BYTES: usize = 16 * 1024;

/// A credential that goes into one header of the requests to one origin, and nowhere else.
#[derive(Clone)]
pub struct Secret {
    origin: Origin,
    pub(crate) header: HeaderName,
    /// The value within its format, such as `Bearer …`.
    pub(crate) field: HeaderValue,
    pub(crate) value: String,
}

/// Why a [`Secret`] cannot be used. No message holds its value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SecretError {
    /// The origin is neither HTTPS nor loopback.
    #[error("a secret for {0} would travel unencrypted; use an https:// origin")]
    Insecure(String),
    /// The name is not valid, or the header belongs to the connection.
    #[error("{0:?} cannot carry a secret; name a header such as Authorization or X-Api-Key")]
    Header(String),
    /// The format lacks its one `{}`, or cannot be a header's value.
    #[error("`format` must be one line with one {{}} for the secret, such as \"Bearer {{}}\"")]
    Format,
    /// The value is empty.
    #[error("the secret is empty; set its environment variable to the token")]
    Empty,
    /// The value cannot go into a header.
    #[error("the secret must be one line of ASCII, at most 16 KiB; set it to the token alone")]
    Value,
}

impl Secret {
    /// Puts `value` in place of the `{}` in `format`. White space around `value`, such as the line
    /// end of the file that it came from, is left out.
    pub fn new(
        origin: Origin,
        header: &str,
        format: &str,
        value: String,
    ) -> Result<Self, SecretError> {
        if !origin.is_secure() {
            return Err(SecretError::Insecure(origin.to_string()));
        }
        let header = HeaderName::try_from(header)
            .ok()
            .filter(|name| !is_reserved(name))
            .ok_or_else(|| SecretError::Header(header.to_owned()))?;
        let value = value.trim_start_matches('\u{feff}').trim().to_owned();
        if value.is_empty() {
            return Err(SecretError::Empty);
        }
        if value.len() > MAX_BYTES || !value.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
            return Err(SecretError::Value);
        }
        let mut field = HeaderValue::try_from(format.replacen("{}", &value, 1))
            .ok()
            .filter(|_| format.matches("{}").count() == 1)
            .ok_or(SecretError::Format)?;
        field.set_sensitive(true);
        Ok(Self { origin, header, field, value })
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Secret")
            .field("origin", &self.origin)
            .field("header", &self.header)
            .finish_non_exhaustive()
    }
}

/// Those of `secrets` that go with a request for `url`.
pub(super) fn bound_for<'a>(secrets: &'a [Secret], url: &Url) -> Vec<&'a Secret> {
    secrets.iter().filter(|secret| secret.origin.covers(url)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secret(
        origin: &str,
        header: &str,
        format: &str,
        value: &str,
    ) -> Result<Secret, SecretError> {
        Secret::new(origin.parse().unwrap(), header, format, value.to_owned())
    }

    #[test]
    fn a_secret_goes_to_its_exact_origin() {
        let secrets = [secret("https://shop.example", "X-Key", "{}", "hunter22").unwrap()];
        let goes = |url: &str| !bound_for(&secrets, &url.parse().unwrap()).is_empty();
        assert!(goes("https://SHOP.example:443/api"));
        for other in [
            "http://shop.example/",
            "http://shop.example:443/",
            "https://shop.example:8443/",
            "https://eu.shop.example/",
            "https://shop.example.other.example/",
        ] {
            assert!(!goes(other), "{other}");
        }
    }

    #[test]
    fn a_value_from_a_file_loses_its_bom_and_line_end() {
        let secret = secret("https://a.example", "X-Key", "Bearer {}", "\u{feff}hunter22\r\n");
        assert_eq!(secret.unwrap().field, "Bearer hunter22");
    }

    #[test]
    fn debug_leaves_the_value_out() {
        let shown = format!("{:?}", secret("https://a.example", "X-Key", "{}", "hunter22"));
        assert!(shown.contains("x-key") && !shown.contains("hunter22"), "{shown}");
    }

    #[test]
    fn what_cannot_be_sent_safely_is_refused() {
        let refusal =
            |header, format, value| secret("https://a.example", header, format, value).unwrap_err();
        assert_eq!(refusal("Host", "{}", "v"), SecretError::Header("Host".into()));
        assert_eq!(refusal("a b", "{}", "v"), SecretError::Header("a b".into()));
        for format in ["Bearer", "{} {}", "{}\r\nX: y"] {
            assert_eq!(refusal("X-Key", format, "v"), SecretError::Format);
        }
        assert_eq!(refusal("X-Key", "{}", " \n"), SecretError::Empty);
        assert_eq!(refusal("X-Key", "{}", "a\r\nX: y"), SecretError::Value);
        let plain = secret("http://a.example", "X-Key", "{}", "v");
        assert!(matches!(plain, Err(SecretError::Insecure(_))));
    }
}
