"""The test server, on stdio."""

import json
import sys

from tools import Json, answer, read_settings


def send(message: Json) -> Json:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)
    is_request = "id" in message and "method" in message
    return dict(json.loads(sys.stdin.readline())) if is_request else {}


if read_settings().get("broken"):
    sys.exit("the server is broken")
while line := sys.stdin.readline():
    if "id" in (received := json.loads(line)):
        send(answer(received, read_settings(), send))
