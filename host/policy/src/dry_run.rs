//! Judges an [`Imagined`] action as a real one would be judged.

use serde::Serialize;
use serde_json::Value;

use crate::imagined::{EarlierCall, Imagined, Subject, UserWords, unknown};
use crate::part::Kind;
use crate::rule::check_argument;
use crate::{Caller, Explanation, Marks, PastCall, PastResult, Policy, Situation};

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
        let calls = calls.collect::<Result<Vec<_>, _>>().map_err(ImaginedError)?;
        let results = calls.iter().zip(&imagined.calls).filter(|(call, _)| call.status == "ok");
        let results = results
            .filter_map(|(call, it)| Some(PastResult::new(call.clone(), it.result.clone()?)));
        let policy = self.with_results(results.collect());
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
            calls: &calls,
            user_words: match &imagined.user {
                Some(UserWords::One(turn)) => std::slice::from_ref(turn),
                Some(UserWords::Several(turns)) => turns,
                None => &[],
            },
            remembered: &[],
        };
        Ok(match action {
            Subject::Action(action) => policy.explain(&situation, &action),
            Subject::Exec(exec) => policy.explain_exec(&situation, &exec),
        })
    }
}

impl Imagined {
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
