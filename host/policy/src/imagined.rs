//! Actions that nobody has taken: a rule's examples, and questions to `policy explain`.

mod examples;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use url::Url;

pub use self::examples::ExampleResult;
use crate::nearest::hint;
use crate::rule::check_argument;
use crate::step::{Kind, Write};
use crate::{
    Action, Caller, Change, ChangeKind, Explanation, GuestPath, Marks, PastCall, Policy, Request,
    Situation, Verdict,
};

/// An action and the run around it, as a person writes them. Every key is optional.
///
/// | Keys | Say |
/// |---|---|
/// | `action`, `plugin`, `tool`, `args` | who does what; an example takes the first three from its rule |
/// | `path`, `size`, `change`, `from`, `folder` | the file, and for a write what happens to it |
/// | `url`, `method`, `headers`, `body` or `json` | the request |
/// | `vars`, `private`, `untrusted`, `approved` | the state of the run and the call |
/// | `calls` | earlier calls, each with `tool`, `plugin`, `args` and `status` |
/// | `user` | what the person typed: one turn or a list |
/// | `name`, `expect` | an example's title and verdict |
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Imagined {
    name: Option<String>,
    expect: Option<Verdict>,
    action: Option<Kind>,
    plugin: Option<String>,
    tool: Option<String>,
    args: Map<String, Value>,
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
    vars: BTreeMap<String, String>,
    private: bool,
    untrusted: bool,
    approved: bool,
    calls: Vec<EarlierCall>,
    user: Option<Turns>,
}

/// Left out, the tool is the imagined action's own and the status is `ok`.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct EarlierCall {
    plugin: Option<String>,
    tool: Option<String>,
    args: Map<String, Value>,
    status: Option<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "what the user typed: a string or a list of strings")]
enum Turns {
    One(String),
    Several(Vec<String>),
}

/// A tool on offer, so that an imagined action is judged as a real one would be.
#[derive(Clone, Copy, Debug)]
pub struct KnownTool<'a> {
    /// Its name as the model knows it.
    pub name: &'a str,
    /// Its plugin's name.
    pub plugin: &'a str,
    /// Its JSON Schema.
    pub schema: &'a Value,
    /// Whether it said that it is read-only.
    pub read_only: bool,
}

/// An imagined action that could not happen. It says what to add or change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[error("{0}")]
pub struct ImaginedError(String);

impl Policy {
    /// Explains what would be decided on `imagined`, with no remembered answers.
    pub fn imagine(
        &self,
        imagined: &Imagined,
        tools: &[KnownTool<'_>],
    ) -> Result<Explanation, ImaginedError> {
        let action = imagined.action(imagined.kind()).map_err(ImaginedError)?;
        let tool = imagined.tool(self, tools).map_err(ImaginedError)?;
        let calls = imagined.calls.iter().map(|call| call.resolve(tool, tools));
        let situation = Situation {
            caller: Caller {
                plugin: tool.plugin,
                digest: "",
                tool: tool.name,
                args: &Value::Object(imagined.args.clone()),
                schema: tool.schema,
                read_only: tool.read_only,
                approved: imagined.approved,
            },
            marks: &Marks {
                private: imagined.private.then(|| "read private data".to_owned()),
                untrusted: imagined.untrusted.then(|| "seen untrusted text".to_owned()),
            },
            vars: &imagined.vars,
            calls: &calls.collect::<Result<Vec<_>, _>>().map_err(ImaginedError)?,
            user_words: match &imagined.user {
                Some(Turns::One(turn)) => std::slice::from_ref(turn),
                Some(Turns::Several(turns)) => turns,
                None => &[],
            },
            remembered: &[],
        };
        Ok(self.explain(&situation, &action))
    }
}

impl Imagined {
    fn kind(&self) -> Kind {
        match (self.action, &self.url, &self.path) {
            (Some(kind), ..) => kind,
            (None, Some(_), _) => Kind::Http,
            (None, _, Some(_)) if self.has_change() => Kind::Write,
            (None, _, Some(_)) => Kind::Read,
            (None, None, None) => Kind::Call,
        }
    }

    fn has_change(&self) -> bool {
        self.size.is_some() || self.change.is_some() || self.from.is_some() || self.folder
    }

    fn action(&self, kind: Kind) -> Result<Action, String> {
        let has_request = self.url.is_some()
            || self.method.is_some()
            || self.body.is_some()
            || self.json.is_some()
            || !self.headers.is_empty();
        for (given, fits, keys) in [
            (self.path.is_some(), matches!(kind, Kind::Read | Kind::Write), "`path`"),
            (self.has_change(), kind == Kind::Write, "`size`, `change`, `from` or `folder`"),
            (has_request, kind == Kind::Http, "`url`, `method`, `headers`, `body` or `json`"),
        ] {
            if given && !fits {
                return Err(format!("the action `{}` has no {keys}", kind.name()));
            }
        }
        let path = || self.path.clone().ok_or("it needs a `path`");
        Ok(match kind {
            Kind::Call => Action::Call,
            Kind::Read => Action::Read { path: path()? },
            Kind::Write => {
                let (kind, size, folder) = (self.change()?, self.size.unwrap_or(0), self.folder);
                Action::Write { changes: vec![Change { path: path()?, kind, size, folder }] }
            }
            Kind::Http => Action::Http(self.request()?),
        })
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

    /// The tool that acts. If only its plugin is known, a nameless one stands in.
    fn tool<'a>(
        &'a self,
        policy: &'a Policy,
        tools: &[KnownTool<'a>],
    ) -> Result<KnownTool<'a>, String> {
        let plugin = self.plugin.as_deref();
        if let Some(name) = &self.tool {
            let tool = find(name, tools)?;
            if let Some(other) = plugin.filter(|plugin| *plugin != tool.plugin) {
                return Err(format!("`{name}` is a tool of `{}`, not of `{other}`", tool.plugin));
            }
            self.args.keys().try_for_each(|argument| check_argument(argument, tool.schema))?;
            return Ok(tool);
        }
        let listed = || policy.plugins.keys().map(String::as_str);
        let known = || listed().chain(tools.iter().map(|tool| tool.plugin));
        let plugin = match (plugin, listed().next()) {
            (Some(plugin), _) if known().any(|known| known == plugin) => plugin,
            (Some(plugin), _) => return Err(unknown("plugin", plugin, known())),
            (None, Some(only)) if policy.plugins.len() == 1 => only,
            (None, _) if self.kind() == Kind::Call => "",
            (None, _) => return Err("say which `plugin` or `tool` acts".to_owned()),
        };
        Ok(KnownTool { name: "a tool", plugin, schema: &Value::Null, read_only: false })
    }
}

impl EarlierCall {
    fn resolve(&self, caller: KnownTool<'_>, tools: &[KnownTool<'_>]) -> Result<PastCall, String> {
        let tool = self.tool.as_deref().map_or(Ok(caller), |name| find(name, tools))?;
        let status = self.status.as_deref().unwrap_or("ok");
        if !PastCall::STATUSES.contains(&status) {
            return Err(unknown("status", status, PastCall::STATUSES.iter().copied()));
        }
        Ok(PastCall {
            plugin: self.plugin.as_deref().unwrap_or(tool.plugin).to_owned(),
            tool: tool.name.to_owned(),
            args: Value::Object(self.args.clone()),
            status: status.to_owned(),
        })
    }
}

fn find<'a>(name: &str, tools: &[KnownTool<'a>]) -> Result<KnownTool<'a>, String> {
    let tool = tools.iter().find(|tool| tool.name == name);
    tool.copied().ok_or_else(|| unknown("tool", name, tools.iter().map(|tool| tool.name)))
}

fn unknown<'a>(what: &str, name: &str, known: impl Iterator<Item = &'a str>) -> String {
    format!("there is no {what} `{name}`; {}", hint(name, known))
}
