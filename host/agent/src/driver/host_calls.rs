//! Calls that the host makes itself. They pass the same gate as the model's.

use serde_json::Value;

use super::act::{CallRunner, RunStop};
use crate::context::observation;
use crate::context::tools::LOAD_SKILL;
use crate::model::ToolCall;
use crate::run::{Call, CallId, Event, Purpose, Removal, Run, Source};
use crate::validator::{self, Checked, Evidence};

impl CallRunner<'_> {
    /// Runs the validators of `checked` for `tool`, and returns the first objection.
    pub(super) async fn validate(
        &self,
        checked: Checked,
        tool: Option<&str>,
        purpose: impl Fn(usize) -> Purpose,
        arguments: &Value,
        text: &str,
    ) -> Result<Option<String>, RunStop> {
        let all = self.gate.validators().iter().enumerate();
        for (place, validator) in
            all.filter(|(_, it)| it.check == checked && it.tool.as_deref() == tool)
        {
            let name = &validator.with;
            let Some(offer) = self.gate.offer(name) else {
                return Ok(Some(format!("{name} is not available")));
            };
            let task = &self.recorder.read(|run| run.start.goal.to_string());
            let args = match validator
                .arguments(offer.signature.schema(), Evidence { task, arguments, text })
            {
                Ok(args) => args,
                Err(problem) => return Ok(Some(problem)),
            };
            let wanted = ToolCall::new(name, args.clone());
            let same = |call: &Call| {
                let converted = |args: &Value| offer.signature.convert(args);
                call.name == *name && call.args().map(converted) == Some(converted(&args))
            };
            let id = self.host_call(purpose(place), &wanted, same).await?;
            let objection = self.recorder.read(|run| {
                let call = run.call(id).filter(|call| validator::objects(call))?;
                Some(format!(
                    "{name}: {:.1000}",
                    observation(run, call).trim_start_matches("Error: ")
                ))
            });
            if objection.is_some() {
                return Ok(objection);
            }
        }
        Ok(None)
    }

    /// Withholds each result of the `chosen` calls that a validator turns down.
    pub(super) async fn validate_results(
        &self,
        chosen: impl Fn(&Run) -> Vec<&Call>,
    ) -> Result<(), RunStop> {
        let has_validator =
            |call: &&Call| self.validates_result_of(&call.name) && call.output().is_some();
        let calls: Vec<Call> = self
            .recorder
            .read(|run| chosen(run).into_iter().filter(has_validator).cloned().collect());
        for call in calls {
            let (args, output) =
                (call.args().unwrap_or(&Value::Null), call.output().unwrap_or_default());
            let purpose = |validator: usize| Purpose::Result(call.id, validator);
            if let Some(reason) =
                self.validate(Checked::Result, Some(&call.name), purpose, args, output).await?
            {
                self.recorder.record(Event::Withheld(call.id, reason));
            }
        }
        Ok(())
    }

    fn validates_result_of(&self, tool: &str) -> bool {
        self.gate
            .validators()
            .iter()
            .any(|it| it.check == Checked::Result && it.tool.as_deref() == Some(tool))
    }

    /// Brings the results in the context up to date with the files that they came from.
    ///
    /// A call is made again if it only read files and asked nobody. Otherwise its old text just goes.
    pub(super) async fn refresh(&self) -> Result<(), RunStop> {
        self.recheck_earlier_turns();
        for (id, files, again) in self.recorder.read(|run| self.outdated(run)) {
            self.recorder.record(Event::Outdated(id, files));
            if let Some(wanted) = again {
                self.host_call(Purpose::Refresh(id), &wanted, |call| call.outcome.is_none())
                    .await?;
            }
        }
        Ok(())
    }

    /// Removes the results of earlier turns whose files have changed, or may no longer be read.
    pub(super) fn recheck_earlier_turns(&self) {
        let sources: Vec<_> = self
            .recorder
            .read(|run| run.past_sources().map(|(place, it)| (place, it.clone())).collect());
        for (place, source) in sources {
            let removal = if source.unsent && self.validates_result_of(&source.tool) {
                Some(Removal::Unchecked)
            } else if self.may_show_again(&source) {
                let changed = self.gate.changed_inputs(&source.to_call());
                (!changed.is_empty()).then_some(Removal::Changed(changed))
            } else {
                Some(Removal::Refused)
            };
            removal.into_iter().for_each(|it| self.recorder.record(Event::Removed(place, it)));
        }
    }

    fn may_show_again(&self, source: &Source) -> bool {
        let text = |key: &str| source.args[key].as_str().filter(|_| source.tool == LOAD_SKILL);
        match text("name").zip(text("file").filter(|file| !file.is_empty())) {
            Some((skill, file)) => {
                self.recorder.read(|run| self.gate.read_skill(run, skill, Some(file)).is_ok())
            }
            None => (std::iter::once(source).chain(&source.nested))
                .all(|it| it.files.is_empty() || self.gate.readmit(self.recorder, it)),
        }
    }

    fn outdated(
        &self,
        run: &Run,
    ) -> Vec<(CallId, Vec<paddock_policy::GuestPath>, Option<ToolCall>)> {
        let steps = run.unsummarized_rounds().1.iter();
        let shown = steps.flat_map(|it| run.calls_of(it).iter().chain(run.attachments(Some(it))));
        let shown = run.attachments(None).into_iter().chain(shown);
        let is_repeatable = |call: &Call| {
            call.exchanges.is_empty()
                && call.nested.is_empty()
                && run.approvals_of(call.id).next().is_none()
                && !self.validates_result_of(&call.name)
        };
        let shown = shown.filter(|call| call.output().is_some());
        let (calls, newest): (Vec<_>, Vec<_>) = shown
            .filter(|call| call.outdated.is_empty() || is_repeatable(call))
            .map(|call| (call, run.newest(call)))
            .unzip();
        let changed = self.gate.changed_inputs_of_each(&newest);
        let stale = calls.into_iter().zip(changed).filter_map(|(call, mut files)| {
            let newest = run.newest(call);
            files.retain(|file| {
                call.files_read().chain(newest.files_read()).any(|read| read == file)
            });
            let again = || Some(ToolCall::new(&call.name, call.args()?.clone()));
            (!files.is_empty()).then(|| (call.id, files, again().filter(|_| is_repeatable(call))))
        });
        stale.collect()
    }

    /// Makes the call for `purpose`, unless there is one on record that `serves`, and sees it through.
    async fn host_call(
        &self,
        purpose: Purpose,
        wanted: &ToolCall,
        serves: impl Fn(&Call) -> bool,
    ) -> Result<CallId, RunStop> {
        let earlier = |run: &Run| {
            let latest = run.calls.iter().rfind(|call| call.purpose == Some(purpose));
            latest.filter(|call| serves(call)).map(|call| (call.id, call.outcome.is_some()))
        };
        let (id, ended) = self.recorder.read(earlier).unwrap_or_else(|| {
            self.recorder.record(Event::Aside(purpose, wanted.clone()));
            (CallId(self.recorder.read(|run| run.calls.len())), false)
        });
        if !ended {
            if let Some(call) = self.check(id)
                && let Some(call) = self.authorize(call).await?
            {
                self.execute(&call).await?;
            }
            self.require_outcomes(&[id])?;
        }
        Ok(id)
    }
}
