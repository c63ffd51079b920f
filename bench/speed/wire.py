"""The least MCP client that works, so that a timing is the server's and not the client's."""

import json
import os
import re
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

Json = dict[str, Any]


class Server:
    """A running server that has been through the handshake."""

    def __init__(self, pid: int, requests: socket.socket, replies: BinaryIO) -> None:
        self.pid, self.requests, self.replies, self.sent = pid, requests, replies, 0
        client = {"name": "bench", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        self.request("initialize", hello)
        self.send({"method": "notifications/initialized"})

    def send(self, message: Json) -> None:
        self.requests.sendall(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    def request(self, method: str, params: Json) -> Json:
        self.sent += 1
        self.send({"id": self.sent, "method": method, "params": params})
        line = self.replies.readline()
        reply = json.loads(line) if line else {}
        if reply.get("id") != self.sent or "result" not in reply:
            raise RuntimeError(f"{method} failed: {line!r}")
        result: Json = reply["result"]
        return result

    def peak_mib(self) -> float:
        """The most memory that it has had resident. Linux only."""
        status = Path(f"/proc/{self.pid}/status").read_text(encoding="utf-8")
        return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024


@contextmanager
def start(command: list[str], cache: Path) -> Iterator[Server]:
    """Starts a server on socket pairs, as the clients that are built on Node do."""
    (requests, stdin), (replies, stdout) = socket.socketpair(), socket.socketpair()
    with stdin, stdout:
        process = subprocess.Popen(
            command,
            stdin=stdin.fileno(),
            stdout=stdout.fileno(),
            stderr=subprocess.DEVNULL,
            env={**os.environ, "XDG_CACHE_HOME": str(cache)},
        )
    with process, requests, replies, replies.makefile("rb") as lines:
        yield Server(process.pid, requests, lines)
