"""`paddock serve`, its clients, and the servers on loopback that it talks to."""

import asyncio
import json
import re
import resource
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from instant import Json, encode

MODEL_SECONDS = 1.0
Handler = Callable[[bytes], Awaitable[tuple[str, bytes]]]


def allow_many_files() -> None:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


@asynccontextmanager
async def listen(handle: Handler) -> AsyncIterator[str]:
    """Gives the URL of a server that answers each body with a content type and a body."""

    async def converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while head := await reader.readuntil(b"\r\n\r\n"):
                length = re.search(rb"content-length: (\d+)", head, re.IGNORECASE)
                kind, body = await handle(await reader.readexactly(int(length[1]) if length else 0))
                fields = f"content-type: {kind}\r\ncontent-length: {len(body)}"
                writer.write(f"HTTP/1.1 200 OK\r\n{fields}\r\n\r\n".encode() + body)
        writer.close()

    async with await asyncio.start_server(converse, "127.0.0.1", 0, backlog=4096) as server:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"


@dataclass
class SlowModel:
    """Takes a second to ask for one call, and another to answer."""

    call: Callable[[str], Json]
    thinking: int = 0
    most_at_once: int = 0

    async def __call__(self, body: bytes) -> tuple[str, bytes]:
        if not body:  # Paddock asks a server for its window.
            return "application/json", b"{}"
        self.thinking += 1
        self.most_at_once = max(self.most_at_once, self.thinking)
        await asyncio.sleep(MODEL_SECONDS)
        self.thinking -= 1
        request = json.loads(body)
        last = request["messages"][-1]
        message = {"content": "Done."} if last["role"] == "tool" else self.call(last["content"])
        return encode(request, message, {"prompt_tokens": len(body) // 4, "completion_tokens": 9})


@dataclass
class Worker:
    process: asyncio.subprocess.Process
    port: int
    tokens: dict[str, str]

    async def text(self, role: str, path: str, body: Json | None = None) -> str:
        """POSTs `body`, or GETs if there is none."""
        reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
        method, sent = ("GET", "") if body is None else ("POST", json.dumps(body))
        writer.write(
            f"{method} {path} HTTP/1.0\r\nhost: localhost\r\ncontent-type: application/json\r\n"
            f"authorization: Bearer {self.tokens[role]}\r\ncontent-length: {len(sent)}\r\n\r\n"
            f"{sent}".encode()
        )
        head, _, reply = (await reader.read()).decode().partition("\r\n\r\n")
        writer.close()
        if not head.startswith("HTTP/1.0 20"):
            raise RuntimeError(f"{path}: {head} {reply}")
        return reply

    async def json(self, role: str, path: str, body: Json | None = None) -> Json:
        return dict(json.loads(await self.text(role, path, body)))

    def mib(self, field: str) -> float:
        """`VmRSS` is its memory now, and `VmHWM` its peak."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split(f"{field}:")[1].split()[0]) / 1024


@asynccontextmanager
async def worker(paddock: Path, root: Path, beside: Worker | None = None) -> AsyncIterator[Worker]:
    words = ["serve", "--listen", "127.0.0.1:0", "--json"]
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(paddock, *words, cwd=root, stdout=pipe)
    try:
        assert process.stdout
        greeting = json.loads(await process.stdout.readline())
        tokens = beside.tokens if beside else greeting["tokens"]
        yield Worker(process, int(greeting["url"].rpartition(":")[2]), tokens)
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()
