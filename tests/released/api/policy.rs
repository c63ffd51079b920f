//! The released items of `paddock_policy`.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::str::FromStr;

use paddock_policy::{
    Action, Basis, Caller, Change, ChangeKind, Decision, ExampleResult, Explanation, Grants,
    GuestPath, HttpGrant, Imagined, ImaginedError, KnownTool, Marks, MissingGrant, Origin, Outcome,
    PastCall, PathError, PathPattern, Policy, Remembered, Request, Rule, RuleTrace, Scope,
    Situation, StepTrace, Suggestion, SyntaxError, Verdict, Visibility, nearest, suggest,
};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use crate::released::api::checks::{PanicSafe, ThreadSafe, fields, implements, variants};

variants!(Action: {
    Call,
    Read { path: GuestPath },
    Write { changes: Vec<Change> },
    Http(Request),
});
implements!(
    Action: Clone + Debug + PartialEq + Eq + Hash + Serialize + DeserializeOwned + ThreadSafe
        + PanicSafe
);

variants!(Basis: {
    NotGranted,
    Hidden,
    ReadOnly,
    Sandbox,
    Rule(usize),
    BrokenRule(usize),
    RequiresApproval,
    Default,
    PrivateData,
    Remembered,
    UnknownEffect,
    ..
});
implements!(
    Basis: Clone + Debug + PartialEq + Eq + Serialize + DeserializeOwned + ThreadSafe + PanicSafe
);

fields!(Caller<'static>: {
    plugin: &'static str,
    digest: &'static str,
    tool: &'static str,
    args: &'static Value,
    schema: &'static Value,
    read_only: bool,
    approved: bool,
});
implements!(Caller<'static>: Clone + Copy + Debug + ThreadSafe + PanicSafe);

fields!(Change: { path: GuestPath, kind: ChangeKind, size: u64, folder: bool });
implements!(
    Change: Clone + Debug + PartialEq + Eq + Hash + Serialize + DeserializeOwned + ThreadSafe
        + PanicSafe
);

variants!(ChangeKind: { Created, Changed, Moved { from: GuestPath }, Deleted });
implements!(
    ChangeKind: Clone + Debug + PartialEq + Eq + Hash + Serialize + DeserializeOwned + ThreadSafe
        + PanicSafe
);

fields!(Decision: {
    verdict: Verdict,
    basis: Basis,
    reason: String,
    missing_grant: Option<MissingGrant>,
    scopes: Vec<Scope>,
    ..
});
implements!(
    Decision: Clone + Debug + PartialEq + Eq + Serialize + DeserializeOwned + ThreadSafe + PanicSafe
);
const _: fn() -> Decision = Decision::listing;

fn decision_refused_by_sandbox(reason: impl Into<String>) -> Decision {
    Decision::refused_by_sandbox(reason)
}

fn decision_doubt(reason: impl Into<String>) -> Decision {
    Decision::doubt(reason)
}

fields!(ExampleResult: {
    rule: usize,
    example: usize,
    name: Option<String>,
    passed: bool,
    expected: Verdict,
    got: Result<Explanation, ImaginedError>,
    ..
});
implements!(ExampleResult: Clone + Debug + Serialize + Display + ThreadSafe + PanicSafe);

fields!(Explanation: { decision: Decision, steps: Vec<StepTrace>, .. });
implements!(Explanation: Clone + Debug + Serialize + Display + ThreadSafe + PanicSafe);

fields!(Grants: {
    read: Vec<PathPattern>,
    write: Vec<PathPattern>,
    hide: Vec<PathPattern>,
    http: Vec<HttpGrant>,
    secret_origins: Vec<Origin>,
    state: bool,
    trusted: bool,
    ..
});
implements!(Grants: Clone + Debug + Default + ThreadSafe + PanicSafe);

implements!(
    GuestPath: Clone + Debug + Default + PartialEq + Eq + PartialOrd + Ord + Hash + Serialize
        + DeserializeOwned + JsonSchema + TryFrom<String, Error = PathError> + Display + ThreadSafe
        + PanicSafe
);
const _: usize = GuestPath::MAX_BYTES;
const _: usize = GuestPath::MAX_DEPTH;
const _: fn() -> GuestPath = GuestPath::root;
const _: fn(&str) -> Result<GuestPath, PathError> = GuestPath::parse;
const _: fn(&GuestPath, &str) -> Result<GuestPath, PathError> = GuestPath::join;
const _: fn(&GuestPath) -> Option<GuestPath> = GuestPath::parent;
const _: fn(&GuestPath) -> Option<&str> = GuestPath::file_name;
const _: for<'s> fn(&'s GuestPath, &GuestPath) -> Option<&'s str> = GuestPath::below;
const _: fn(&GuestPath) -> bool = GuestPath::is_root;
const _: fn(&GuestPath) -> &str = GuestPath::as_str;

fn guest_path_segments(it: &GuestPath) -> impl DoubleEndedIterator<Item = &str> + Clone {
    GuestPath::segments(it)
}

implements!(
    HttpGrant: Clone + Debug + Display + Serialize + DeserializeOwned + JsonSchema
        + FromStr<Err = SyntaxError> + ThreadSafe + PanicSafe
);

implements!(
    Imagined: Clone + Debug + Default + DeserializeOwned + JsonSchema + ThreadSafe + PanicSafe
);

implements!(
    ImaginedError: Clone + Debug + PartialEq + Eq + Serialize + Error + ThreadSafe + PanicSafe
);

fields!(KnownTool<'static>: {
    name: &'static str,
    plugin: &'static str,
    schema: &'static Value,
    read_only: bool,
});
implements!(KnownTool<'static>: Clone + Copy + Debug + ThreadSafe + PanicSafe);

fields!(Marks: { private: Option<String>, untrusted: Option<String> });
implements!(
    Marks: Clone + Debug + Default + PartialEq + Eq + Serialize + DeserializeOwned + ThreadSafe
        + PanicSafe
);
const _: fn(&mut Marks, &Marks) -> bool = Marks::absorb;

variants!(MissingGrant: { Read(String), Write(String), Http(String), State, .. });
implements!(
    MissingGrant: Clone + Debug + PartialEq + Eq + PartialOrd + Ord + Serialize + DeserializeOwned
        + Display + ThreadSafe + PanicSafe
);
const _: fn(&Request) -> MissingGrant = MissingGrant::for_private_address;

implements!(
    Origin: Clone + Debug + PartialEq + Eq + Display + Serialize + DeserializeOwned + JsonSchema
        + FromStr<Err = SyntaxError> + ThreadSafe + PanicSafe
);
const _: fn(&Origin, &Url) -> bool = Origin::covers;
const _: fn(&Origin) -> bool = Origin::is_secure;

variants!(Outcome: { Matched, NotMatched, Failed(String) });
implements!(Outcome: Clone + Debug + PartialEq + Eq + Serialize + ThreadSafe + PanicSafe);

fields!(PastCall: { plugin: String, tool: String, args: Value, status: String });
implements!(
    PastCall: Clone + Debug + PartialEq + Eq + Serialize + DeserializeOwned + ThreadSafe + PanicSafe
);

variants!(PathError: { Escapes, Nul, TooLong, .. });
implements!(PathError: Clone + Copy + Debug + PartialEq + Eq + Error + ThreadSafe + PanicSafe);

implements!(
    PathPattern: Clone + Debug + Display + Serialize + DeserializeOwned + JsonSchema
        + FromStr<Err = SyntaxError> + ThreadSafe + PanicSafe
);
const _: fn(&PathPattern, &GuestPath) -> bool = PathPattern::covers;

fields!(Policy: {
    hide: Vec<PathPattern>,
    public: Vec<PathPattern>,
    plugins: BTreeMap<String, Grants>,
    rules: Vec<Rule>,
    approval_tools: BTreeSet<String>,
    ..
});
implements!(Policy: Clone + Debug + Default + ThreadSafe + PanicSafe);
const _: fn(&Policy, &Situation<'_>, &Action) -> Explanation = Policy::explain;
const _: fn(&Policy, &str, &GuestPath) -> Visibility = Policy::visibility;
const _: fn(&Policy, &str, &GuestPath) -> bool = Policy::may_write;
const _: fn(&Policy, &str, &GuestPath) -> bool = Policy::may_create_folder;
const _: fn(&Policy, &GuestPath) -> bool = Policy::is_public;
const _: fn(&Policy, &str, &GuestPath) -> bool = Policy::is_private_entry;
const _: fn(&Policy, &GuestPath) -> bool = Policy::is_hidden_from_any;
const _: fn(&Policy, &str, &Request) -> bool = Policy::names_host;
const _: fn(&Policy, &[KnownTool<'_>]) -> Vec<ExampleResult> = Policy::check;
const _: fn(&Policy, &Imagined, &[KnownTool<'_>]) -> Result<Explanation, ImaginedError> =
    Policy::imagine;
const _: fn(&Policy, &Situation<'_>, &Action) -> Decision = Policy::decide;
const _: for<'s> fn(&'s Policy, &str) -> &'s Grants = Policy::grants;
const _: fn(&Policy, &str) -> bool = Policy::reads_calls;

fields!(Remembered: { plugin: String, digest: String, scope: Scope, private: bool });
implements!(
    Remembered: Clone + Debug + PartialEq + Eq + Serialize + DeserializeOwned + ThreadSafe
        + PanicSafe
);

fields!(Request: { method: String, url: Url, headers: Vec<(String, String)>, body: Vec<u8> });
implements!(
    Request: Clone + Debug + PartialEq + Eq + Hash + Serialize + DeserializeOwned + ThreadSafe
        + PanicSafe
);
const _: fn(&Request) -> bool = Request::has_effect;

implements!(Rule: Clone + Debug + DeserializeOwned + JsonSchema + Display + ThreadSafe + PanicSafe);
const _: fn(&Rule) -> Option<&str> = Rule::plugin;
const _: fn(&Rule) -> Option<&str> = Rule::tool;
const _: fn(&Rule, &Value) -> Result<(), SyntaxError> = Rule::check_args;

fields!(RuleTrace: { index: usize, rule: String, outcome: Outcome, .. });
implements!(RuleTrace: Clone + Debug + Serialize + ThreadSafe + PanicSafe);

variants!(Scope: {
    Folder(GuestPath),
    Requests { method: String, origin: String, prefix: String },
    ..
});
implements!(
    Scope: Clone + Debug + PartialEq + Eq + PartialOrd + Ord + Serialize + DeserializeOwned
        + Display + ThreadSafe + PanicSafe
);

fields!(Situation<'static>: {
    caller: Caller<'static>,
    marks: &'static Marks,
    vars: &'static BTreeMap<String, String>,
    calls: &'static [PastCall],
    user_words: &'static [String],
    remembered: &'static [Remembered],
});
implements!(Situation<'static>: Clone + Copy + Debug + ThreadSafe + PanicSafe);

fields!(StepTrace: { action: String, rules: Vec<RuleTrace>, decision: Decision, why: String, .. });
implements!(StepTrace: Clone + Debug + Serialize + ThreadSafe + PanicSafe);

implements!(Suggestion: Clone + Debug + Default + Serialize + Display + ThreadSafe + PanicSafe);
const _: fn(&mut Suggestion, &Policy, &str, &GuestPath) = Suggestion::add_listing;

implements!(SyntaxError: Clone + Debug + PartialEq + Eq + Error + ThreadSafe + PanicSafe);

variants!(Verdict: { Allow, Ask, Deny });
implements!(
    Verdict: Clone + Copy + Debug + PartialEq + Eq + PartialOrd + Ord + Hash + Serialize
        + DeserializeOwned + JsonSchema + Display + ThreadSafe + PanicSafe
);

variants!(Visibility: { Hidden, Passage, Granted });
implements!(Visibility: Clone + Copy + Debug + PartialEq + Eq + ThreadSafe + PanicSafe);

fn calls_nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    nearest(name, known)
}

fn calls_suggest<'a>(
    accesses: impl Iterator<Item = (&'a str, &'a Action, &'a Decision)>,
) -> Suggestion {
    suggest(accesses)
}
