"""Keep an answer, or a widget's run, away from the network and from the global trace processors."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, NoReturn
from unittest.mock import patch

import httpx2
from agents.tracing import setup
from agents.tracing.provider import DefaultTraceProvider

from companion.render.messages import tr
from companion.running import shell

_attempts: ContextVar[list[str] | None] = ContextVar("attempts", default=None)


class Blocked(BaseException):
    """Not an Exception, or an HTTP client would take it for a fault and wait to try again."""


@contextmanager
def offline() -> Iterator[list[str]]:
    """Yields the hosts that the block's code tried to reach."""
    _listen_for_sockets()
    attempts: list[str] = []
    token = _attempts.set(attempts)
    try:
        with (
            shell.changed(shell.neutral()),
            # `get_trace_provider` would build the uploader, and its HTTP client, just to be asked.
            patch.object(setup, "GLOBAL_TRACE_PROVIDER", DefaultTraceProvider()),
            # A client may already hold an open connection, which no socket event would reveal.
            _refusing(httpx2.AsyncHTTPTransport, "handle_async_request"),
            _refusing(httpx2.HTTPTransport, "handle_request"),
        ):
            yield attempts
    finally:
        _attempts.reset(token)


def _refuse(attempts: list[str], host: object) -> NoReturn:
    attempts.append(str(host))
    raise Blocked(tr("Checks run offline, so nothing was sent to {host}.", host=host))


def _refusing(transport: type, method: str) -> Any:
    send = getattr(transport, method)

    def guarded(self: object, request: httpx2.Request) -> Any:
        if (attempts := _attempts.get()) is not None:
            _refuse(attempts, request.url.host)
        return send(self, request)

    return patch.object(transport, method, guarded)


@cache
def _listen_for_sockets() -> None:
    def listen(event: str, args: tuple[Any, ...]) -> None:
        if event not in ("socket.getaddrinfo", "socket.gethostbyname", "socket.connect"):
            return
        # Windows builds an event loop's wake-up pipe by connecting to itself.
        own_pipe = sys._getframe(1).f_code.co_name.endswith("socketpair")
        if (attempts := _attempts.get()) is not None and not own_pipe:
            target = args[1] if event == "socket.connect" else args[0]
            _refuse(attempts, target[0] if isinstance(target, tuple) else target)

    sys.addaudithook(listen)
