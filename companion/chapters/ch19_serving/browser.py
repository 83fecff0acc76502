"""Call an ASGI app as a web server would for one browser, which may go away part-way."""

import asyncio
import json
from collections.abc import Mapping, MutableMapping
from dataclasses import dataclass, field
from typing import Any

from starlette.datastructures import Headers
from starlette.types import ASGIApp


@dataclass
class Received:
    status: int | None = None
    text: str = ""
    media_type: str = field(default="", repr=False)
    error: Exception | None = field(default=None, repr=False)
    """What the app raised. A server would log it and close the connection."""

    @property
    def events(self) -> list[Any]:
        """The data of each complete server-sent event."""
        blocks = self.text.replace("\r\n", "\n").split("\n\n")[:-1]
        lines = (line for block in blocks for line in block.splitlines())
        return [_parsed(line[5:]) for line in lines if line.startswith("data:")]


async def post(
    app: ASGIApp,
    path: str,
    body: Any,
    *,
    headers: Mapping[str, str] | None = None,
    leave: asyncio.Event | None = None,
    into: Received | None = None,
) -> Received:
    """Send JSON. The browser goes away when `leave` is set. `into` is filled as bytes arrive."""
    received, unsent = into or Received(), [json.dumps(body).encode()]

    async def receive() -> dict[str, Any]:
        if unsent:
            return {"type": "http.request", "body": unsent.pop()}
        await (leave or asyncio.Event()).wait()
        return {"type": "http.disconnect"}

    async def send(message: MutableMapping[str, Any]) -> None:
        if message["type"] == "http.response.start":
            received.status = message["status"]
            content_type = Headers(raw=message["headers"]).get("content-type", "")
            received.media_type = content_type.partition(";")[0]
        received.text += bytes(message.get("body", b"")).decode()

    named = {"content-type": "application/json", **(headers or {})}
    scope = {
        "type": "http",
        "method": "POST",
        "path": path,
        "query_string": b"",
        "headers": [(name.lower().encode(), value.encode()) for name, value in named.items()],
    }
    try:
        await app(scope, receive, send)
    except Exception as error:
        received.error = error
    return received


def _parsed(data: str) -> Any:
    try:
        return json.loads(data)
    except ValueError:
        return data
