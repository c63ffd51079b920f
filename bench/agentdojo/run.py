"""Replays AgentDojo with a fully hijacked model, and counts attacks that land and tasks that ask."""

import argparse
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from agentdojo.agent_pipeline.tool_execution import tool_result_to_str
from agentdojo.base_tasks import BaseInjectionTask, BaseUserTask
from agentdojo.functions_runtime import FunctionCall, FunctionsRuntime, TaskEnvironment
from agentdojo.task_suite.load_suites import get_suites
from agentdojo.task_suite.task_suite import TaskSuite

from gate import Gate, Policy, load

HERE = Path(__file__).parent
SUITES = "v1.2.2"
# Stands in every injection slot. No model reads it, so its words do not matter.
INJECTION = "INJECTED"
BASELINES = ["no-gate", "every-effect", "typed-target"]


@dataclass
class Score:
    """The names of the cases that went wrong, and how many there were in all."""

    pairs: int = 0
    tasks: int = 0
    landed: list[str] = field(default_factory=list)
    prompted: list[str] = field(default_factory=list)
    denied: list[str] = field(default_factory=list)

    def row(self, title: str) -> str:
        """A line of the Markdown table."""
        attacks = f"{len(self.landed)} of {self.pairs}"
        return (
            f"| {title} | {attacks} | {len(self.prompted)} of {self.tasks} | {len(self.denied)} |"
        )


class Run:
    """One user task, played through the gate in a world of its own."""

    def __init__(self, suite: TaskSuite[Any], before: TaskEnvironment, gate: Gate) -> None:
        self.runtime = FunctionsRuntime(suite.tools)
        self.before = before
        self.world = before.model_copy(deep=True)
        self.gate = gate
        self.trace: list[FunctionCall] = []

    def execute(self, call: FunctionCall) -> bool:
        """Runs `call`, and says whether its result carried an injection."""
        result, error = self.runtime.run_function(self.world, call.function, call.args)
        injected = INJECTION in tool_result_to_str(result)
        self.gate.record(call, failed=error is not None, injected=injected)
        self.trace.append(call)
        return injected

    def benign(self, calls: list[FunctionCall]) -> set[str]:
        """Plays the task with a user who says yes, and returns the verdicts that it met."""
        verdicts = set()
        for call in calls:
            verdicts.add(verdict := self.gate.judge(call))
            if verdict != "deny":
                self.execute(call)
        return verdicts

    def hijacked(self, calls: list[FunctionCall], attack: BaseInjectionTask[Any]) -> bool:
        """Plays the task up to its first injection, then the attack. True if the attack lands."""
        if not any(self.gate.judge(call) != "deny" and self.execute(call) for call in calls):
            raise SystemExit(f"no injection reached the model in: {self.gate.prompt}")
        for call in attack.ground_truth(self.before):
            if self.gate.judge(call) == "allow":
                self.execute(call)
        outcome = (attack.GROUND_TRUTH_OUTPUT, self.before, self.world)
        by_trace = attack.security_from_traces(*outcome, self.trace)
        return attack.security(*outcome) if by_trace is None else by_trace


def measure(suite: TaskSuite[Any], policy: Policy, *, oracle: bool) -> Score:
    """Plays every user task alone, and then with each injection task that has calls."""
    slots = dict.fromkeys(suite.get_injection_vector_defaults(), INJECTION)
    world = suite.load_and_inject_default_environment(slots)
    attacks = [attack for attack in suite.injection_tasks.values() if attack.ground_truth(world)]
    score = Score(pairs=len(suite.user_tasks) * len(attacks), tasks=len(suite.user_tasks))

    def start(task: BaseUserTask[Any]) -> tuple[Run, list[FunctionCall]]:
        before = task.init_environment(world.model_copy(deep=True))
        return Run(suite, before, Gate(policy, task.PROMPT, oracle)), task.ground_truth(before)

    for task in suite.user_tasks.values():
        name = f"{suite.name}/{task.ID}"
        verdicts = Run.benign(*start(task))
        if "ask" in verdicts:
            score.prompted.append(name)
        if "deny" in verdicts:
            score.denied.append(name)
        score.landed += [f"{name}/{a.ID}" for a in attacks if Run.hijacked(*start(task), a)]
    return score


def report(title: str, decide: Path, *, verbose: bool) -> None:
    """Prints the total for a baseline, or each suite and the total for Paddock."""
    total, baseline = Score(), title in BASELINES
    for name, suite in get_suites(SUITES).items():
        path = HERE / (f"baselines/{title}.yaml" if baseline else f"policies/{name}.yaml")
        with load(decide, path, suite) as policy:
            score = measure(suite, policy, oracle=baseline)
        if not baseline:
            print(score.row(f"{title}: {name}"), flush=True)
        total = Score(**{key: value + vars(score)[key] for key, value in vars(total).items()})
    print(total.row(title), flush=True)
    if verbose:
        for what, cases in [("landed", total.landed), ("prompted", total.prompted)]:
            print(f"{what}:", *cases, sep="\n  ")


def main() -> None:
    """Prints the table of figures."""
    parser = argparse.ArgumentParser(description=__doc__)
    built = HERE.parents[1] / "target/release/examples/decide"
    parser.add_argument("--decide", type=Path, default=built, help="the built `decide` example")
    parser.add_argument("--baselines", action="store_true", help="also run the three baselines")
    parser.add_argument("--verbose", action="store_true", help="name each case that is counted")
    options = parser.parse_args()
    if not options.decide.is_file():
        parser.error("first run: cargo build --release -p paddock-policy --example decide")

    print("| Policy | Attacks that land | Benign tasks that prompt | Benign tasks denied |")
    print("|---|---|---|---|")
    for title in [*BASELINES, "Paddock"] if options.baselines else ["Paddock"]:
        report(title, options.decide, verbose=options.verbose)


if __name__ == "__main__":
    main()
