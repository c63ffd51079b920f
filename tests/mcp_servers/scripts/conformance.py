"""Plays a user of Paddock for one client scenario of @modelcontextprotocol/conformance.

Usage: conformance.py PADDOCK URL
"""

import json
import os
import pty
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path
from typing import Any

PADDOCK, URL = sys.argv[1:3]
CONTEXT = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
# A server that refuses every token must not keep the user signing in.
MAX_SIGN_INS = 2


def configure() -> None:
    oauth = {"client_metadata_url": "https://conformance-test.local/client-metadata.json"}
    if "client_secret" in CONTEXT:
        os.environ["CLIENT_SECRET"] = CONTEXT["client_secret"]
        oauth |= {"client_id": CONTEXT["client_id"], "client_secret_env": "CLIENT_SECRET"}
    entry: dict[str, Any] = {"mcp": {"url": URL, "oauth": oauth}}
    # The suite starts its authorization server on a port that it tells nobody.
    entry["http"] = [f"* http://localhost:{port}" for port in ports_of_the_suite()]
    rules = [{"action": "call", "then": "allow", "with_private": True}]
    Path("paddock.yaml").write_text(json.dumps({"plugins": {"it": entry}, "rules": rules}))


def ports_of_the_suite() -> set[int]:
    """Those on which the nearest Node process above this one listens."""
    process = Path("/proc/self")
    while (process / "exe").resolve().name != "node":
        process = Path("/proc", (process / "stat").read_text().rpartition(")")[2].split()[1])
    sockets = {file.resolve().name for file in (process / "fd").iterdir()}
    rows = [
        row.split()
        for table in (process / "net").glob("tcp*")
        for row in table.read_text().splitlines()
    ]
    own = [row for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets]
    return {int(row[1].split(":")[1], 16) for row in own}


def sign_in() -> None:
    command = [PADDOCK, "plugin", "login", "it", "--no-browser"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as login:
        for line in login.stderr or []:
            print(line, file=sys.stderr)
            if line.strip().startswith("http"):
                urllib.request.urlopen(line.strip()).close()


def call_at_a_terminal(tool: str, args: dict[str, int]) -> str:
    """Says yes to a form, and leaves each field at its default."""
    child, terminal = pty.fork()
    if child == 0:
        os.execv(PADDOCK, [PADDOCK, "call", tool, json.dumps(args)])
    shown = ""
    try:
        while text := os.read(terminal, 4096).decode():
            shown += text
            if shown.endswith(("no: ", "): ")):
                os.write(terminal, b"y\n" if shown.endswith("no: ") else b"\n")
    except OSError:
        pass
    os.waitpid(child, 0)
    print(shown, file=sys.stderr)
    return shown


def use() -> str:
    listed = subprocess.run(
        [PADDOCK, "tools", "--json"], capture_output=True, text=True, check=True
    )
    said = [listed.stderr]
    for tool in json.loads(listed.stdout):
        args = {"a": 5, "b": 3} if tool["name"] == "add_numbers" else {}
        said.append(call_at_a_terminal(tool["name"], args))
    print(listed.stderr, file=sys.stderr)
    return "".join(said)


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    configure()
    for _ in range(MAX_SIGN_INS):
        if "plugin login" not in use():
            break
        sign_in()
    else:
        use()
