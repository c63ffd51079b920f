"""The test server, on a loopback port that it prints. It is its own authorization server.

Each message that passes its door is added to `seen.jsonl`.
"""

import json
import queue
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

from tools import Json, answer, read_settings

replies: queue.Queue[Json] = queue.Queue()
issued = 0


class Handler(BaseHTTPRequestHandler):
    def reply(self, status: int, body: Json | None = None, **headers: str) -> None:
        self.send_response(status)
        for name, value in ({"Content_Type": "application/json"} | headers).items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode() if body else b"")

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        if url.path.startswith("/.well-known/oauth-protected-resource"):
            issuer = read_settings().get("issuer", ORIGIN)
            self.reply(200, {"resource": f"{ORIGIN}/mcp", "authorization_servers": [issuer]})
        elif url.path == "/.well-known/oauth-authorization-server":
            names = ["authorization", "token", "registration"]
            about: Json = {f"{name}_endpoint": f"{ORIGIN}/{name}" for name in names}
            about |= {"issuer": ORIGIN, "code_challenge_methods_supported": ["S256"]}
            self.reply(200, about | read_settings().get("endpoints", {}))
        elif url.path == "/authorization":
            query = dict(parse_qsl(url.query))
            back = urlencode({"code": "code", "state": query["state"]})
            self.reply(302, Location=f"{query['redirect_uri']}?{back}")
        else:
            self.reply(405 if url.path == "/mcp" else 404)

    def do_POST(self) -> None:
        global issued
        body, settings = self.rfile.read(int(self.headers["Content-Length"])), read_settings()
        key = f"access-token-{issued}" if settings.get("oauth") else settings.get("key")
        if self.path == "/registration":
            self.reply(201, json.loads(body) | {"client_id": "client"})
        elif self.path == "/token":
            issued += 1
            tokens = {f"{kind}_token": f"{kind}-token-{issued}" for kind in ["access", "refresh"]}
            self.reply(200, tokens | {"token_type": "Bearer", "expires_in": 3600})
        elif self.path != settings.get("redirect", self.path):
            self.reply(307, Location=settings["redirect"])
        elif any(
            self.headers[name] != value for name, value in settings.get("headers", {}).items()
        ):
            self.reply(400)
        elif key and (
            self.headers["Authorization"] != f"Bearer {key}" or key == settings.get("revoked")
        ):
            self.reply(401, WWW_Authenticate="Bearer")
        else:
            self.serve(json.loads(body), settings)

    def serve(self, message: Json, settings: Json) -> None:
        with Path("seen.jsonl").open("a") as seen:
            print(json.dumps(message), file=seen)
        if "method" not in message:
            replies.put(message)
        if "method" not in message or "id" not in message:
            self.reply(202)
        elif message["method"] == "tools/call" and "status" in settings:
            self.reply(settings["status"], Location=self.path)
        elif (message.get("params") or {}).get("name") != "die":
            self.reply(200, Content_Type="text/event-stream")
            self.event(answer(message, settings, self.event))

    def event(self, message: Json) -> Json:
        self.wfile.write(f"data: {json.dumps({'jsonrpc': '2.0', **message})}\n\n".encode())
        return replies.get() if "id" in message and "method" in message else {}


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
ORIGIN = f"http://127.0.0.1:{server.server_port}"
print(ORIGIN, flush=True)
server.serve_forever()
