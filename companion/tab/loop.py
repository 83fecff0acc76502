"""An event loop that needs no threads or sockets, and no help from the browser.

Pyodide's own loop cannot be waited for by synchronous code, as a check or a widget must, and it
reports errors and orders callbacks in ways that the lessons do not describe.
"""

import asyncio
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from typing import Any

from companion.tab.limits import refusing

_NAP_SECONDS = 0.01


def sleep(seconds: float) -> None:
    """`time.sleep` in Python, so that a deadline can end it."""
    if seconds < 0:
        raise ValueError("sleep length must be non-negative")
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        pass


class _Clock:
    def select(self, timeout: float | None) -> list[object]:
        sleep(_NAP_SECONDS if timeout is None else min(timeout, _NAP_SECONDS))
        return []


class Loop(asyncio.BaseEventLoop):
    _selector = _Clock()
    subprocess_exec = subprocess_shell = refusing("process")
    create_connection = create_server = getaddrinfo = refusing("socket")

    def _process_events(self, events: object) -> None:
        pass

    def _write_to_self(self) -> None:
        pass

    def run_in_executor(  # type: ignore[override]
        self, executor: Executor | None, job: Callable[..., Any], *args: Any
    ) -> asyncio.Future[Any]:
        """The job has the one thread to itself, and as on a worker thread it sees no loop."""
        future = self.create_future()

        def work() -> None:
            try:
                with no_running_loop():
                    result = job(*args)
            except BaseException as error:
                if not future.done():
                    future.set_exception(error)
            else:
                if not future.done():
                    future.set_result(result)

        self.call_soon(work)
        return future


@contextmanager
def no_running_loop() -> Iterator[None]:
    """Lets another loop run inside a callback of this one."""
    outer = asyncio._get_running_loop()
    # Python 3.14 allows a thread one current task, however many loops it has.
    task = outer and asyncio.current_task(outer)
    if outer and task:
        asyncio._leave_task(outer, task)
    asyncio._set_running_loop(None)
    try:
        yield
    finally:
        asyncio._set_running_loop(outer)
        if outer and task:
            asyncio._enter_task(outer, task)


def install() -> None:
    import anyio.to_thread

    async def in_turn(job: Callable[..., Any], *args: Any, **options: object) -> Any:
        return await asyncio.to_thread(job, *args)

    time.sleep = sleep  # type: ignore[assignment]
    anyio.to_thread.run_sync = in_turn  # type: ignore[assignment]
    asyncio.new_event_loop = asyncio.events.new_event_loop = Loop
