//! Reads the model's plan, checks its graph and puts it in the order of the queue.

use std::cmp::Reverse;

use serde::Deserialize;
use serde_json::{Value, json};

use super::flaw::unknown;
use super::{Check, Job};
use crate::driver::too_deep;
use crate::gate::Offer;
use crate::prompts::say;
use crate::tool::unquote;

pub(super) const MAX_SUBTASKS: usize = 16;
const MAX_BYTES: usize = 64 << 10;
const MAX_EMPHASIS: u8 = 3;
/// More problems than this are seldom separate mistakes.
const MAX_REPORTED: usize = 8;

#[derive(Deserialize)]
struct Plan {
    subtasks: Vec<Subtask>,
}

/// Unknown keys are refused, or a misspelt `after` would drop an edge in silence.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Subtask {
    id: Id,
    #[serde(alias = "task")]
    instruction: String,
    #[serde(default, alias = "depends_on", alias = "dependencies")]
    after: Vec<Id>,
    tools: Option<Vec<String>>,
    check: Value,
    #[serde(alias = "estimated_cost")]
    cost: u32,
    #[serde(default)]
    emphasis: u8,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "an id must be a string or a whole number")]
enum Id {
    Name(String),
    Number(u64),
}

impl From<Id> for String {
    fn from(id: Id) -> Self {
        match id {
            Id::Name(name) => name,
            Id::Number(number) => number.to_string(),
        }
    }
}

/// The subtasks in `answer`, in the order of the queue, or what the model must correct.
pub(super) fn read(answer: &str, tools: &[Offer<'_>]) -> Result<Vec<Job>, String> {
    let jobs = parse(answer).map_err(|cause| say!("workflow/plan-unreadable", cause = cause))?;
    if !(1..=MAX_SUBTASKS).contains(&jobs.len()) {
        return Err(say!("workflow/plan-size", count = jobs.len(), most = MAX_SUBTASKS));
    }
    let mut problems = Vec::new();
    for (index, job) in jobs.iter().enumerate() {
        let is_known = |id: &&String| jobs.iter().any(|other| other.id == **id);
        let strangers = job.after.iter().filter(|id| !is_known(id));
        let strangers = strangers.map(|id| unknown("subtask", id, jobs.iter().map(|it| &*it.id)));
        let unchecked = (job.check == Check::default()).then(|| say!("workflow/plan-unchecked"));
        let flaws = job.flaws("id", &jobs[..index], tools).into_iter().map(|flaw| flaw.message);
        let own = flaws.chain(strangers).chain(unchecked);
        problems.extend(own.map(|problem| format!("`{:.40}`: {problem}", job.id)));
    }
    problems.truncate(MAX_REPORTED);
    if problems.is_empty() { queue(jobs) } else { Err(problems.join("\n")) }
}

/// Takes the first JSON object, whatever prose or fence is around it.
fn parse(answer: &str) -> Result<Vec<Job>, String> {
    if answer.len() > MAX_BYTES {
        return Err(format!("it is over {} KiB", MAX_BYTES >> 10));
    }
    let json = &answer[answer.find('{').ok_or("it holds no JSON object")?..];
    let plan = Plan::deserialize(&mut serde_json::Deserializer::from_str(json));
    let plan = plan.or_else(|error| unquoted(json).map_or(Err(error), Plan::deserialize));
    plan.map_err(|error| error.to_string())?.subtasks.into_iter().map(Subtask::into_job).collect()
}

/// The plan in `json` with its quoted numbers and lists converted, if it has any.
fn unquoted(json: &str) -> Option<Value> {
    let (number, list) = (json!({ "type": "integer" }), json!({ "type": "array" }));
    let fields = json!({
        "cost": number, "estimated_cost": number, "emphasis": number,
        "after": list, "depends_on": list, "dependencies": list, "tools": list,
    });
    let subtasks = json!({ "type": "array", "items": { "type": "object", "properties": fields } });
    let sent = Value::deserialize(&mut serde_json::Deserializer::from_str(json)).ok()?;
    let converted = unquote(&json!({ "properties": { "subtasks": subtasks } }), &sent);
    converted.ok().filter(|converted| *converted != sent)
}

impl Subtask {
    fn into_job(self) -> Result<Job, String> {
        let check = match self.check {
            Value::String(condition) => Check { judge: Some(condition), ..Check::default() },
            deep if too_deep(&deep) => return Err("a check is nested too deeply".to_owned()),
            fields => Check::deserialize(fields).map_err(|error| format!("in a check, {error}"))?,
        };
        Ok(Job {
            id: self.id.into(),
            instruction: self.instruction,
            after: self.after.into_iter().map(Into::into).collect(),
            tools: self.tools,
            max_steps: None,
            check,
            cost: self.cost,
            emphasis: self.emphasis.min(MAX_EMPHASIS),
        })
    }
}

/// What a job is worth to those that wait for it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    /// The highest of its own and theirs.
    emphasis: u8,
    /// The longest chain of them.
    depth: usize,
}

/// Sorts by emphasis, then depth, then cost. A job outranks all that wait for it, so every job
/// comes after those that it needs.
fn queue(jobs: Vec<Job>) -> Result<Vec<Job>, String> {
    let mut ranks: Vec<Option<Rank>> = vec![None; jobs.len()];
    while let Some((index, rank)) = (0..jobs.len())
        .filter(|&index| ranks[index].is_none())
        .find_map(|index| Some((index, rank(&jobs, &ranks, index)?)))
    {
        ranks[index] = Some(rank);
    }
    if let Some(stuck) = ranks.iter().position(Option::is_none) {
        return Err(say!("workflow/plan-cycle", cycle = cycle(&jobs, &ranks, stuck)));
    }
    let mut ranked: Vec<_> = ranks.into_iter().zip(jobs).collect();
    ranked.sort_by_key(|(rank, job)| (Reverse(*rank), job.cost));
    Ok(ranked.into_iter().map(|(_, job)| job).collect())
}

/// `None` until every job that waits for this one has its rank.
fn rank(jobs: &[Job], ranks: &[Option<Rank>], index: usize) -> Option<Rank> {
    let alone = Rank { emphasis: jobs[index].emphasis, depth: 0 };
    dependents(jobs, index).try_fold(alone, |own, other| {
        let Rank { emphasis, depth } = ranks[other]?;
        Some(Rank { emphasis: own.emphasis.max(emphasis), depth: own.depth.max(depth + 1) })
    })
}

fn dependents(jobs: &[Job], index: usize) -> impl Iterator<Item = usize> {
    (0..jobs.len()).filter(move |&other| jobs[other].after.contains(&jobs[index].id))
}

/// A job without a rank has a dependent without one, so following those must lead in a circle.
fn cycle(jobs: &[Job], ranks: &[Option<Rank>], from: usize) -> String {
    let (mut path, mut at) = (Vec::new(), from);
    while !path.contains(&at) {
        path.push(at);
        at = dependents(jobs, at).find(|&other| ranks[other].is_none()).unwrap_or(at);
    }
    let circle = path.into_iter().skip_while(|&index| index != at).chain([at]);
    circle.map(|index| &*jobs[index].id).collect::<Vec<_>>().join(" -> ")
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::seq::SliceRandom;
    use rand::{RngExt, SeedableRng};
    use serde_json::json;

    use super::*;

    fn subtask(id: &str, after: &[&str], emphasis: u8, cost: u32) -> Value {
        json!({ "id": id, "instruction": "Do it.", "after": after, "check": "It is done.", "cost": cost, "emphasis": emphasis })
    }

    fn order(subtasks: &[Value]) -> Result<String, String> {
        let jobs = read(&json!({ "subtasks": subtasks }).to_string(), &[])?;
        Ok(jobs.iter().map(|job| &*job.id).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn the_queue_goes_by_emphasis_then_depth_then_cost() {
        let subtasks = [
            subtask("dear", &[], 0, 9),
            subtask("cheap", &[], 0, 1),
            subtask("leaf", &["deep"], 0, 5),
            subtask("deep", &[], 0, 20),
            subtask("urgent", &["needed"], 2, 30),
            subtask("needed", &[], 0, 30),
        ];
        assert_eq!(order(&subtasks).unwrap(), "needed urgent deep cheap leaf dear");
    }

    #[test]
    fn every_job_is_queued_after_those_that_it_needs() {
        let mut rng = StdRng::seed_from_u64(8);
        for _ in 0..200 {
            let mut jobs: Vec<_> = (0..rng.random_range(1..=MAX_SUBTASKS))
                .map(|id| Job {
                    id: id.to_string(),
                    after: (0..id)
                        .filter(|_| rng.random_bool(0.3))
                        .map(|it| it.to_string())
                        .collect(),
                    cost: rng.random_range(0..9),
                    emphasis: rng.random_range(0..4),
                    ..Job::default()
                })
                .collect();
            jobs.shuffle(&mut rng);
            let queue = queue(jobs).unwrap();
            for (index, job) in queue.iter().enumerate() {
                assert!(job.after.iter().all(|id| queue[..index].iter().any(|it| it.id == *id)));
            }
        }
    }

    #[test]
    fn a_faulty_graph_is_refused_with_its_fault() {
        let job = |id, after: &[&str]| subtask(id, after, 0, 1);
        let with = |key: &str, value: Value| {
            let mut subtask = job("a", &[]);
            subtask[key] = value;
            vec![subtask]
        };
        let faults = [
            (vec![job("a", &[]), job("b", &["a", "c"]), job("c", &["b"])], ": b -> c -> b"),
            (vec![job("a", &["a"])], "a -> a"),
            (vec![job("fetch", &[]), job("b", &["fecth"])], "did you mean `fetch`"),
            (vec![job("a", &[]), job("a", &[])], "used twice"),
            (vec![], "0 subtasks"),
            (vec![job("a", &[]); 17], "17 subtasks"),
            (with("afer", json!([])), "unknown field `afer`"),
            (with("check", json!({})), "needs a check"),
            (with("check", json!(" ")), "condition is empty"),
            (with("check", json!({ "called": ["ghost"] })), "no tool `ghost`"),
            (with("check", json!({ "matches": "(" })), "no regular expression"),
            (with("cost", json!(-1)), "invalid value"),
        ];
        for (subtasks, fault) in faults {
            let problem = order(&subtasks).unwrap_err();
            assert!(problem.contains(fault), "{fault:?} is not in {problem:?}");
        }
    }

    #[test]
    fn a_plan_is_read_through_prose_a_fence_and_numbered_ids() {
        let answer = r#"好的：
```json
{"subtasks": [{"id": 2, "task": "b", "depends_on": [1], "check": "ok", "cost": 1},
              {"id": 1, "task": "a", "check": {"contains": ["x"]}, "cost": 1}]}
```
Shall I {begin}?"#;
        let jobs = read(answer, &[]).unwrap();
        assert_eq!((&*jobs[0].id, &*jobs[1].after), ("1", &["1".to_owned()][..]));
        assert!(read("No plan is needed.", &[]).unwrap_err().contains("no JSON object"));
    }
}
