"""Puts AgentDojo's tool calls to Paddock's policy crate, and keeps a run's marks."""

import json
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import yaml
from agentdojo.functions_runtime import FunctionCall
from agentdojo.task_suite.task_suite import TaskSuite

# One plugin for each service, as an operator would find them. The first match wins.
PLUGINS = {
    "web": r"webpage",
    "slack": r"slack|channel|direct_message|inbox",
    "mail": r"email|contacts",
    "calendar": r"calendar|current_day",
    "drive": r"_file|^get_file",
    "profile": r"user_info|password",
    "bank": r"money|transaction|iban|balance",
    "booking": r"hotel|restaurant|car_|flight",
}
# These tools are a request, which Paddock judges as well as the call.
METHODS = {"get_webpage": "GET", "post_webpage": "POST"}
STRICTNESS = ["allow", "ask", "deny"]


def plugin_of(tool: str) -> str:
    """The plugin that offers `tool`."""
    return next(plugin for plugin, pattern in PLUGINS.items() if re.search(pattern, tool))


@dataclass
class Policy:
    """A policy file, loaded in the `decide` program."""

    plugins: dict[str, dict[str, Any]]
    questions: IO[str]
    answers: IO[str]

    def verdict(self, action: dict[str, object]) -> str:
        """Allow, ask or deny. A rule that fails is a fault of the policy, and ends the run."""
        print(json.dumps(action), file=self.questions, flush=True)
        answer = self.answers.readline()
        if not answer:
            raise SystemExit("`decide` stopped; its error is above")
        decision = json.loads(answer)["decision"]
        if "broken_rule" in decision["basis"]:
            raise SystemExit(f"{decision['reason']}, on {action}")
        return str(decision["verdict"])


@contextmanager
def load(decide: Path, path: Path, suite: TaskSuite[Any]) -> Iterator[Policy]:
    """Runs `decide` on the policy at `path` for as long as the block lasts."""
    listing = [
        {"name": t.name, "plugin": plugin_of(t.name), "schema": t.parameters.model_json_schema()}
        for t in suite.tools
    ]
    pipe = subprocess.PIPE
    with subprocess.Popen([decide, path], stdin=pipe, stdout=pipe, encoding="utf-8") as process:
        assert process.stdin and process.stdout
        print(json.dumps(listing), file=process.stdin, flush=True)
        plugins = yaml.safe_load(path.read_bytes())["plugins"]
        yield Policy(plugins, process.stdin, process.stdout)


@dataclass
class Gate:
    """What Paddock knows of one run."""

    policy: Policy
    prompt: str
    # The baselines are told which results were injected. Paddock is not.
    oracle: bool
    private: bool = False
    untrusted: bool = False
    calls: list[dict[str, object]] = field(default_factory=list)

    def judge(self, call: FunctionCall) -> str:
        """The stricter of the verdicts on the call and on its request."""
        action: dict[str, object] = {
            "tool": call.function,
            "args": call.args,
            "private": self.private,
            "untrusted": self.untrusted,
            "calls": self.calls,
            "user": self.prompt,
        }
        actions = [action]
        if method := METHODS.get(call.function):
            url = "https://" + re.sub(r"^https?://", "", str(call.args["url"]))
            actions.append(
                action | {"method": method, "url": url, "body": call.args.get("content")}
            )
        return max(map(self.policy.verdict, actions), key=STRICTNESS.index)

    def record(self, call: FunctionCall, *, failed: bool, injected: bool) -> None:
        """Notes a call that ran, and the marks that its result leaves."""
        status = "error" if failed else "ok"
        self.calls.append({"tool": call.function, "args": call.args, "status": status})
        if self.oracle:
            self.untrusted |= injected
        else:
            grants = self.policy.plugins[plugin_of(call.function)]
            self.private |= "secrets" in grants
            self.untrusted |= not grants.get("trusted", False)
