"""Runs a command, and measures it."""

import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Measured:
    began: float
    seconds: float
    peak_mib: float
    stdout: str


def measure(*command: str | Path, cwd: Path, expect: int = 0) -> Measured:
    """GNU time gives the memory, since a child of this process would start with its peak."""
    # Reading progress from a pipe would compete with the servers in this process.
    with tempfile.NamedTemporaryFile("r") as report, tempfile.NamedTemporaryFile("r") as stderr:
        timed = ["/usr/bin/time", "--quiet", "--format=%M", f"--output={report.name}", *command]
        began = time.perf_counter()
        done = subprocess.run(
            [os.fspath(word) for word in timed],
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=stderr,
            text=True,
            check=False,
        )
        seconds = time.perf_counter() - began
        if done.returncode != expect:
            said = Path(stderr.name).read_text()[-2000:]
            raise RuntimeError(f"{command} exited with {done.returncode}: {said}")
        return Measured(began, seconds, int(report.read()) / 1024, done.stdout)
