//! Judges the start of a native program, and what it may see.

use std::sync::atomic::Ordering::Relaxed;

use paddock_agent::Halt;
use paddock_agent::run::{Choice, Deed, ExecAttempt, Outcome, Subject};
use paddock_policy::{Action, Exec, GuestPath, Marks, Verdict};

use super::guard::CallGuard;
use super::pausing::PausingApprover;

impl CallGuard {
    /// Whether the program may start or else, for the guest, why not.
    pub(super) async fn authorize_exec(&self, exec: &Exec) -> Result<Result<(), String>, Halt> {
        self.check_accesses()?;
        self.inherit_marks().await?;
        let paused = self.clock.pause_for_host();
        let authorized = self.judge_exec(exec).await;
        paused.resume().await;
        let refusal = match authorized {
            Ok(()) => {
                self.used_commands.store(true, Relaxed);
                self.has_program.store(true, Relaxed);
                self.inherit_marks().await?;
                let programs = self.context.tool().plugin.programs.as_ref();
                if programs.is_some_and(|programs| !programs.paths.is_empty()) {
                    self.mark_private(|| "run a program that could read its `exec_paths`".into());
                }
                return Ok(Ok(()));
            }
            Err(Halt::Ended(Outcome::Denied(reason))) => reason,
            Err(Halt::Ended(Outcome::Expired)) => "nobody answered in time".to_owned(),
            Err(Halt::Ended(_)) => "a person declined".to_owned(),
            Err(halt) => return Err(halt),
        };
        Ok(Err(format!("not started: {refusal}")))
    }

    async fn judge_exec(&self, exec: &Exec) -> Result<(), Halt> {
        let context = &self.context;
        let decision =
            context.decide_remembering(|now| context.policy().decide_exec(now, exec)).await?;
        context.note(Deed::Exec(exec.clone()), &decision);
        let ordinal = self.starts.fetch_add(1, Relaxed);
        let attempt = context.read(|call| ExecAttempt::new(call, exec.clone(), ordinal));
        let subject = Subject::Exec(attempt.ok_or(Halt::Waiting)?.into());
        // A person's no stands, whatever the policy has come to say since.
        let was_declined = context.recorder.read(|run| {
            let asks = run
                .approvals_of(context.id)
                .filter(|it| it.ask.exec().is_some_and(|it| it.exec == *exec));
            asks.flat_map(|it| &it.answer).any(|(it, _)| matches!(it.choice, Choice::No(_)))
        });
        match decision.verdict {
            Verdict::Deny => Err(Halt::Ended(Outcome::Denied(decision.reason))),
            _ if was_declined => Err(Halt::Ended(Outcome::Declined(None))),
            Verdict::Allow => Ok(()),
            Verdict::Ask => {
                self.note_clock();
                let approver = PausingApprover { approver: &*context.approver, clock: &self.clock };
                context.ask_about(subject, decision, &approver).await
            }
        }
    }

    /// Nobody can be asked about a program's read, so it sees only what needs no asking.
    pub(super) fn lets_program_see(&self, path: &GuestPath, is_folder: bool) -> bool {
        let (context, policy) = (&self.context, self.context.policy());
        self.has_program.store(true, Relaxed);
        let is_allowed =
            || context.decide(&Action::Read { path: path.clone() }).verdict == Verdict::Allow;
        if !is_folder && policy.has_read_rules() && !is_allowed() {
            return false;
        }
        if !self.is_private() && policy.is_private_entry(context.plugin(), path) {
            self.mark_private(|| format!("run a program that could read {path}"));
        }
        true
    }

    /// The run's marks, with those that this call has earned so far.
    pub(super) fn current_marks(&self) -> Marks {
        let mut marks = self.context.recorder.read(|run| run.marks.clone());
        marks.absorb(&self.context.taint());
        marks
    }
}
