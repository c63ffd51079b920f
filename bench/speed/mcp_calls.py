"""Times `paddock mcp` beside @modelcontextprotocol/server-filesystem. Exits 1 on a missed target.

    npm install --prefix bench/speed
    python3 bench/speed/mcp_calls.py target/release/paddock

The servers take turns, so that a busy machine slows both alike.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median, quantiles

import wire

HERE = Path(__file__).resolve().parent
GREETER = HERE.parent.parent / "tests/guests/built/greeter.wasm"
PEER = HERE / "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js"
NOTE = "The quick brown fox jumps over the lazy dog.\n" * 22
CALLS_A_TURN, PAUSE_SECONDS = 50, 0.005
# Node needs a few thousand calls to compile its hot paths, which few sessions ever make.
WARM_UP_CALLS, EARLY_CALLS = 2000, 300
READ_TARGET, START_TARGET, MEMORY_TARGET_MIB = 3, 5, 100


@dataclass(frozen=True)
class Setup:
    """Both servers on one workspace."""

    paddock: list[str]
    peer: list[str]
    note: Path
    cache: Path
    plugins: int

    def run(self, *words: str) -> list[wire.Json]:
        """The list that a command of Paddock's prints."""
        env = {**os.environ, "XDG_CACHE_HOME": str(self.cache)}
        printed = subprocess.check_output([*self.paddock, "--json", *words], env=env)
        return list(json.loads(printed))

    def commands(self) -> tuple[list[str], list[str]]:
        return [*self.paddock, "mcp"], self.peer


def prepare(root: Path, binary: Path, peer: Path, cache: Path, plugins: int) -> Setup:
    """Writes a workspace whose plugins all have digests of their own, and compiles them."""
    (root / "plugins").mkdir(parents=True)
    (root / "note.txt").write_text(NOTE, encoding="utf-8")
    config = ["plugins:", "  files: { read: ['**'] }"]
    for name in (f"p{number:05}" for number in range(plugins)):
        custom_section = bytes([0, len(name) + 1, len(name)]) + name.encode()
        (root / f"plugins/{name}.wasm").write_bytes(GREETER.read_bytes() + custom_section)
        config.append(f"  {name}: {{ prefix: {name} }}")
    (root / "paddock.yaml").write_text("\n".join(config), encoding="utf-8")
    paddock = [str(binary.resolve()), "--config", str(root / "paddock.yaml")]
    setup = Setup(paddock, ["node", str(peer), str(root)], root / "note.txt", cache, plugins)
    # A file is hashed at every start until it is a few seconds old.
    time.sleep(3)
    setup.run("tools")
    return setup


def read_ms(server: wire.Server, path: str) -> float:
    call = {"name": "read_file", "arguments": {"path": path}}
    began = time.perf_counter()
    result = server.request("tools/call", call)
    took = time.perf_counter() - began
    if result["content"][0]["text"] != NOTE:
        raise RuntimeError(f"not the note: {result}")
    return took * 1000


def time_reads(setup: Setup, calls: int) -> tuple[list[float], list[float]]:
    ours: list[float] = []
    theirs: list[float] = []
    our_command, their_command = setup.commands()
    with (
        wire.start(our_command, setup.cache) as paddock,
        wire.start(their_command, setup.cache) as peer,
    ):
        while len(ours) < calls:
            ours += [read_ms(paddock, setup.note.name) for _ in range(CALLS_A_TURN)]
            theirs += [read_ms(peer, str(setup.note)) for _ in range(CALLS_A_TURN)]
    recorded = setup.run("runs", "list", "--status", "finished", "--limit", str(len(ours)))
    if len(recorded) != len(ours):
        raise RuntimeError(f"{len(recorded)} of {len(ours)} calls are in the store")
    return ours, theirs


def time_floor(setup: Setup, calls: int) -> None:
    """Prints what the protocol alone takes, and reads that come after a pause, as a model's do."""
    ours, theirs = setup.commands()
    with wire.start(ours, setup.cache) as paddock, wire.start(theirs, setup.cache) as peer:

        def ping_ms(server: wire.Server) -> float:
            began = time.perf_counter()
            server.request("ping", {})
            return (time.perf_counter() - began) * 1000

        def paused_ms(server: wire.Server, path: str) -> float:
            time.sleep(PAUSE_SECONDS)
            return read_ms(server, path)

        pings = [median(ping_ms(it) for _ in range(calls)) for it in (paddock, peer)]
        row("`ping`, median ms", *pings)
        paths = [(paddock, setup.note.name), (peer, str(setup.note))]
        reads = [[paused_ms(*it) for it in paths] for _ in range(min(calls, EARLY_CALLS))]
        row("`read_file` after a pause, median ms", *map(median, zip(*reads, strict=True)))


def start_once(command: list[str], cache: Path, least_tools: int) -> tuple[float, float]:
    """The milliseconds to the first tool list, and the MiB by then."""
    began = time.perf_counter()
    with wire.start(command, cache) as server:
        tools = server.request("tools/list", {})["tools"]
        took = time.perf_counter() - began
        if len(tools) < least_tools:
            raise RuntimeError(f"only {len(tools)} tools are listed")
        return took * 1000, server.peak_mib()


def row(label: str, ours: float, theirs: float) -> float:
    print(f"| {label} | {ours:.3f} | {theirs:.3f} | {theirs / ours:.1f}x |")
    return theirs / ours


def compare(setup: Setup, calls: int, starts: int) -> bool:
    """Prints the table, and says whether every target is met."""
    warm_up, early = min(calls, WARM_UP_CALLS), min(calls, EARLY_CALLS)
    ours, theirs = time_reads(setup, warm_up + calls)
    print("| | Paddock | server-filesystem | Ratio |\n|---|---|---|---|")
    row(
        f"`read_file`, first {early} calls, median ms", median(ours[:early]), median(theirs[:early])
    )
    ours, theirs = ours[warm_up:], theirs[warm_up:]
    read = row("`read_file`, warm, median ms", median(ours), median(theirs))
    row("`read_file`, warm, mean ms", mean(ours), mean(theirs))
    row("`read_file`, warm, p99 ms", quantiles(ours, n=100)[-1], quantiles(theirs, n=100)[-1])
    time_floor(setup, calls)

    paddock, peer = setup.commands()
    pairs = [
        (*start_once(paddock, setup.cache, setup.plugins), *start_once(peer, setup.cache, 1))
        for _ in range(starts)
    ]
    our_ms, our_mib, their_ms, their_mib = zip(*pairs, strict=True)
    label = f"First tool list with {setup.plugins} plugins, median ms"
    start = row(label, median(our_ms), median(their_ms))
    row("Peak memory by then, MiB", max(our_mib), max(their_mib))
    return read >= READ_TARGET and start >= START_TARGET and max(our_mib) < MEMORY_TARGET_MIB


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--peer", type=Path, default=PEER, help="the peer's dist/index.js")
    parser.add_argument("--cache", type=Path, help="keeps compiled plugins between runs")
    parser.add_argument("--plugins", type=int, default=100)
    parser.add_argument("--calls", type=int, default=3000)
    parser.add_argument("--starts", type=int, default=15)
    args = parser.parse_args()
    if not args.peer.is_file():
        parser.error(f"there is no {args.peer}; run `npm install --prefix bench/speed`")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder).resolve()
        cache = (args.cache or scratch / "cache").resolve()
        setup = prepare(scratch / "workspace", args.binary, args.peer, cache, args.plugins)
        met = compare(setup, args.calls, args.starts)
    print("\nEvery target is met." if met else "\nA target is missed.")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
