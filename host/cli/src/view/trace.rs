//! The story of a run, step by step.

use std::fmt::{self, Display, Formatter};

use console::style;
use jiff::Timestamp;
use paddock_agent::observation;
use paddock_agent::run::{
    Approval, Call, Choice, Deed, Exchange, Goal, Outcome, Received, Run, Step,
};
use paddock_policy::{Action, ChangeKind, Verdict};
use serde_json::{Value, json};

use super::report::{Report, standing, totals};
use super::{arguments, duration, glimpse, refusal, tree};
use crate::text::inert_line;

/// How many paths of one sort are named, and how much of a text is shown, unless all is asked for.
const BRIEF: (usize, usize) = (5, 300);

/// A run as `runs show` prints it.
pub(crate) struct Trace<'a> {
    pub run: &'a Run,
    /// Whether to show texts whole, and every path.
    pub full: bool,
}

impl Display for Trace<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let run = self.run;
        writeln!(f, "{}", style(totals(run)).bold())?;
        writeln!(f, "started  {:.0}", run.started)?;
        let facts = [
            ("session", run.start.session.clone()),
            ("part of", run.start.parent.clone()),
            ("task", Some(run.start.goal.to_string())),
            ("private", run.marks.private.as_ref().map(|cause| format!("it has {cause}"))),
            ("untrusted", run.marks.untrusted.as_ref().map(|cause| format!("it has {cause}"))),
        ];
        for (label, fact) in facts {
            fact.map_or(Ok(()), |fact| writeln!(f, "{label:8} {}", self.text(&fact)))?;
        }
        tree::draw(f, run, self.full)?;
        for (number, step) in (1..).zip(&run.steps) {
            self.step(f, number, step)?;
        }
        if let Goal::Call { .. } = run.start.goal {
            run.latest_calls().iter().try_for_each(|call| self.call(f, call))?;
        }
        for (call, purpose) in run.calls.iter().filter_map(|call| Some((call, call.purpose?))) {
            writeln!(f, "\nthe host {purpose}")?;
            self.call(f, call)?;
        }
        if let Some(summary) = &run.summary {
            writeln!(f, "\nsummary  {}", self.text(&summary.to_string()))?;
        }
        let surges = run.approvals.iter().filter(|approval| approval.ask.call().is_none());
        surges.into_iter().try_for_each(|approval| writeln!(f, "\n{}", self.approval(approval)))?;
        run.pending_faults()
            .iter()
            .try_for_each(|fault| writeln!(f, "retried  {}", self.text(fault)))?;
        run.warnings
            .iter()
            .try_for_each(|warning| writeln!(f, "warning  {}", inert_line(warning)))?;
        run.error().map_or(Ok(()), |error| {
            writeln!(f, "\n{:8} {}", run.status().to_string(), inert_line(error))
        })
    }
}

impl Trace<'_> {
    fn step(&self, f: &mut Formatter<'_>, number: usize, step: &Step) -> fmt::Result {
        let cost = step.cost.map(|cost| format!(", cost {cost:.4}")).unwrap_or_default();
        let heading = style(format!("step {number}")).bold();
        let (usage, took) = (step.usage, duration(between(step.requested, step.replied)));
        let model = inert_line(&step.model);
        writeln!(
            f,
            "\n{heading}   {model}: {} tokens in, {} out{cost}, {took}",
            usage.input, usage.output
        )?;
        let layers = step
            .layer_tokens()
            .filter(|(_, tokens)| *tokens > 0)
            .map(|(name, tokens)| format!("{name} {tokens}"));
        let about = if step.fit.tokens.is_some() { "" } else { "about " };
        writeln!(
            f,
            "  context  {about}{}; budget {}",
            layers.collect::<Vec<_>>().join(", "),
            step.fit.budget
        )?;
        step.fit
            .left_out
            .iter()
            .try_for_each(|what| writeln!(f, "  left out {}", inert_line(what)))?;
        step.faults.iter().try_for_each(|fault| writeln!(f, "  retried  {}", self.text(fault)))?;
        let words = if step.reply.calls.is_empty() { "answer" } else { "said" };
        for (label, text) in [("thought", &step.reply.thought), (words, &step.reply.text)] {
            if !text.trim().is_empty() {
                writeln!(f, "  {label:8} {}", self.text(text))?;
            }
        }
        self.run.calls_of(step).iter().try_for_each(|call| self.call(f, call))?;
        step.sent_back
            .iter()
            .try_for_each(|reason| writeln!(f, "  sent back: {}", self.text(reason)))
    }

    fn call(&self, f: &mut Formatter<'_>, call: &Call) -> fmt::Result {
        let name = style(glimpse(&call.name, 64)).cyan();
        writeln!(f, "  call {:<3} {name} {}", call.id.0, self.text(&arguments(call)))?;
        for line in self.touched(call) {
            writeln!(f, "           {line}")?;
        }
        let mut facts = vec![standing(self.run, call).to_string()];
        facts.extend(
            call.began.zip(call.ended).map(|(began, ended)| duration(between(began, ended))),
        );
        facts.extend((call.retries > 0).then(|| format!("tried {} times", call.retries + 1)));
        facts.extend(matches!(call.outcome, Some(Outcome::Cached(_))).then(|| "cached".to_owned()));
        facts.extend(call.undone.then(|| "undone".to_owned()));
        facts.extend(
            call.settlement.as_ref().map(|it| format!("settled by {}", inert_line(&it.by))),
        );
        writeln!(f, "  result   ({}) {}", facts.join(", "), self.text(&observation(self.run, call)))
    }

    /// What a call read, listed, sent and wrote, what it was refused, and who was asked.
    fn touched(&self, call: &Call) -> Vec<String> {
        let (mut read, mut listed) = (Vec::new(), Vec::new());
        for access in call.accesses.iter().filter(|it| it.decision.verdict != Verdict::Deny) {
            match &access.deed {
                Deed::Action(Action::Read { path }) => read.push(path.to_string()),
                Deed::List(folder) => listed.push(folder.to_string()),
                _ => {}
            }
        }
        let changes = call.staged.iter().flat_map(|staged| &staged.changes).map(|change| {
            match &change.kind {
                ChangeKind::Moved { from } => format!("{from} -> {}", change.path),
                ChangeKind::Deleted => format!("{} (deleted)", change.path),
                ChangeKind::Created | ChangeKind::Changed => change.path.to_string(),
            }
        });
        let wrote = if call.landed().is_some() { "wrote" } else { "proposed" };
        let sent = call.exchanges.values().map(exchange).collect();
        let sorts =
            [("listed", listed), ("read", read), ("sent", sent), (wrote, changes.collect())];

        let most = if self.full { usize::MAX } else { BRIEF.0 };
        let summary = |(verb, items): (&str, Vec<String>)| {
            let more = items.len().checked_sub(most).filter(|more| *more > 0);
            let more = more.map(|more| format!(" and {more} more")).unwrap_or_default();
            format!("{verb} {}{more}", inert_line(&items[..items.len().min(most)].join(", ")))
        };
        let mut lines: Vec<_> =
            sorts.into_iter().filter(|(_, items)| !items.is_empty()).map(summary).collect();
        lines.extend(call.refusals().take(most).map(|access| refusal(call, access)));
        lines.extend(
            call.refusals()
                .nth(most)
                .map(|_| format!("and {} more refusals", call.refusals().count() - most)),
        );
        lines.extend(self.run.approvals_of(call.id).map(|approval| self.approval(approval)));
        lines
    }

    fn approval(&self, approval: &Approval) -> String {
        let answer = approval.answer.as_ref().map_or("not answered".to_owned(), |(answer, at)| {
            let choice = match &answer.choice {
                Choice::No(Some(reason)) => format!("denied ({reason})"),
                Choice::No(None) => "denied".to_owned(),
                Choice::Run => "approved for this run".to_owned(),
                Choice::Always => "approved always".to_owned(),
                _ => "approved".to_owned(),
            };
            format!("{choice} by {} at {at:.0}", answer.by)
        });
        inert_line(&format!("asked {}: {}; {answer}", approval.ask.id, approval.ask.reason))
            .into_owned()
    }

    fn text(&self, text: &str) -> String {
        if self.full {
            crate::text::inert(text.trim()).replace('\n', "\n           │ ")
        } else {
            glimpse(text, BRIEF.1)
        }
    }
}

fn exchange(Exchange { sent, received }: &Exchange) -> String {
    match received {
        Some(Received::Reply { status, .. }) => format!("{sent} ({status})"),
        Some(Received::Failure { left: false, .. }) => format!("{sent} (did not leave)"),
        _ => format!("{sent} (no reply)"),
    }
}

fn between(start: Timestamp, end: Timestamp) -> std::time::Duration {
    end.duration_since(start).unsigned_abs()
}

/// The report of `run`, with everything that [`Trace`] shows.
pub(crate) fn to_json(run: &Run) -> Value {
    let call = |call: &Call| {
        json!({
            "id": call.id,
            "name": call.name,
            "params": call.args(),
            "status": standing(run, call),
            "observation": call.outcome.as_ref().map(|_| observation(run, call)),
            "plugin": call.beginning.as_ref().map(|it| &it.plugin),
            "digest": call.beginning.as_ref().map(|it| &it.digest),
            "duration_ms": call.began.zip(call.ended).map(|(began, ended)| between(began, ended).as_millis()),
            "retries": call.retries,
            "cached": matches!(call.outcome, Some(Outcome::Cached(_))),
            "accesses": call.accesses,
            "changes": call.staged.as_ref().map(|it| &it.changes),
            "undone": call.undone,
            "settlement": call.settlement,
        })
    };
    let step = |step: &Step| {
        json!({
            "model": step.model,
            "thought": step.reply.thought,
            "text": step.reply.text,
            "calls": run.calls_of(step).iter().map(|call| call.id).collect::<Vec<_>>(),
            "tokens": step.usage,
            "cost": step.cost,
            "duration_ms": between(step.requested, step.replied).as_millis(),
            "retries": step.faults,
            "layers": step.layer_tokens().collect::<Value>(),
            "budget": step.fit.budget,
            "left_out": step.fit.left_out,
            "sent_back": step.sent_back,
        })
    };
    let ask = |Approval { ask, answer, asked, .. }: &Approval| {
        let (answer, decided) = answer.as_ref().map(|(answer, at)| (answer, at)).unzip();
        json!({ "id": ask.id, "call": ask.call(), "reason": ask.reason, "asked": asked, "answer": answer, "decided": decided })
    };
    let mut report = json!(Report::of(run));
    let more = [
        ("task", json!(run.start.goal.to_string())),
        ("started", json!(run.started)),
        ("phase", json!(run.phase())),
        ("marks", json!(run.marks)),
        ("steps", run.steps.iter().map(step).collect()),
        ("calls", run.asked_calls().map(call).collect()),
        ("host_calls", run.calls.iter().filter(|it| it.purpose.is_some()).map(call).collect()),
        ("summary", json!(run.summary)),
        ("passages", json!(run.reference.as_ref().map(|it| &it.passages))),
        ("parent", json!(run.start.parent)),
        ("route", tree::to_json(run)),
        ("asks", run.approvals.iter().map(ask).collect()),
    ];
    more.into_iter().for_each(|(key, value)| report[key] = value);
    report
}
