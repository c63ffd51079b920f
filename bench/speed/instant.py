"""An OpenAI-compatible model on loopback that answers at once, and times its client."""

import json
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]


@dataclass
class Server:
    """Where it listens, and when each request's first line arrived and each reply left."""

    url: str = ""
    arrived: list[float] = field(default_factory=list)
    left: list[float] = field(default_factory=list)

    def client_ms(self) -> list[float]:
        """For each request but the first, the time since the reply before it."""
        return [(b - a) * 1000 for a, b in zip(self.left, self.arrived[1:], strict=False)]


def tool_call(number: int, name: str, arguments: Json) -> Json:
    function = {"name": name, "arguments": json.dumps(arguments)}
    call = {"index": 0, "id": f"call_{number}", "type": "function", "function": function}
    return {"tool_calls": [call]}


def encode(request: Json, message: Json, usage: Json | None) -> tuple[str, bytes]:
    """The content type and the body, streamed if the client asks for that."""
    part = "delta" if request.get("stream") else "message"
    finish = "tool_calls" if "tool_calls" in message else "stop"
    choice = {"index": 0, part: {"role": "assistant", **message}, "finish_reason": finish}
    head = {"id": "1", "object": "chat.completion", "created": 1, "model": "instant"}
    body = json.dumps({**head, "choices": [choice], "usage": usage})
    if request.get("stream"):
        return "text/event-stream", f"data: {body}\n\ndata: [DONE]\n\n".encode()
    return "application/json", body.encode()


@contextmanager
def serve(reply: Callable[[Json], Json], *, report_usage: bool = True) -> Iterator[Server]:
    server = Server()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def parse_request(self) -> bool:
            now, is_parsed = time.perf_counter(), super().parse_request()
            if is_parsed and self.command == "POST":
                server.arrived.append(now)
            return is_parsed

        def do_GET(self) -> None:
            """Paddock asks a server for its window, and this one does not say."""
            self.wfile.write(b"HTTP/1.1 404 Not Found\r\ncontent-length: 0\r\n\r\n")

        def do_POST(self) -> None:
            sent = self.rfile.read(int(self.headers["content-length"]))
            request, tokens = json.loads(sent), len(sent) // 4
            usage = {"prompt_tokens": tokens, "completion_tokens": 9, "total_tokens": tokens + 9}
            kind, body = encode(request, reply(request), usage if report_usage else None)
            head = f"HTTP/1.1 200 OK\r\ncontent-type: {kind}\r\ncontent-length: {len(body)}\r\n\r\n"
            server.left.append(time.perf_counter())
            self.wfile.write(head.encode() + body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        server.url = f"http://127.0.0.1:{http.server_port}/v1"
        yield server
        http.shutdown()
