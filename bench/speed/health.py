"""Times `/healthz` from a process of its own, so that a benchmark's load does not delay it."""

import asyncio
import select
import socket
import sys
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

TARGET_MS, PAUSE_SECONDS = 100, 0.01


@dataclass
class Health:
    worst_ms: float = 0


@asynccontextmanager
async def watch_health(port: int) -> AsyncIterator[Health]:
    """Asks again and again while the block runs. The result is filled in when the block ends."""
    pipe, health = asyncio.subprocess.PIPE, Health()
    words = [sys.executable, __file__, str(port)]
    process = await asyncio.create_subprocess_exec(*words, stdin=pipe, stdout=pipe)
    assert process.stdout
    await process.stdout.readline()
    try:
        yield health
    finally:
        health.worst_ms = float((await process.communicate(b"\n"))[0])


def ask_ms(port: int) -> float:
    began = time.perf_counter()
    with socket.create_connection(("127.0.0.1", port), timeout=300) as server:
        server.sendall(b"GET /healthz HTTP/1.0\r\nhost: localhost\r\n\r\n")
        if not server.recv(1024).startswith(b"HTTP/1.0 200"):
            raise RuntimeError("/healthz did not answer 200")
    return (time.perf_counter() - began) * 1000


def main() -> None:
    """Prints a line when it has begun, and the worst time once stdin can be read."""
    port, worst = int(sys.argv[1]), 0.0
    print(flush=True)
    while not select.select([sys.stdin], [], [], PAUSE_SECONDS)[0]:
        worst = max(worst, ask_ms(port))
    print(worst)


if __name__ == "__main__":
    main()
