//! Checks that each plugin and tool that the config names exists: a typo must never loosen a policy.

use std::collections::{BTreeMap, BTreeSet};

use paddock_agent::Validator;
use paddock_agent::tool::normalize_name;
use paddock_policy::Rule;
use serde_json::Value;

use super::found::Found;
use super::names::name_start;
use super::standard::{STANDARD, is_reserved, standard};
use super::survey::Survey;
use crate::config::{Config, PluginConfig, Problem, Step, did_you_mean};

/// How alike two names must be, from 0 to 1, for one to pass as a slip of the hand for the other.
const TYPO_LIKENESS: f64 = 0.85;

/// What the check found.
#[derive(Debug, Default)]
pub(super) struct Findings {
    /// Names that match nothing.
    pub errors: Vec<Problem>,
    /// Names that may belong to a file that does not load, or is not there.
    pub warnings: Vec<Problem>,
    /// Tools that such a name may be meant for instead, each with that name. They are withheld,
    /// or a broken file would turn a typo into a missing rule.
    pub doubted: BTreeMap<String, String>,
    /// Those of the names that can be only one file's, each with that plugin.
    pub presumed: BTreeMap<String, String>,
}

/// A tool that some plugin is known to have, whether or not it is offered.
struct Known<'a> {
    plugin: &'a str,
    offered: String,
    /// Its name without the plugin's prefix.
    bare: String,
    /// Known only of an accepted version.
    schema: Option<&'a Value>,
}

struct Checker<'a> {
    config: &'a Config,
    survey: &'a Survey,
    tools: Vec<Known<'a>>,
    findings: Findings,
}

pub(super) fn check(config: &Config, survey: &Survey) -> Findings {
    let tools = survey.plugins.iter().flat_map(|found| {
        let known = |(offered, own)| Known {
            plugin: &found.name,
            offered,
            bare: normalize_name(own),
            schema: found.accepted_schema(own),
        };
        found.tool_names(config).into_iter().map(known)
    });
    let tools = tools.collect();
    let mut checker = Checker { config, survey, tools, findings: Findings::default() };
    for (name, entry) in &config.plugins {
        let at: Vec<Step> = vec!["plugins".into(), name.as_str().into()];
        checker.plugin(name, at.clone());
        checker.picks(name, entry, &at);
        for (index, tool) in entry.calls.iter().enumerate().filter(|(_, tool)| *tool != "*") {
            checker.tool(tool, None, [&at[..], &["calls".into(), index.into()]].concat());
        }
    }
    for (index, tool) in config.tools.iter().enumerate() {
        let is_of_server = |known: &Known<'_>| {
            [&known.offered, &known.bare].contains(&&tool.name)
                && config.plugin(known.plugin).mcp.is_some()
        };
        if tool.cache_seconds.is_some_and(|it| it > 0) && checker.tools.iter().any(is_of_server) {
            checker.findings.errors.push(Problem {
                path: vec!["tools".into(), index.into(), "cache_seconds".into()],
                message: "the results of an MCP server are never cached; take `cache_seconds` out"
                    .into(),
            });
        }
        // Unlike a rule, an entry follows its tool behind a prefix.
        if !checker.tools.iter().any(|known| known.bare == tool.name) {
            checker.tool(&tool.name, None, vec!["tools".into(), index.into(), "name".into()]);
        }
    }
    for (index, rule) in config.rules.iter().enumerate() {
        let at = |key: &str| vec!["rules".into(), index.into(), key.into()];
        match (rule.plugin(), rule.tool()) {
            (Some(plugin), _) if !checker.plugin(plugin, at("plugin")) => {}
            (None, Some(tool)) if checker.is_ambiguous(tool, at("tool")) => {}
            (plugin, Some(tool)) => checker.tool(tool, plugin, at("tool")),
            (_, None) => {}
        }
        checker.arguments(rule, at("when"));
    }
    for (index, validator) in config.validators.iter().enumerate() {
        checker.validator(validator, vec!["validators".into(), index.into()]);
    }
    checker.findings
}

/// The tool names in `config` that can only be those of `plugin`, whose file has never loaded.
pub(crate) fn presumed_tools(config: &Config, survey: &Survey, plugin: &str) -> Vec<String> {
    let presumed = check(config, survey).presumed.into_iter();
    presumed.filter(|(_, owner)| owner == plugin).map(|(name, _)| name).collect()
}

impl<'a> Checker<'a> {
    /// Whether the plugin `name` exists.
    fn plugin(&mut self, name: &str, path: Vec<Step>) -> bool {
        if self.survey.plugin(name).is_some() {
            return true;
        }
        let found = self.survey.plugins.iter().map(|plugin| plugin.name.as_str());
        let names: BTreeSet<&str> = found.chain(STANDARD.iter().map(|(name, _)| *name)).collect();
        let message = match did_you_mean(name, names) {
            _ if standard(name).is_some() => {
                format!("the standard plugin `{name}` is off; list it under `plugins`")
            }
            Some(hint) => format!("there is no plugin `{name}`; {hint}"),
            None if is_reserved(name) => {
                format!("`{name}` is reserved for a standard plugin that this version lacks")
            }
            None => {
                format!("there is no plugin `{name}`; add plugins/{name}.wasm, or take this out")
            }
        };
        self.findings.errors.push(Problem { path, message });
        false
    }

    /// Warns of a name under `mcp.tools` that the server did not have when it was pinned.
    fn picks(&mut self, name: &str, entry: &PluginConfig, at: &[Step]) {
        let Some(found) = self.survey.plugin(name).filter(|it| it.described().is_some()) else {
            return;
        };
        let picked = entry.mcp.iter().flat_map(|server| server.tools.iter().flatten()).enumerate();
        for (index, own) in picked.filter(|(_, own)| !found.described_tools().any(|it| it == *own))
        {
            let hint = did_you_mean(own, found.described_tools());
            let hint =
                hint.unwrap_or_else(|| format!("if it is new, run `paddock plugin accept {name}`"));
            self.findings.warnings.push(Problem {
                path: [at, &["mcp".into(), "tools".into(), index.into()]].concat(),
                message: format!("`{name}` has no pinned tool `{own}`; {hint}"),
            });
        }
    }

    /// Checks that both tools of `validator` exist, and that the one can be given the other's text.
    fn validator(&mut self, validator: &Validator, path: Vec<Step>) {
        for (key, name) in [("tool", validator.tool.as_ref()), ("with", Some(&validator.with))] {
            name.into_iter()
                .for_each(|name| self.tool(name, None, [&path[..], &[key.into()]].concat()));
        }
        let schema = self
            .tools
            .iter()
            .find(|tool| tool.offered == validator.with)
            .and_then(|tool| tool.schema);
        let problem = schema.and_then(|schema| validator.problem(schema));
        self.findings.errors.extend(problem.map(|message| Problem { path, message }));
    }

    /// Whether a rule for `name` would pass over a tool that has that name behind a prefix.
    fn is_ambiguous(&mut self, name: &str, path: Vec<Step>) -> bool {
        let plain = self.tools.iter().find(|tool| tool.offered == name);
        let prefixed = self.tools.iter().find(|tool| tool.bare == name && tool.offered != name);
        let Some((plain, prefixed)) = plain.zip(prefixed) else { return false };
        let message = format!(
            "both `{}` and `{}` have a tool `{name}`; add `plugin: {0}` to this rule, \
             and give `{}` a rule of its own if it needs one",
            plain.plugin, prefixed.plugin, prefixed.offered
        );
        self.findings.errors.push(Problem { path, message });
        true
    }

    /// Checks that the tool `name` exists, in `plugin` if one is given.
    fn tool(&mut self, name: &str, plugin: Option<&str>, path: Vec<Step>) {
        let in_scope = |other: &str| plugin.is_none_or(|plugin| plugin == other);
        let scope: Vec<&Known<'_>> =
            self.tools.iter().filter(|tool| in_scope(tool.plugin)).collect();
        if scope.iter().any(|tool| tool.offered == name) {
            return;
        }
        let plugins = self.survey.plugins.iter().filter(|found| in_scope(&found.name));
        let unread: Vec<&Found> =
            plugins.filter(|found| self.may_hold_unseen(found, name)).collect();
        let message = if let Some(tool) = scope.iter().find(|tool| tool.bare == name) {
            format!("`{name}` is called `{}` with its plugin's prefix; use that name", tool.offered)
        } else if let Some(found) = unread.first() {
            let message = format!("cannot check `{name}` until the plugin `{}` loads", found.name);
            self.findings.warnings.push(Problem { path, message });
            let mut alike = scope.iter().filter(|tool| tool.resembles(name)).peekable();
            if unread.len() == 1 && alike.peek().is_none() {
                self.findings.presumed.insert(name.to_owned(), found.name.clone());
            }
            self.findings.doubted.extend(alike.map(|tool| (tool.offered.clone(), name.to_owned())));
            return;
        } else if let Some((plugin, tool)) =
            plugin.zip(self.tools.iter().find(|t| t.offered == name))
        {
            let owner = tool.plugin;
            format!("this rule can never match: `{name}` is a tool of `{owner}`, not of `{plugin}`")
        } else {
            let hint = did_you_mean(name, scope.iter().map(|tool| tool.offered.as_str()));
            let hint = hint.as_deref().unwrap_or("`paddock plugin list` shows every tool");
            format!("there is no tool `{name}`; {hint}")
        };
        self.findings.errors.push(Problem { path, message });
    }

    /// Checks that each `args.NAME` in `rule` is an argument of some tool that it can match.
    fn arguments(&mut self, rule: &Rule, path: Vec<Step>) {
        let Some(schemas) = self.schemas_under(rule) else { return };
        let properties = schemas.iter().filter_map(|schema| schema["properties"].as_object());
        let all: Value = properties.flatten().map(|(name, _)| (name.clone(), true)).collect();
        let mut error = None;
        for mut schema in schemas.into_iter().cloned() {
            if let Some(own) = schema.get_mut("properties") {
                own.clone_from(&all);
            }
            error = rule.check_args(&schema).err();
            if error.is_none() {
                break;
            }
        }
        // A rule for all tools may be waiting for one that is not installed.
        let general = rule.plugin().is_none() && rule.tool().is_none();
        let Findings { errors, warnings, .. } = &mut self.findings;
        if general { warnings } else { errors }
            .extend(error.map(|error| Problem { path, message: error.to_string() }));
    }

    /// The schemas of the tools that `rule` can match, unless a plugin's trouble leaves that open.
    fn schemas_under(&self, rule: &Rule) -> Option<Vec<&'a Value>> {
        let matches = |tool: &Known<'_>| rule.tool().is_none_or(|name| name == tool.offered);
        let in_scope = |plugin: &str| rule.plugin().is_none_or(|name| name == plugin);
        let mut plugins = self.survey.plugins.iter().filter(|found| in_scope(&found.name));
        if rule.tool().is_none() && plugins.any(|found| found.accepted().is_none()) {
            return None;
        }
        let tools = self.tools.iter().filter(|tool| in_scope(tool.plugin) && matches(tool));
        tools.map(|tool| tool.schema).collect()
    }

    /// Whether `name` could be a tool of a file that has never loaded.
    fn may_hold_unseen(&self, found: &Found, name: &str) -> bool {
        found.described().is_none()
            && found.pin.is_none()
            && name.starts_with(&name_start(self.config, &found.name))
    }
}

impl Known<'_> {
    /// Whether `name` looks like this tool's, misspelt or with a prefix that it no longer has.
    fn resembles(&self, name: &str) -> bool {
        let fold = |name: &str| name.to_lowercase().replace('-', "_");
        let (name, offered) = (fold(name), fold(&self.offered));
        strsim::osa_distance(&name, &offered) <= 1
            || strsim::normalized_damerau_levenshtein(&name, &offered) >= TYPO_LIKENESS
            || name.ends_with(&format!("_{}", fold(&self.bare)))
    }
}
