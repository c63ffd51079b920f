//! The timeline of a run, step by step.

use std::fmt::{self, Display, Formatter};

use console::style;
use paddock_agent::observation;
use paddock_agent::run::{Approval, Call, Choice, Goal, Outcome, Run, Step};
use paddock_harness::text::inert_line;
use paddock_harness::view::call::{arguments, between, call_status};
use paddock_harness::view::touched::Touched;

use super::{duration, glimpse, totals, tree};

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
            ("cache", run.cache_hit_rate().map(|rate| cache(run, rate))),
        ];
        for (label, fact) in facts {
            fact.map_or(Ok(()), |fact| writeln!(f, "{label:8} {}", self.text(&fact)))?;
        }
        for (mark, cause) in [("private", &run.marks.private), ("untrusted", &run.marks.untrusted)]
        {
            if let Some(cause) = cause {
                writeln!(f, "This run counts as {mark}, because it has {}.", self.text(cause))?;
            }
        }
        tree::draw(f, run)?;
        for child in run.tree().skip(1).filter(|_| self.full) {
            write!(f, "\n{}", Trace { run: child, full: true })?;
        }
        for (number, step) in (1..).zip(&run.steps) {
            self.step(f, number, step)?;
        }
        if let Goal::Call { .. } = run.start.goal {
            run.latest_calls().iter().try_for_each(|call| self.call(f, call))?;
        }
        let hosts = run.calls.iter().filter(|call| call.caller().is_none());
        for (call, purpose) in hosts.filter_map(|call| Some((call, call.purpose?))) {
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
        let cached = Some(step.reply.cache.read).filter(|read| *read > 0);
        let cached = cached.map(|read| format!(" ({read} cached)")).unwrap_or_default();
        writeln!(
            f,
            "\n{heading}   {model}: {} tokens in{cached}, {} out{cost}, {took}",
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
        let comments = step.reviews.iter().filter_map(|review| review.comment.as_ref());
        for reason in step.sent_back.iter().chain(comments) {
            writeln!(f, "  sent back: {}", self.text(reason))?;
        }
        step.steering.iter().try_for_each(|words| writeln!(f, "  typed    {}", self.text(words)))
    }

    fn call(&self, f: &mut Formatter<'_>, call: &Call) -> fmt::Result {
        let name = style(glimpse(&call.name, 64)).cyan();
        writeln!(f, "  call {:<3} {name} {}", call.id.0, self.text(&arguments(call)))?;
        for line in self.touched(call) {
            writeln!(f, "           {line}")?;
        }
        let later = self.run.calls.iter().skip(call.id.0).filter(|it| it.caller() == Some(call.id));
        let made: Vec<_> = later.take(call.descendants).collect();
        let most = if self.full { usize::MAX } else { BRIEF.0 };
        for nested in made.iter().take(most) {
            let shown = fmt::from_fn(|f| self.call(f, nested)).to_string();
            shown.lines().try_for_each(|line| writeln!(f, "         {line}"))?;
        }
        if let Some(more @ 1..) = made.len().checked_sub(most) {
            writeln!(f, "           and {more} more calls")?;
        }
        let mut facts = vec![call_status(self.run, call).to_string()];
        facts.extend(
            call.began.zip(call.ended).map(|(began, ended)| duration(between(began, ended))),
        );
        facts.extend((call.retries > 0).then(|| format!("tried {} times", call.retries + 1)));
        facts.extend(matches!(call.outcome, Some(Outcome::Cached(_))).then(|| "cached".to_owned()));
        facts.extend(call.held.is_some().then(|| "held for review".to_owned()));
        facts.extend(call.undone.then(|| "undone".to_owned()));
        facts.extend(
            call.settlement.as_ref().map(|it| format!("settled by {}", inert_line(&it.by))),
        );
        writeln!(f, "  result   ({}) {}", facts.join(", "), self.text(&observation(self.run, call)))
    }

    /// What a call read, listed, sent and wrote, what it was refused, and who was asked.
    fn touched(&self, call: &Call) -> Vec<String> {
        let Touched { listed, read, ran, sent, wrote, proposed, refused } = Touched::by(call);
        let sorts = [
            ("listed", listed),
            ("read", read),
            ("ran", ran),
            ("sent", sent),
            ("wrote", wrote),
            ("proposed", proposed),
        ];
        let most = if self.full { usize::MAX } else { BRIEF.0 };
        let summary = |(verb, items): (&str, Vec<String>)| {
            let more = items.len().checked_sub(most).filter(|more| *more > 0);
            let more = more.map(|more| format!(" and {more} more")).unwrap_or_default();
            format!("{verb} {}{more}", inert_line(&items[..items.len().min(most)].join(", ")))
        };
        let mut lines: Vec<_> =
            sorts.into_iter().filter(|(_, items)| !items.is_empty()).map(summary).collect();
        let more = refused.len().saturating_sub(most);
        lines.extend(refused.into_iter().take(most));
        lines.extend((more > 0).then(|| format!("and {more} more refusals")));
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
                Choice::Only(paths) => format!("approved for {}", paths.join(", ")),
                _ => "approved".to_owned(),
            };
            format!("{choice} by {} at {at:.0}", answer.by)
        });
        inert_line(&format!("asked {}: {}; {answer}", approval.ask.id, approval.ask.reason))
            .into_owned()
    }

    fn text(&self, text: &str) -> String {
        if self.full {
            paddock_harness::text::inert(text.trim()).replace('\n', "\n           │ ")
        } else {
            glimpse(text, BRIEF.1)
        }
    }
}

fn cache(run: &Run, hit_rate: f64) -> String {
    let (percent, input) = (hit_rate * 100.0, run.usage.input);
    let (read, written) = (run.cache.read, run.cache.written);
    format!("{percent:.0}% hit rate: of {input} prompt tokens, {read} read and {written} written")
}
