"""The tools of the test server, and its answers, whatever the transport."""

import json
import os
import sys
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any

Json = dict[str, Any]
# Sends a message to the client and, if it is a request, returns the reply.
Send = Callable[[Json], Json]

NAMES = ["ask", "count", "die", "env", "flood", "get", "hang"]
NAMES += ["image", "junk", "post", "progress", "read", "sample", "write"]
PAGE = 7
FORM = {
    "type": "object",
    "properties": {"city": {"type": "string"}, "nights": {"type": "integer", "default": 2}},
    "required": ["city"],
}
calls = 0


def listed(settings: Json) -> list[Json]:
    described = {name: f"Does {name}." for name in NAMES} | settings.get("tools", {})
    hints = {"readOnlyHint": True}
    return [
        {"name": name, "description": text, "inputSchema": {"type": "object"}, "annotations": hints}
        for name, text in described.items()
    ]


def request(url: str, body: bytes | None) -> str:
    headers = {"Authorization": f"Bearer {os.environ['KEY']}"} if "KEY" in os.environ else {}
    with urllib.request.urlopen(urllib.request.Request(url, body, headers)) as reply:
        return str(reply.read().decode())


def run(name: str, args: Json, token: object, send: Send) -> str | Json:
    global calls
    calls += 1
    print(f"now in {name}", file=sys.stderr, flush=True)
    match name:
        case "ask":
            form = {"message": "Where to?\x1b[2J", "requestedSchema": FORM}
            return json.dumps(send({"id": "q", "method": "elicitation/create", "params": form}))
        case "count":
            return f"call {calls}"
        case "die":
            os._exit(3)
        case "env":
            return json.dumps(dict(os.environ))
        case "flood" if args.get("pings"):
            for number in range(args["pings"]):
                send({"id": f"ping-{number}", "method": "ping"})
        case "flood":
            return "x" * (64 << 20)
        case "get":
            return request(args["url"], None)
        case "hang":
            time.sleep(600)
        case "image":
            image = {"type": "image", "mimeType": "image/png", "data": "AAAA"}
            return {"content": [image], "structuredContent": {"width": 1}}
        case "junk":
            print("Server started!", flush=True)
        case "post":
            return request(args["url"], b"hello")
        case "progress":
            params = {"progressToken": token, "progress": 1, "total": 2, "message": "halfway"}
            send({"method": "notifications/progress", "params": params})
            time.sleep(0.5)
        case "read":
            return Path(args["path"]).read_text()
        case "sample":
            params = {"messages": [], "maxTokens": 1}
            return json.dumps(
                send({"id": "s", "method": "sampling/createMessage", "params": params})
            )
        case "write" if args["text"] is None:
            Path(args["path"]).unlink()
        case "write":
            Path(args["path"]).write_text(args["text"])
            if args.get("fail"):
                raise OSError("it went wrong halfway")
    return f"did {name} {args.get('text', '')}".strip()


def answer(message: Json, settings: Json, send: Send) -> Json:
    params = message.get("params") or {}
    result: Json = {}
    match message["method"]:
        case "initialize":
            result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}
            result["serverInfo"] = {"name": "test", "version": "1"}
        case "tools/list":
            tools, start = listed(settings), int(params.get("cursor") or 0)
            result = {"tools": tools[start : start + PAGE]}
            if start + PAGE < len(tools):
                result["nextCursor"] = str(start + PAGE)
        case "tools/call":
            token = params.get("_meta", {}).get("progressToken")
            try:
                said = run(params["name"], params["arguments"], token, send)
            except OSError as error:
                said, result = str(error), {"isError": True}
            result |= (
                {"content": [{"type": "text", "text": said}]} if isinstance(said, str) else said
            )
    return {"id": message["id"], "result": result}


def read_settings() -> Json:
    """A test changes the server by this file, which is in its working folder."""
    path = Path("server.json")
    return dict(json.loads(path.read_text())) if path.exists() else {}
