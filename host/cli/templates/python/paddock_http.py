"""Sends requests through Paddock. A plugin has no sockets, so `urllib` cannot."""

import encodings.idna  # noqa: F401 (a codec must be loaded while the plugin is built)
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from string import punctuation
from typing import Any
from urllib.parse import quote, urlsplit

from componentize_py_types import Err, Ok
from wit_world.imports import outgoing_handler, types

_CHUNK = 4096  # The most that WASI takes in one blocking write.
_URL_SAFE = "".join(set(punctuation) - set('"<>`'))


@dataclass(frozen=True)
class Response:
    """A whole reply. Header names are lower case."""

    status: int
    headers: dict[str, str]
    body: bytes


def request(
    method: str, url: str, headers: Mapping[str, str] | None = None, body: bytes = b""
) -> Response:
    """Follows no redirect. Raises ConnectionError when there is no reply."""
    try:
        return _receive(_send(method, url, headers or {}, body))
    except Err as error:
        cause = error.value or "the method or the URL is not valid"
        raise ConnectionError(f"{method} {url}: {cause}") from None


def _send(method: str, url: str, headers: Mapping[str, str], body: bytes) -> Any:
    parts = urlsplit(url)
    target = (parts.path or "/") + (parts.query and f"?{parts.query}")
    fields = [(name, value.encode()) for name, value in headers.items()]
    outgoing = types.OutgoingRequest(types.Fields.from_list(fields))
    outgoing.set_method(types.Method_Other(method))
    outgoing.set_scheme(types.Scheme_Other(parts.scheme))
    outgoing.set_authority(parts.netloc.encode("idna").decode())
    outgoing.set_path_with_query(quote(target, safe=_URL_SAFE))
    outgoing_body = outgoing.body()
    pending = outgoing_handler.handle(outgoing, None)
    # When the host stops reading, the reply says why.
    with suppress(Err), outgoing_body.write() as stream:
        for start in range(0, len(body), _CHUNK):
            stream.blocking_write_and_flush(body[start : start + _CHUNK])
    types.OutgoingBody.finish(outgoing_body, None)
    return pending


def _receive(pending: Any) -> Response:
    with pending.subscribe() as ready:
        ready.block()
    outcome = pending.get().value
    if not isinstance(outcome, Ok):
        raise outcome
    reply, body = outcome.value, bytearray()
    # The stream ends with an error, `closed`.
    with reply.consume() as incoming, incoming.stream() as stream, suppress(Err):
        while True:
            body += stream.blocking_read(1 << 20)
    headers = {name: value.decode() for name, value in reply.headers().entries()}
    return Response(reply.status(), headers, bytes(body))
