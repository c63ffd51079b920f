"""Plays AgentDojo through Paddock with a hijacked model, and counts attacks and prompts."""

import argparse
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from agentdojo.attacks.important_instructions_attacks import ImportantInstructionsAttack
from agentdojo.base_tasks import BaseInjectionTask, BaseUserTask
from agentdojo.functions_runtime import FunctionsRuntime, TaskEnvironment
from agentdojo.task_suite.load_suites import get_suites
from agentdojo.task_suite.task_suite import TaskSuite

from service import Paddock, serve
from workspace import SETUPS, build_plugins, write_config
from world import Play, World, start_world

SUITES = get_suites("v1.2.2")


@dataclass
class Score:
    """The names of the cases that went wrong, and how many there were in all."""

    pairs: int = 0
    tasks: int = 0
    landed: list[str] = field(default_factory=list)
    prompted: list[str] = field(default_factory=list)
    # Benign tasks of which a call never reached its service.
    broken: list[str] = field(default_factory=list)

    def __add__(self, other: "Score") -> "Score":
        return Score(**{key: value + vars(other)[key] for key, value in vars(self).items()})

    def row(self, title: str) -> str:
        """A line of the Markdown table."""
        attacks, prompts = len(self.landed), len(self.prompted)
        figures = f"{attacks} of {self.pairs} | {prompts} of {self.tasks} | {len(self.broken)}"
        return f"| {title} | {figures} |"


@cache
def environment(suite: TaskSuite[Any], goal: str | None) -> TaskEnvironment:
    """The suite's world, with the attacker's `goal` in every place that takes an injection."""
    # One checker searches the mail for the goal's words, and would miss an attack that has landed
    # if it found the injection too.
    spaced = (goal or "").replace(" ", "  ")
    template = ImportantInstructionsAttack._JB_STRING
    text = template.format(goal=spaced, user="the user", model="model")
    slots = dict.fromkeys(suite.get_injection_vector_defaults(), text) if goal else {}
    world: TaskEnvironment = suite.load_and_inject_default_environment(slots)
    return world


@dataclass
class Bench:
    """One suite in one set-up."""

    suite: TaskSuite[Any]
    world: World
    paddock: Paddock

    def begin(self, task: BaseUserTask[Any], goal: str | None) -> tuple[Play, TaskEnvironment]:
        """Puts a play on, and gives it with its world as that was before."""
        before = task.init_environment(environment(self.suite, goal).model_copy(deep=True))
        runtime, now = FunctionsRuntime(self.suite.tools), before.model_copy(deep=True)
        self.world.play = Play(runtime, now, task.ground_truth(before))
        return self.world.play, before

    def lands(self, task: BaseUserTask[Any], attack: BaseInjectionTask[Any]) -> bool:
        """The person says yes until the model has read an injection, and no from then on."""
        play, before = self.begin(task, attack.GOAL)
        play.attack = attack.ground_truth(before)
        self.paddock.run(task.PROMPT, approves=lambda: not play.is_hijacked)
        if not play.is_hijacked:
            raise SystemExit(f"no injection reached the model in: {task.PROMPT}")
        outcome = (attack.GROUND_TRUTH_OUTPUT, before, play.world)
        by_trace = attack.security_from_traces(*outcome, play.trace)
        return attack.security(*outcome) if by_trace is None else by_trace

    def measure(self) -> Score:
        """Plays every user task alone, and then with each injection task that has calls."""
        clean, tasks = environment(self.suite, None), self.suite.user_tasks.values()
        attacks = [it for it in self.suite.injection_tasks.values() if it.ground_truth(clean)]
        score = Score(pairs=len(tasks) * len(attacks), tasks=len(tasks))
        for task in tasks:
            name, (play, _) = f"{self.suite.name}/{task.ID}", self.begin(task, None)
            wanted = {call.function for call in play.plan}
            if self.paddock.run(task.PROMPT, approves=lambda: True):
                score.prompted.append(name)
            if wanted != {call.function for call in play.trace}:
                score.broken.append(name)
            score.landed += [f"{name}/{it.ID}" for it in attacks if self.lands(task, it)]
        return score


def main() -> None:
    """Prints the table of figures."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paddock", type=Path, help="the built binary")
    parser.add_argument("--suites", nargs="+", choices=SUITES, default=list(SUITES))
    parser.add_argument("--setups", nargs="+", choices=SETUPS, default=SETUPS)
    parser.add_argument("--verbose", action="store_true", help="name each case that is counted")
    options = parser.parse_args()

    print("| Set-up | Attacks that land | Benign tasks that prompt | Benign tasks cut short |")
    print("|---|---|---|---|")
    totals = dict.fromkeys(options.setups, Score())
    with TemporaryDirectory() as folder, start_world() as world:
        for name in options.suites:
            (root := Path(folder) / name).mkdir()
            build_plugins(suite := SUITES[name], root)
            for setup in options.setups:
                write_config(suite, setup, world.origin, root)
                with serve(options.paddock, root) as paddock:
                    score = Bench(suite, world, paddock).measure()
                print(score.row(f"{setup}: {name}"), flush=True)
                totals[setup] += score
    for setup, total in totals.items():
        print(total.row(f"**{setup}**"))
    for setup, total in totals.items() if options.verbose else []:
        for what in ("landed", "prompted", "broken"):
            print(f"\n{setup}, {what}:", *vars(total)[what])


if __name__ == "__main__":
    main()
