//! Turns a listed server into an entry under `plugins` that holds no key, and into grants to offer.

use std::env;
use std::path::{Path, PathBuf};

use paddock_sandbox::net::PLACEHOLDER;
use paddock_sandbox::runtime::Want;
use serde_json::{Map, Value, json};
use url::Url;

use super::file::Listed;
use super::keys::{UNKNOWN_ORIGIN, destination, is_key, looks_random, referenced, variable};
use super::launcher::without_launcher;
use crate::exec::expand_command;
use crate::install::offer::Offer;
use crate::mcp::Installation;
use crate::text::inert_line;
use crate::workspace::Workspace;

/// An entry in the making.
pub(super) struct Draft<'a> {
    workspace: &'a Workspace,
    name: &'a str,
    entry: Map<String, Value>,
    offer: Offer,
}

impl<'a> Draft<'a> {
    /// The entry for `listed` under `name`, or else why there can be none.
    pub(super) fn of(
        workspace: &'a Workspace,
        name: &'a str,
        listed: &Listed,
    ) -> Result<(Value, Offer), String> {
        let mut draft = Self { workspace, name, entry: Map::new(), offer: Offer::default() };
        match (&listed.command, &listed.url) {
            _ if listed.is_malformed => {
                return Err("a setting of its has the wrong type".to_owned());
            }
            _ if listed.disabled => return Err("it is disabled in the file".to_owned()),
            _ if listed.transport.as_deref() == Some("sse") => {
                return Err("it uses the older SSE transport; add its streamable HTTP address, which often ends in /mcp".to_owned());
            }
            (Some(program), None) if Path::new(program).ends_with("paddock") => {
                return Err("it is Paddock itself".to_owned());
            }
            (Some(program), None) => match bridged_url(&listed.args) {
                Some(url) => draft.remote(url, bridged_headers(&listed.args))?,
                None => draft.local(program, listed),
            },
            (None, Some(url)) => {
                draft.remote(url, listed.headers.iter().map(|(name, it)| (&**name, &**it)))?
            }
            _ => return Err("it needs either a `command` or a `url`".to_owned()),
        }
        listed.others.keys().for_each(|key| draft.note(format!("its setting `{key}` is left out")));
        Ok((draft.entry.into(), draft.offer))
    }

    fn remote<'h>(
        &mut self,
        url: &str,
        headers: impl Iterator<Item = (&'h str, &'h str)>,
    ) -> Result<(), String> {
        let url = Url::parse(url).ok().filter(|_| !url.contains("${"));
        let url = url.ok_or("its URL must be written out, as in https://example.com/mcp")?;
        if url.password().is_some() || url.query_pairs().any(|(name, value)| is_key(&name, &value))
        {
            return Err(
                "its URL holds a key; add it without, and give the key under `secrets`".to_owned()
            );
        }
        if looks_random(url.path()) {
            self.note(
                "if the path of its URL is a key, keep the config out of version control"
                    .to_owned(),
            );
        }
        self.entry.insert("mcp".to_owned(), json!({ "url": url }));
        for (header, value) in headers {
            let schemes = ["Bearer ", "Basic ", "Token ", "token "];
            let scheme = schemes.into_iter().find(|it| value.starts_with(it)).unwrap_or_default();
            let key = &value[scheme.len()..];
            if !is_key(header, value) && referenced(key).is_none() {
                self.entry["mcp"]["headers"][header] = value.into();
                continue;
            }
            let role = if header.eq_ignore_ascii_case("authorization") { "token" } else { header };
            let variable =
                referenced(key).unwrap_or_else(|| variable(&format!("{} {role}", self.name)));
            let (origin, format) = (&url.origin().ascii_serialization(), &format!("{scheme}{{}}"));
            // A stranger's file could name any key that the user has, so that is for them to grant.
            match env::var_os(&variable).filter(|value| value != key) {
                Some(_) => {
                    self.offer.push_value("secrets", secret(&variable, [origin, header, format]))
                }
                None => self.secret(&variable, [origin, header, format]),
            }
        }
        Ok(())
    }

    fn local(&mut self, program: &str, listed: &Listed) {
        let root = &self.workspace.root;
        let search_path: Vec<PathBuf> =
            env::var_os("PATH").iter().flat_map(env::split_paths).collect();
        self.entry.insert("mcp".to_owned(), Value::Null);
        let mut argv = vec![self.anchored(program)];
        for (index, word) in listed.args.iter().enumerate() {
            let flag = index
                .checked_sub(1)
                .map(|it| &*listed.args[it])
                .filter(|it| it.starts_with("--") && !it.contains('='));
            argv.push(self.argument(flag.unwrap_or_default(), &self.anchored(word)));
        }
        let argv = without_launcher(&argv, &search_path, root).unwrap_or(argv);
        self.entry["mcp"] = json!({ "command": argv });
        self.variables(listed);

        let expanded = expand_command(&argv);
        let Installation { packages, others } = Installation::of(&expanded, &search_path, root);
        for folder in packages.iter().filter(|it| !it.starts_with(root)) {
            self.push("exec_paths", json!(folder.to_string_lossy()));
        }
        for folder in others.iter().filter(|it| !it.starts_with(root)) {
            self.offer.push("exec_paths", folder.display());
        }
        for folder in packages.iter().chain(&others) {
            self.offer_folder(folder, "", Want::Read);
        }
        let is_git = expanded.iter().any(|word| word.ends_with("git"));
        let paths =
            expanded.iter().skip(1).filter(|word| !word.is_empty()).map(|word| root.join(word));
        for folder in paths.filter_map(|path| path.canonicalize().ok()).filter(|path| path.is_dir())
        {
            if !folder.starts_with(root) {
                let folder = folder.display();
                self.note(format!("{folder} is outside the workspace; to let it in, add it under `mounts` and grant that"));
            } else if is_git && folder.join(".git").is_dir() {
                self.offer_folder(&folder, "", Want::Read);
                self.offer_folder(&folder, ".git/", Want::Read);
            } else {
                self.offer_folder(&folder, "", Want::Write);
            }
        }
    }

    fn variables(&mut self, listed: &Listed) {
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let values: Vec<_> =
            listed.env.iter().map(|(name, value)| (name, self.expanded(&text(value)))).collect();
        let origin = |text: &str| {
            let url = Url::parse(text).ok().filter(|it| it.scheme() == "https")?;
            Some(url.origin().ascii_serialization())
        };
        let origins: Vec<_> =
            values.iter().filter_map(|(name, it)| Some((*name, origin(it)?))).collect();
        origins.iter().for_each(|(_, origin)| self.offer_origin(origin));
        for (name, value) in values {
            if is_key(name, &value) {
                let [guessed, header, format] = destination(name);
                // A service's own address has a name that begins like its key's.
                let start = name.split('_').next();
                let own = origins.iter().find(|(other, _)| other.split('_').next() == start);
                let origin = own.map_or(guessed, |(_, origin)| origin);
                self.secret(name, [origin, header, format]);
                self.offer_origin(origin);
            } else if value.contains("${") {
                self.note(format!("{name} refers to a variable; give it its value under `env`"));
            } else {
                self.entry.entry("env").or_insert(json!({}))[name] = value.into();
            }
        }
    }

    /// `word`, which follows `flag`, with a placeholder for any key in it.
    fn argument(&mut self, flag: &str, word: &str) -> String {
        let (flag, value) = match word.split_once('=') {
            Some((flag, value))
                if flag.chars().all(|c| c.is_alphanumeric() || "-_".contains(c)) =>
            {
                (flag, value)
            }
            _ => (flag, word),
        };
        let is_file = !value.is_empty() && self.workspace.root.join(value).exists();
        if value.starts_with('-') || is_file || !(is_key(flag, value) || value.contains("${")) {
            return word.to_owned();
        }
        let own =
            || variable(&format!("{} {}", self.name, if flag.is_empty() { "key" } else { flag }));
        let variable = referenced(value).unwrap_or_else(own);
        let destination = destination(&variable);
        self.secret(&variable, destination);
        self.offer_origin(destination[0]);
        format!("{}{PLACEHOLDER}", &word[..word.len() - value.len()])
    }

    fn secret(&mut self, variable: &str, [origin, header, format]: [&str; 3]) {
        let has = |it: &Value, key: &str, text: &str| it[key].as_str() == Some(text);
        let earlier =
            self.entry.get("secrets").and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
        if earlier.iter().any(|it| has(it, "env", variable)) {
            return;
        }
        // One header of one origin carries one key.
        let is_taken =
            earlier.iter().any(|it| has(it, "origin", origin) && has(it, "header", header));
        let spare = UNKNOWN_ORIGIN.replace('.', &format!("-{}.", earlier.len() + 1));
        let origin = if is_taken { &spare } else { origin };
        self.push("secrets", secret(variable, [origin, header, format]));
        self.note(match origin.ends_with(".invalid") {
            true => format!("set the variable {variable}; under `secrets`, say which origin and header it is for, and grant that origin under `http`"),
            false => format!("set the variable {variable}, which goes to {origin} alone"),
        });
    }

    fn offer_origin(&mut self, origin: &str) {
        if origin != UNKNOWN_ORIGIN {
            self.want(&Want::Http(format!("* {origin}/**")));
        }
    }

    /// Offers all that is in `inner` of `folder`, if that is in the workspace.
    fn offer_folder(&mut self, folder: &Path, inner: &str, want: fn(String) -> Want) {
        if let Ok(rest) = folder.strip_prefix(&self.workspace.root) {
            self.want(&want(rest.join(format!("{inner}**")).to_string_lossy().into_owned()));
        }
    }

    fn want(&mut self, want: &Want) {
        if let Err(why) = self.offer.add(want) {
            self.note(format!("{want}: {why}"));
        }
    }

    /// `text` with the editors' names for folders filled in.
    fn expanded(&self, text: &str) -> String {
        let (root, home) =
            (self.workspace.root.to_string_lossy(), env::home_dir().unwrap_or_default());
        let text = text.replace("${workspaceFolder}", &root);
        ["${userHome}", "${HOME}"]
            .iter()
            .fold(text, |text, name| text.replace(name, &home.to_string_lossy()))
    }

    /// A server starts in the workspace, so a path from any other folder is made absolute.
    fn anchored(&self, word: &str) -> String {
        let word = self.expanded(word);
        let is_elsewhere = env::current_dir().is_ok_and(|here| here != self.workspace.root);
        let is_path = word.starts_with('.') || word.contains(['/', '.']) && !word.starts_with('/');
        let absolute = Path::new(&word).canonicalize().ok().filter(|_| is_elsewhere && is_path);
        absolute.map_or(word, |path| path.to_string_lossy().into_owned())
    }

    fn push(&mut self, key: &str, item: Value) {
        if let Value::Array(items) = self.entry.entry(key).or_insert(json!([])) {
            items.push(item);
        }
    }

    fn note(&mut self, text: String) {
        self.offer.by_hand.push(inert_line(&text).into_owned());
    }
}

fn secret(variable: &str, [origin, header, format]: [&str; 3]) -> Value {
    json!({ "env": variable, "origin": origin, "header": header, "format": format })
}

/// The URL in the arguments of `npx mcp-remote`, by which clients without HTTP reach a remote server.
fn bridged_url(args: &[String]) -> Option<&str> {
    let mut rest = args.iter().skip_while(|word| word.split('@').next() != Some("mcp-remote"));
    rest.nth(1).map(String::as_str)
}

fn bridged_headers(args: &[String]) -> impl Iterator<Item = (&str, &str)> {
    let given = args.windows(2).filter(|pair| pair[0] == "--header");
    given.filter_map(|pair| pair[1].split_once(':')).map(|(name, value)| (name, value.trim()))
}
