//! Actions that nobody has taken: a rule's examples, and questions to `policy explain`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};
use url::Url;

use crate::nearest::hint;
use crate::part::{Kind, Write};
use crate::{Action, Change, ChangeKind, Exec, GuestPath, Request, Verdict};

/// An action and the run around it, as a person writes them. Every key is optional.
///
/// | Keys | Say |
/// |---|---|
/// | `action`, `plugin`, `tool`, `args` | who does what; an example takes the first three from its rule |
/// | `path`, `size`, `change`, `from`, `folder` | the file, and for a write what happens to it |
/// | `url`, `method`, `headers`, `body` or `json` | the request |
/// | `argv` | the program and its arguments |
/// | `vars`, `private`, `untrusted`, `approved` | the state of the run and the call |
/// | `calls` | earlier calls, each with `tool`, `plugin`, `args`, `status` and `result` |
/// | `user` | what the person typed: one turn or a list |
/// | `name`, `expect` | an example's title and verdict |
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Imagined {
    pub(crate) name: Option<String>,
    pub(crate) expect: Option<Verdict>,
    pub(crate) action: Option<Kind>,
    pub(crate) plugin: Option<String>,
    pub(crate) tool: Option<String>,
    pub(crate) args: Map<String, Value>,
    path: Option<GuestPath>,
    size: Option<u64>,
    change: Option<String>,
    from: Option<GuestPath>,
    folder: bool,
    #[schemars(with = "Option<String>")]
    url: Option<Url>,
    method: Option<String>,
    headers: BTreeMap<String, String>,
    body: Option<String>,
    json: Option<Value>,
    argv: Vec<String>,
    pub(crate) vars: BTreeMap<String, String>,
    pub(crate) private: bool,
    pub(crate) untrusted: bool,
    pub(crate) approved: bool,
    pub(crate) calls: Vec<EarlierCall>,
    pub(crate) user: Option<UserWords>,
}

/// Left out, the tool is the imagined action's own and the status is `ok`.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct EarlierCall {
    pub(crate) plugin: Option<String>,
    pub(crate) tool: Option<String>,
    pub(crate) args: Map<String, Value>,
    pub(crate) status: Option<String>,
    pub(crate) result: Option<Value>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "what the user typed: a string or a list of strings")]
pub(crate) enum UserWords {
    One(String),
    Several(Vec<String>),
}

/// What an [`Imagined`] puts to the policy.
pub(crate) enum Subject {
    Action(Action),
    Exec(Exec),
}

impl Imagined {
    pub(crate) fn kind(&self) -> Kind {
        match (self.action, &self.url, &self.path) {
            (Some(kind), ..) => kind,
            (None, ..) if !self.argv.is_empty() => Kind::Exec,
            (None, Some(_), _) => Kind::Http,
            (None, _, Some(_)) if self.has_change() => Kind::Write,
            (None, _, Some(_)) => Kind::Read,
            (None, None, None) => Kind::Call,
        }
    }

    pub(crate) fn check_as_example(&self, of_rule: Kind) -> Result<(), String> {
        self.expect.ok_or("it needs `expect: allow`, `ask` or `deny`")?;
        self.action(self.action.unwrap_or(of_rule)).map(drop)
    }

    fn has_change(&self) -> bool {
        self.size.is_some() || self.change.is_some() || self.from.is_some() || self.folder
    }

    pub(crate) fn action(&self, kind: Kind) -> Result<Subject, String> {
        let has_request = self.url.is_some()
            || self.method.is_some()
            || self.body.is_some()
            || self.json.is_some()
            || !self.headers.is_empty();
        for (given, fits, keys) in [
            (self.path.is_some(), matches!(kind, Kind::Read | Kind::Write), "`path`"),
            (self.has_change(), kind == Kind::Write, "`size`, `change`, `from` or `folder`"),
            (has_request, kind == Kind::Http, "`url`, `method`, `headers`, `body` or `json`"),
            (!self.argv.is_empty(), kind == Kind::Exec, "`argv`"),
        ] {
            if given && !fits {
                return Err(format!("the action `{}` has no {keys}", kind.name()));
            }
        }
        let path = || self.path.clone().ok_or("it needs a `path`");
        Ok(Subject::Action(match kind {
            Kind::Exec if self.argv.is_empty() => {
                return Err("it needs an `argv`, such as [cargo, test]".to_owned());
            }
            Kind::Exec => return Ok(Subject::Exec(Exec::new(self.argv.clone()))),
            Kind::Call => Action::Call,
            Kind::Read => Action::Read { path: path()? },
            Kind::Write => {
                let (kind, size, folder) = (self.change()?, self.size.unwrap_or(0), self.folder);
                Action::Write { changes: vec![Change { path: path()?, kind, size, folder }] }
            }
            Kind::Http => Action::Http(self.request()?),
        }))
    }

    fn change(&self) -> Result<ChangeKind, String> {
        match (self.change.as_deref(), self.from.clone()) {
            (None | Some("moved"), Some(from)) => Ok(ChangeKind::Moved { from }),
            (Some("moved"), None) | (_, Some(_)) => {
                Err("`change: moved` and `from` go together".into())
            }
            (None | Some("created"), None) => Ok(ChangeKind::Created),
            (Some("changed"), None) => Ok(ChangeKind::Changed),
            (Some("deleted"), None) => Ok(ChangeKind::Deleted),
            (Some(other), None) => Err(unknown("change", other, Write::CHANGES.iter().copied())),
        }
    }

    fn request(&self) -> Result<Request, String> {
        if self.body.is_some() && self.json.is_some() {
            return Err("give `body` or `json`, not both".to_owned());
        }
        let body = self.body.clone().or(self.json.as_ref().map(Value::to_string));
        let usual = if body.is_some() { "POST" } else { "GET" };
        let headers = self.headers.iter().map(|(name, value)| (name.to_lowercase(), value.clone()));
        Ok(Request {
            method: self.method.as_deref().unwrap_or(usual).to_uppercase(),
            url: self.url.clone().ok_or("it needs a `url`")?,
            headers: headers.collect(),
            body: body.unwrap_or_default().into_bytes(),
        })
    }
}

pub(crate) fn unknown<'a>(what: &str, name: &str, known: impl Iterator<Item = &'a str>) -> String {
    format!("there is no {what} `{name}`; {}", hint(name, known))
}
