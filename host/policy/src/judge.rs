//! The order in which grants, rules, defaults and remembered answers are consulted.

use crate::exec_grant;
use crate::files::is_state;
use crate::glob::Reach;
use crate::http::host_of;
use crate::part::ActionPart;
use crate::{
    Action, Basis, Decision, Exec, Grants, Outcome, Policy, Rule, Scope, Situation, Verdict,
    guidance,
};

/// Nobody reads a longer list before saying "always", so a wider diff is asked about every time.
const MAX_SCOPES: usize = 16;

/// Is told what became of each rule that was tried, by its index.
pub(crate) type Observer<'a> = &'a mut dyn FnMut(usize, &Rule, &Outcome);

impl Policy {
    /// Judges `action`. Each path of a diff is judged, and so is each way in which a server might
    /// read a request; the strictest result decides it all.
    pub fn decide(&self, situation: &Situation<'_>, action: &Action) -> Decision {
        let mut whole = None;
        ActionPart::each(action, |part| {
            merge(&mut whole, self.judge(situation, part, &mut |_, _, _| {}))
        });
        whole.unwrap_or_else(|| Decision::new(Verdict::Allow, Basis::Default, "nothing changes"))
    }

    /// Judges the start of a native program. With no rule, it asks only if the plugin has `http`
    /// grants: all else that a program does is staged.
    pub fn decide_exec(&self, situation: &Situation<'_>, exec: &Exec) -> Decision {
        self.judge(situation, ActionPart::Exec(exec), &mut |_, _, _| {})
    }

    pub(crate) fn judge(
        &self,
        situation: &Situation<'_>,
        part: ActionPart<'_>,
        observe: Observer<'_>,
    ) -> Decision {
        if let Some(settled) = self.ceiling(situation, part) {
            return settled;
        }
        let (ruled, with_private) = self.strictest_rule(situation, part, observe);
        if ruled.as_ref().is_none_or(|ruled| ruled.verdict == Verdict::Allow)
            && let Some(ask) = guidance::ask(self.guidance_links.as_deref(), part)
        {
            return ask;
        }
        let leak = if with_private { None } else { self.leak(situation, part) };
        match (ruled, leak) {
            (Some(mut ask), Some(leak)) if ask.verdict == Verdict::Ask => {
                ask.reason = format!("{}; {leak}", ask.reason);
                ask
            }
            (Some(deny), _) if deny.verdict == Verdict::Deny => deny,
            (_, Some(leak)) => ask_unless_remembered(
                situation,
                scope(self.grants(situation.caller.plugin), situation, part),
                Basis::PrivateData,
                leak,
            ),
            (Some(ruled), None) => ruled,
            (None, None) => by_default(self.grants(situation.caller.plugin), situation, part),
        }
    }

    /// The answer, if the tool's own word and the plugin's grants leave rules no say.
    fn ceiling(&self, situation: &Situation<'_>, part: ActionPart<'_>) -> Option<Decision> {
        let caller = &situation.caller;
        let has_effect = || match part {
            ActionPart::Call | ActionPart::Read(_) | ActionPart::Exec(_) => false,
            ActionPart::Write(_) => true,
            ActionPart::Http { request, .. } => request.has_effect(),
        };
        if caller.read_only && has_effect() {
            let reason =
                format!("{} says that it is read-only, and tried to {}", caller.tool, effect(part));
            return Some(Decision::deny(Basis::ReadOnly, reason));
        }
        let grants = self.grants(caller.plugin);
        let (path, refusal) = match part {
            ActionPart::Call => return None,
            ActionPart::Exec(exec) => return exec_grant::refusal(&grants.exec, exec),
            ActionPart::Http { request, .. } => return grants.http_refusal(request),
            ActionPart::Read(path) => (path, self.read_refusal(grants, path)),
            ActionPart::Write(write) => {
                let needed = if write.new_folder { Reach::OnTheWay } else { Reach::Matched };
                (write.path, self.write_refusal(grants, write.path, needed))
            }
        };
        let own_state =
            || Decision::new(Verdict::Allow, Basis::Default, "/.state is the plugin's own");
        refusal.or_else(|| is_state(path).then(own_state))
    }

    /// The first of the strictest matching rules, and whether any of them says `with_private`.
    fn strictest_rule(
        &self,
        situation: &Situation<'_>,
        part: ActionPart<'_>,
        observe: Observer<'_>,
    ) -> (Option<Decision>, bool) {
        let (mut strictest, mut with_private) = (None::<Decision>, false);
        let mut weigh = |decision: Decision| {
            if strictest.as_ref().is_none_or(|held| decision.verdict > held.verdict) {
                strictest = Some(decision);
            }
        };
        for (index, rule) in self.rules.iter().enumerate() {
            let Some(outcome) = rule.try_on(situation, &self.results, part) else { continue };
            observe(index, rule, &outcome);
            match outcome {
                Outcome::NotMatched => {}
                Outcome::Matched => {
                    with_private |= rule.with_private();
                    weigh(rule.decision(index, situation.marks));
                }
                Outcome::Failed(problem) => {
                    let reason = format!("rule {} could not be evaluated: {problem}", index + 1);
                    weigh(Decision::deny(Basis::BrokenRule(index), reason));
                }
            }
        }
        let tool = situation.caller.tool;
        if matches!(part, ActionPart::Call) && self.approval_tools.contains(tool) {
            let reason = format!("{tool} needs a person's approval");
            weigh(Decision::new(Verdict::Ask, Basis::RequiresApproval, reason));
        }
        (strictest, with_private)
    }

    /// Says how private data could leave by this part, if it could.
    fn leak(&self, situation: &Situation<'_>, part: ActionPart<'_>) -> Option<String> {
        let cause = situation.marks.private.as_ref()?;
        let grants = self.grants(situation.caller.plugin);
        let host = match part {
            ActionPart::Call => grants.remote.as_deref()?,
            ActionPart::Http { request, alias: false, .. }
                if !grants.is_safe_when_private(request, situation.user_words) =>
            {
                host_of(&request.url)
            }
            _ => return None,
        };
        Some(format!("this run has {cause}, and is about to send this to {host}"))
    }
}

fn by_default(grants: &Grants, situation: &Situation<'_>, part: ActionPart<'_>) -> Decision {
    let asks = match part {
        ActionPart::Call => grants.remote.is_some(),
        ActionPart::Read(_) => false,
        // What is put into an incidental folder decides for the folder too.
        ActionPart::Write(write) => !write.incidental,
        ActionPart::Http { method, alias, .. } => !alias && !matches!(method, "GET" | "HEAD"),
        ActionPart::Exec(_) => !grants.http.is_empty(),
    };
    if !asks {
        return Decision::new(Verdict::Allow, Basis::Default, "it is granted, and no rule objects");
    }
    let effect = match (part, &grants.remote) {
        (ActionPart::Call, Some(host)) => {
            format!("send this to {host}, where its effects cannot be seen")
        }
        _ => effect(part),
    };
    let reason = match &situation.marks.untrusted {
        Some(cause) => format!("this run has {cause}, and is about to {effect}"),
        None => format!("{} is about to {effect}", situation.caller.tool),
    };
    ask_unless_remembered(situation, scope(grants, situation, part), Basis::Default, reason)
}

/// What a remembered yes to `part` would cover.
fn scope(grants: &Grants, situation: &Situation<'_>, part: ActionPart<'_>) -> Option<Scope> {
    match part {
        ActionPart::Call => Some(Scope::Tool(situation.caller.tool.to_owned())),
        ActionPart::Exec(exec) => {
            exec_grant::covering(&grants.exec, exec).map(|it| Scope::Program(it.to_string()))
        }
        _ => Scope::around(part),
    }
}

fn ask_unless_remembered(
    situation: &Situation<'_>,
    scope: Option<Scope>,
    basis: Basis,
    reason: String,
) -> Decision {
    match scope {
        Some(scope) if scope.is_remembered(situation) => Decision::new(
            Verdict::Allow,
            Basis::Remembered,
            format!("a person has allowed {scope}"),
        ),
        scope => {
            Decision { scopes: Vec::from_iter(scope), ..Decision::new(Verdict::Ask, basis, reason) }
        }
    }
}

/// Completes "is about to …".
fn effect(part: ActionPart<'_>) -> String {
    match part {
        ActionPart::Write(write) if write.change == "deleted" => format!("delete {}", write.path),
        ActionPart::Write(write) => format!("write {}", write.path),
        ActionPart::Http { request, method, .. } => {
            format!("send {method} to {}", host_of(&request.url))
        }
        ActionPart::Exec(exec) => format!("run {}, with access to the network", exec.program()),
        ActionPart::Call | ActionPart::Read(_) => part.to_string(),
    }
}

/// Folds the decision on one part into that on the whole action.
fn merge(whole: &mut Option<Decision>, part: Decision) {
    match whole {
        Some(held) if weight(&part) < weight(held) => {}
        Some(held) if weight(&part) == weight(held) => {
            part.scopes.into_iter().for_each(|scope| scope.join(&mut held.scopes));
            if held.scopes.len() > MAX_SCOPES {
                held.scopes.clear();
            }
        }
        _ => *whole = Some(part),
    }
}

/// Among equal verdicts, the one that is hardest to lift is shown: a refusal that no grant would
/// cure, an ask that cannot be remembered, an allow that somebody had to give.
fn weight(decision: &Decision) -> (Verdict, bool) {
    let firm = match decision.verdict {
        Verdict::Deny => decision.missing_grant.is_none(),
        Verdict::Ask => decision.scopes.is_empty(),
        Verdict::Allow => decision.basis != Basis::Default,
    };
    (decision.verdict, firm)
}
