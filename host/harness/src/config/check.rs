//! The checks that need neither the plugins nor the disk: ranges, spellings and repeats.

use std::collections::HashSet;
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::{Component, Path};

use paddock_agent::Shares;
use paddock_policy::Origin;
use paddock_sandbox::Limits;
use paddock_sandbox::runtime::Isolation;
use url::Url;

use super::{Config, McpServerConfig, OAuthConfig, PluginConfig, Problem, Step};

/// Ten years: long enough for any use, and safe to add to any clock.
const MAX_SECONDS: u64 = 315_360_000;
const SECONDS: RangeInclusive<u64> = 1..=MAX_SECONDS;
const CALL_SECONDS: RangeInclusive<f64> = 0.001..=86_400.0;
const MAX_PREFIX: usize = 32;

/// Everything that is wrong with `config` on its own.
pub(super) fn problems(config: &Config) -> Vec<Problem> {
    let mut found = Vec::new();
    let mut top = Section { path: Vec::new(), found: &mut found };
    context(config, top.enter("context"));
    run_limits(config, top.enter("loop"));
    let turns = config.memory.max_conversation_turns;
    top.enter("memory").range("max_conversation_turns", Some(turns), 0..=10_000);
    let mut approvals = top.enter("approvals");
    approvals.range("timeout_seconds", Some(config.approvals.timeout_seconds), SECONDS);
    approvals.range("expire_seconds", Some(config.approvals.expire_seconds), SECONDS);
    for (name, entry) in &config.plugins {
        plugin(entry, top.enter("plugins").enter(name.as_str()));
    }
    tools(config, top.enter("tools"));
    config.serve.check(top.enter("serve"));
    if let Some(problem) = config.store.as_ref().and_then(|url| url.problem()) {
        top.report("store", problem);
    }
    found
}

fn context(config: &Config, mut section: Section<'_>) {
    let (max, reserve) = (config.context.max_context_tokens, config.context.reserve_output_tokens);
    config.context.rag.check(section.enter("rag"));
    section.range("max_context_tokens", max, 1..=u32::MAX);
    let Shares { tools, examples, summary, passages, .. } = config.context.shares;
    for (layer, share) in
        [("tools", tools), ("examples", examples), ("summary", summary), ("passages", passages)]
    {
        section.enter("shares").range(layer, Some(share), 0.0..=1.0);
    }
    if let Some((max, reserve)) = max.zip(reserve).filter(|(max, reserve)| reserve >= max) {
        section.report(
            "reserve_output_tokens",
            format!(
                "`reserve_output_tokens` ({reserve}) leaves nothing of `max_context_tokens` \
                 ({max}) for the request; lower it"
            ),
        );
    }
}

fn run_limits(config: &Config, mut section: Section<'_>) {
    let limits = &config.r#loop;
    section.range("max_iterations", Some(limits.max_iterations), 1..=100_000);
    section.range("max_tokens", limits.max_tokens, 1..=1_000_000_000_000);
    section.range("max_seconds", limits.max_seconds, SECONDS);
    if limits.max_cost.is_some_and(|cost| !(cost.is_finite() && cost > 0.0)) {
        section.report("max_cost", "`max_cost` must be above 0; leave it out for no limit");
    }
    let surge = limits.surge_factor;
    if !(surge == 0.0 || surge.is_finite() && surge >= 1.0) {
        section.report("surge_factor", "`surge_factor` must be at least 1, or 0 to turn it off");
    }
}

fn plugin(entry: &PluginConfig, mut section: Section<'_>) {
    let is_prefix = |prefix: &String| {
        (1..=MAX_PREFIX).contains(&prefix.len())
            && prefix.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'))
    };
    if !entry.prefix.iter().all(is_prefix) {
        let cure = format!("`prefix` must be 1 to {MAX_PREFIX} ASCII letters, digits, `_` or `-`");
        section.report("prefix", cure);
    }
    if let Some(Err(problem)) = entry.isolation.map(Isolation::check) {
        section.report("isolation", format!("{problem}; or take `isolation` out"));
    }
    let mut limits = section.enter("limits");
    limits.range("memory_mb", Some(entry.limits.memory_mb), 1..=4096);
    limits.range("output_kb", Some(entry.limits.output_kb), 1..=1 << 20);
    limits.range("calls", Some(entry.limits.calls), 0..=100_000);
    limits.range("exec_memory_mb", Some(entry.limits.exec_memory_mb), 1..=1 << 24);
    limits.range("exec_processes", Some(entry.limits.exec_processes), 1..=30_000);
    limits.range("exec_disk_mb", Some(entry.limits.exec_disk_mb), 1..=1 << 24);
    exec_paths(entry, &mut section);
    entry.mcp.iter().for_each(|server| mcp_server(entry, server, &mut section));
    for (name, value) in &entry.env {
        if !is_variable(name) || value.contains('\0') {
            section.enter("env").report(name, format!("`{name}` cannot be set as a variable"));
        }
    }
    secrets(entry, section.enter("secrets"));
}

/// Refuses the keys that would have no effect on this kind of server.
fn mcp_server(entry: &PluginConfig, server: &McpServerConfig, section: &mut Section<'_>) {
    let mut refuse = |keys: &[(&str, bool)], why: &str| {
        for (key, _) in keys.iter().filter(|(_, is_set)| *is_set) {
            let place = key.split('.').next().unwrap_or(key);
            section.report(place, format!("`{key}` {why}; take it out"));
        }
    };
    let (calls, exec) = (!entry.calls.is_empty(), !entry.exec.is_empty());
    let isolation = entry.isolation.is_some();
    refuse(
        &[("state", entry.state), ("calls", calls), ("exec", exec), ("isolation", isolation)],
        "is not for MCP servers",
    );
    match (&server.url, server.command.is_empty()) {
        (None, false) => {
            let has_oauth = server.oauth != OAuthConfig::default();
            refuse(
                &[("mcp.oauth", has_oauth), ("mcp.headers", !server.headers.is_empty())],
                "is for a `url`",
            );
        }
        (Some(url), true) => {
            let local = [
                ("read", !entry.read.is_empty()),
                ("write", !entry.write.is_empty()),
                ("hide", !entry.hide.is_empty()),
                ("exec_paths", !entry.exec_paths.is_empty()),
                ("env", !entry.env.is_empty()),
                ("trusted", entry.trusted == Some(true)),
                ("mcp.keep", server.keep),
            ];
            refuse(&local, "is not for a remote server");
            let mut enforced = Limits::default();
            (enforced.body_mb, enforced.output_kb) = (entry.limits.body_mb, entry.limits.output_kb);
            if entry.limits != enforced {
                let cure = "a remote server has only the limits `body_mb` and `output_kb`; take the rest out";
                section.report("limits", cure);
            }
            remote_server(entry, url, &server.oauth, section);
            for error in server.headers().filter_map(Result::err) {
                section.enter("mcp").report("headers", error);
            }
        }
        _ => section.report("mcp", "`mcp` needs either a `command` or a `url`"),
    }
}

fn remote_server(entry: &PluginConfig, url: &Url, oauth: &OAuthConfig, section: &mut Section<'_>) {
    let origin = url.origin().ascii_serialization().parse().ok().filter(Origin::is_secure);
    if origin.is_none() {
        section.enter("mcp").report("url", "`url` must start with https://, or be on this machine");
    } else if !url.username().is_empty() || url.password().is_some() {
        section.enter("mcp").report("url", "`url` must hold no password; use `secrets`");
    } else if entry.secrets.iter().any(|secret| !secret.origin.covers(url)) {
        section.report("secrets", "a remote server's secrets must have the origin of its `url`");
    }
    if oauth
        .client_secret_env
        .as_ref()
        .is_some_and(|it| !is_variable(it) || oauth.client_id.is_none())
    {
        let cure = "`client_secret_env` must be the name of a variable, and needs a `client_id`";
        section.enter("mcp").enter("oauth").report("client_secret_env", cure);
    }
}

fn exec_paths(entry: &PluginConfig, section: &mut Section<'_>) {
    if entry.exec.is_empty() && entry.mcp.is_none() && !entry.exec_paths.is_empty() {
        let cure = "`exec_paths` is for the programs under `exec`; list one, or take this out";
        section.report("exec_paths", cure);
    }
    for path in &entry.exec_paths {
        let rest = path.strip_prefix("~").or_else(|_| path.strip_prefix("/"));
        let is_plain = |rest: &Path| rest.components().all(|it| matches!(it, Component::Normal(_)));
        let problem = match rest {
            Ok(rest) if rest.as_os_str().is_empty() => "is too wide; name the tool's own folder",
            Ok(rest) if is_plain(rest) => continue,
            _ => "must start with `/` or `~/`, and hold no `..`",
        };
        section.report("exec_paths", format!("`{}` {problem}", path.display()));
    }
}

fn secrets(entry: &PluginConfig, mut list: Section<'_>) {
    let mut targets = HashSet::new();
    for (index, secret) in entry.secrets.iter().enumerate() {
        let mut section = list.enter(index);
        if !is_variable(&secret.env) {
            // The text is not repeated, since it may be the secret itself.
            section.report("env", "`env` must be the name of a variable, such as SHOP_TOKEN");
        } else if entry.has_placeholder(secret) && entry.env.contains_key(&secret.env) {
            let name = &secret.env;
            section.report("placeholder", format!("`{name}` is also set under `env`; keep one"));
        }
        if let Err(error) = secret.secret("a-value-to-try-the-format-with".to_owned()) {
            section.report("origin", error);
        }
        if !targets.insert((secret.origin.to_string(), secret.header.to_ascii_lowercase())) {
            section.report("header", "an earlier secret has this origin and header; keep one");
        }
    }
}

pub(super) fn is_variable(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '.'))
}

fn tools(config: &Config, mut list: Section<'_>) {
    let mut seen = HashSet::new();
    for (index, tool) in config.tools.iter().enumerate() {
        let mut section = list.enter(index);
        if !seen.insert(&tool.name) {
            let name = &tool.name;
            section.report("name", format!("`{name}` is under `tools` twice; merge the entries"));
        }
        section.range("timeout_seconds", tool.timeout_seconds, CALL_SECONDS);
        section.range("cache_seconds", tool.cache_seconds, 0..=MAX_SECONDS);
        if tool.polled && tool.cache_seconds.is_some_and(|seconds| seconds > 0) {
            section.report("cache_seconds", "a `polled` tool cannot be cached; keep one of them");
        }
    }
}

/// A place in the config, at which problems are reported.
pub(super) struct Section<'a> {
    path: Vec<Step>,
    found: &'a mut Vec<Problem>,
}

impl Section<'_> {
    pub(super) fn enter(&mut self, step: impl Into<Step>) -> Section<'_> {
        let path = self.path.iter().cloned().chain([step.into()]).collect();
        Section { path, found: self.found }
    }

    pub(super) fn report(&mut self, key: &str, message: impl Display) {
        let path = self.enter(key).path;
        self.found.push(Problem { path, message: message.to_string() });
    }

    pub(super) fn range<T: PartialOrd + Display>(
        &mut self,
        key: &str,
        value: Option<T>,
        of: RangeInclusive<T>,
    ) {
        if let Some(value) = value.filter(|value| !of.contains(value)) {
            let (low, high) = of.into_inner();
            self.report(key, format!("`{key}` must be from {low} to {high}, not {value}"));
        }
    }
}
