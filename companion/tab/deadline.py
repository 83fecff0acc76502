"""`run_within` for one thread: a signal ends what is overdue, even a busy loop."""

import asyncio
import signal
import sys
import time
import traceback
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from types import CodeType, FrameType
from typing import Any, TypeVar

from companion.running import deadline
from companion.tab import limits
from companion.tab.loop import Loop, no_running_loop

T = TypeVar("T")
_GRACE_SECONDS = 0.25
_MOST_IMPORTING_SECONDS = 120
_MONITOR = 4
_monitoring: Any = vars(sys).get("monitoring")

_ring_in: Callable[[float | None], None]
"""Asks the page's script for SIGALRM after so many seconds, or for none."""


class _Stop(BaseException):
    pass


def install(ring_in: Callable[[float | None], None]) -> None:
    global _ring_in
    _ring_in = ring_in
    _monitoring.use_tool_id(_MONITOR, "companion")
    for event in (_monitoring.events.LINE, _monitoring.events.JUMP):
        _monitoring.register_callback(_MONITOR, event, _stop_own_code)
    deadline.runner = run_within


def run_within(seconds: float, start: Callable[[], Awaitable[T]]) -> T:
    async def main() -> T | deadline.Raised:
        try:
            return await start()
        except BaseException as error:
            return deadline.Raised(error)

    loop = Loop()
    loop.set_exception_handler(lambda loop, context: None)
    with limits.refusals() as refused, no_running_loop():
        with _alarm(loop, seconds) as stuck:
            try:
                result = loop.run_until_complete(main())
            except BaseException as error:
                result = deadline.Raised(error)
        with _alarm(loop, _GRACE_SECONDS), suppress(BaseException):
            loop.run_until_complete(_drain())
        loop.close()
    if refused:
        raise refused[0]
    if stuck:
        raise deadline.Overdue(stuck[0], stopped=True)
    if isinstance(result, deadline.Raised):
        raise limits.behind(result.error) or result
    return result


@contextmanager
def _alarm(loop: Loop, seconds: float) -> Iterator[list[traceback.StackSummary]]:
    """Stops the loop at the deadline. Yields a list that then holds where the code was."""
    stuck: list[traceback.StackSummary] = []
    began = time.monotonic()

    def ring(number: int, frame: FrameType | None) -> None:
        stack = list(traceback.walk_stack(frame))[::-1]
        files = [each.f_code.co_filename for each, _ in stack]
        # A package's first import includes its download, which is no fault of the answer's.
        is_importing = "<frozen importlib._bootstrap>" in files
        if is_importing and time.monotonic() - began < _MOST_IMPORTING_SECONDS:
            return _ring_in(seconds)
        if not stuck:
            waiting = [each for task in asyncio.all_tasks(loop) for each in deadline.awaits(task)]
            places = {each: each.f_lineno for each in waiting} | dict(_inside(loop, stack))
            stuck.append(traceback.StackSummary.extract(iter(places.items())))
        else:
            # It caught the first one. Now each of its own lines raises, an `except` block's too.
            _monitoring.set_events(_MONITOR, _monitoring.events.LINE | _monitoring.events.JUMP)
        loop.stop()
        _ring_in(_GRACE_SECONDS)
        if _inside(loop, stack):
            raise _Stop

    before = signal.signal(signal.SIGALRM, ring)
    _ring_in(seconds)
    try:
        yield stuck
    finally:
        _ring_in(None)
        _monitoring.set_events(_MONITOR, 0)
        signal.signal(signal.SIGALRM, before)


def _inside(loop: Loop, stack: list[tuple[FrameType, int]]) -> list[tuple[FrameType, int]]:
    """The part of the stack that one of this loop's callbacks is running."""
    for depth, (frame, _) in enumerate(stack):
        if frame.f_code is asyncio.Handle._run.__code__ and frame.f_locals["self"]._loop is loop:
            return stack[depth + 1 :]
    return []


def _stop_own_code(code: CodeType, *position: int) -> None:
    if not code.co_filename.startswith(limits.LIBRARIES):
        raise _Stop


async def _drain() -> None:
    """A task that is left pending reports itself later, in the output of some other cell."""
    tasks = asyncio.all_tasks() - {asyncio.current_task()}
    for task in tasks:
        task.cancel()
    if tasks:
        await asyncio.wait(tasks)
    await asyncio.get_running_loop().shutdown_asyncgens()
