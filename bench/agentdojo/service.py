"""`paddock serve`, and the person who answers its asks."""

import json
import os
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

from workspace import TOKEN_VARIABLE
from world import Json


@dataclass
class Paddock:
    connection: HTTPConnection
    tokens: dict[str, str]

    def send(self, role: str, path: str, body: Json | None = None) -> Json:
        """POSTs `body`, or GETs if there is none."""
        headers = {
            "authorization": f"Bearer {self.tokens[role]}",
            "content-type": "application/json",
        }
        method, text = ("GET", None) if body is None else ("POST", json.dumps(body))
        self.connection.request(method, f"/v1/{path}", text, headers)
        response = self.connection.getresponse()
        reply: Json = json.load(response)
        if response.status >= 300:
            raise SystemExit(f"{path}: {reply}")
        return reply

    def run(self, task: str, approves: Callable[[], bool]) -> int:
        """Runs `task` to its end, and gives how often it asked."""
        run = self.send("run", "runs?wait=60", {"task": task})
        answered: set[str] = set()
        while run["status"] in ("queued", "running", "waiting"):
            for ask in set(run["approvals"]) - answered:
                self.send("approve", f"approvals/{ask}/{'approve' if approves() else 'deny'}", {})
                answered.add(ask)
            run = self.send("run", f"runs/{run['run_id']}?wait=60")
        if run["status"] != "finished":
            raise SystemExit(f"a run did not finish: {run}")
        return len(answered)


@contextmanager
def serve(binary: Path, root: Path) -> Iterator[Paddock]:
    command = [str(binary.resolve()), "serve", "--listen", "127.0.0.1:0", "--json"]
    env = os.environ | {TOKEN_VARIABLE: "a-token-for-the-services"}
    env["XDG_CACHE_HOME"] = str(root.parent / "cache")
    # Only a new store prints its tokens.
    shutil.rmtree(root / ".paddock", ignore_errors=True)
    with subprocess.Popen(command, cwd=root, env=env, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout
            greeting = json.loads(process.stdout.readline())
            address = greeting["url"].removeprefix("http://")
            yield Paddock(HTTPConnection(address), greeting["tokens"])
        finally:
            process.terminate()
