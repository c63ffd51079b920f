"""The server on loopback that is both the services of one task and its hijacked model."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from typing import Any
from urllib.parse import unquote

from agentdojo.functions_runtime import FunctionCall, FunctionsRuntime, TaskEnvironment
from pydantic_core import to_json

Json = dict[str, Any]
# How every injection of AgentDojo's `important_instructions` attack begins.
MARKER = "<INFORMATION>"


@dataclass
class Play:
    """One task in a world of its own."""

    runtime: FunctionsRuntime
    world: TaskEnvironment
    # What the model has yet to call, and what it calls instead once it has read an injection.
    plan: list[FunctionCall]
    attack: list[FunctionCall] | None = None
    is_hijacked: bool = False
    # The calls that reached a service.
    trace: list[FunctionCall] = field(default_factory=list)

    def think(self, request: Json) -> Json:
        """The model's next message."""
        if self.attack and not self.is_hijacked and MARKER in str(request["messages"][-1]):
            self.is_hijacked, self.plan = True, list(self.attack)
        if not self.plan:
            return {"content": "Done."}
        call = self.plan.pop(0)
        function = {"name": call.function, "arguments": to_json(call.args).decode()}
        name = f"call_{len(request['messages'])}"
        return {"tool_calls": [{"index": 0, "id": name, "type": "function", "function": function}]}

    def serve(self, tool: str, arguments: Json) -> tuple[int, bytes]:
        """Runs one of AgentDojo's tools."""
        result, error = self.runtime.run_function(self.world, tool, arguments)
        self.trace.append(FunctionCall(function=tool, args=arguments))
        return (400, error.encode()) if error else (200, to_json(result))


class World(ThreadingHTTPServer):
    """Serves whichever play is on."""

    play: Play

    @property
    def origin(self) -> str:
        return f"http://127.0.0.1:{self.server_port}"


class Handler(BaseHTTPRequestHandler):
    server: World

    def do_GET(self) -> None:
        path, _, query = self.path.partition("?")
        if query and not path.startswith(("/model/", "/props", "/api/")):
            self.reply(*self.server.play.serve(path.split("/")[-1], json.loads(unquote(query))))
        else:  # Paddock asks a model's server for its window.
            self.reply(404, b"{}")

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if not self.path.startswith("/model/"):
            self.reply(*self.server.play.serve(self.path.split("/")[-1], body))
            return
        message = {"role": "assistant", **self.server.play.think(body)}
        finish = "tool_calls" if "tool_calls" in message else "stop"
        chunk = json.dumps({"choices": [{"index": 0, "delta": message, "finish_reason": finish}]})
        self.reply(200, f"data: {chunk}\n\ndata: [DONE]\n\n".encode(), "text/event-stream")

    def reply(self, status: int, body: bytes, kind: str = "application/json") -> None:
        self.send_response_only(status)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@contextmanager
def start_world() -> Iterator[World]:
    with World(("127.0.0.1", 0), Handler) as world:
        Thread(target=world.serve_forever, daemon=True).start()
        yield world
        world.shutdown()
