"""Run a coroutine to its end or to a deadline, from synchronous code, inside a running loop.

Cancelling cannot stop a busy loop, and signals reach only the main thread. So the coroutine gets a
thread and an event loop of its own, and at the deadline an exception is raised inside that thread.
"""

import asyncio
import contextvars
import ctypes
import sys
import threading
import time
import traceback
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from types import FrameType
from typing import Any, TypeVar

T = TypeVar("T")
_GRACE_SECONDS = 0.5


class Overdue(Exception):
    def __init__(self, stack: traceback.StackSummary, stopped: bool) -> None:
        super().__init__("The deadline passed.")
        self.stack, self.stopped = stack, stopped


class Raised(Exception):
    """Carries out whatever the coroutine raised, so that its SystemExit cannot pass for ours."""

    def __init__(self, error: BaseException) -> None:
        super().__init__(f"{type(error).__name__} was raised.")
        self.error = error


class _Stop(BaseException):
    pass


def run_within(seconds: float, start: Callable[[], Awaitable[T]]) -> T:
    result: T = runner(seconds, start)
    return result


def _on_a_thread(seconds: float, start: Callable[[], Awaitable[T]]) -> T:
    run = _Run(start)
    try:
        if not run.settled.wait(seconds):
            stack = run.stack()
            raise Overdue(stack, stopped=run.stop())
    except KeyboardInterrupt:
        run.stop()
        raise
    if not run.finished_within(_GRACE_SECONDS):
        run.stop()
    if run.error is not None:
        raise Raised(run.error)
    result: T = run.result
    return result


runner: Callable[[float, Callable[[], Awaitable[Any]]], Any] = _on_a_thread
"""A browser tab has no threads, and companion.tab puts its own here."""


class _Threads(ThreadPoolExecutor):
    """A daemon thread for each job, so that a stuck synchronous tool can be stopped or left."""

    def __init__(self) -> None:
        super().__init__()
        self.started: list[threading.Thread] = []
        self._starting = threading.Lock()

    def submit(self, job: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        future: Future[T] = Future()

        def work() -> None:
            with suppress(_Stop):
                if future.set_running_or_notify_cancel():
                    try:
                        future.set_result(job(*args, **kwargs))
                    except BaseException as error:
                        future.set_exception(error)

        thread = threading.Thread(target=contextvars.copy_context().run, args=[work], daemon=True)
        with self._starting:
            thread.start()
            self.started.append(thread)
        return future


class _Run:
    def __init__(self, start: Callable[[], Awaitable[Any]]) -> None:
        self.result: Any = None
        self.error: BaseException | None = None
        self.settled = threading.Event()
        self._closing = False
        self._lock = threading.Lock()
        self._threads = _Threads()
        self._loop = asyncio.new_event_loop()
        self._loop.set_default_executor(self._threads)
        self._loop.set_exception_handler(lambda loop, context: None)
        self._threads.submit(self._main, start)

    def _main(self, start: Callable[[], Awaitable[Any]]) -> None:
        try:
            self.result = self._loop.run_until_complete(start())
        except BaseException as error:
            self.error = error
        self.settled.set()
        # A task that is left pending reports itself later, in the output of some other cell.
        for _ in range(10):
            with suppress(BaseException):
                self._loop.run_until_complete(self._drain())
                break
        with self._lock:
            self._closing = True
        self._loop.close()

    async def _drain(self) -> None:
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        if tasks:
            await asyncio.wait(tasks, timeout=_GRACE_SECONDS / 2)
        await self._loop.shutdown_asyncgens()

    def stack(self) -> traceback.StackSummary:
        """Where each task is waiting, then where each thread is."""
        frames = [frame for task in asyncio.all_tasks(self._loop) for frame in awaits(task)]
        # A running task's frame is on its thread's stack too, and may move between the two looks.
        positions = {frame: frame.f_lineno for frame in frames}
        for thread in self._threads.started:
            if frame := sys._current_frames().get(thread.ident or 0):
                positions.update(reversed(list(traceback.walk_stack(frame))))
        return traceback.StackSummary.extract(iter(positions.items()))

    def finished_within(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        for thread in self._threads.started:
            thread.join(max(0, deadline - time.monotonic()))
        return not any(thread.is_alive() for thread in self._threads.started)

    def stop(self) -> bool:
        """False if something goes on: a long call into C, or a loop that catches everything."""
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._cancel_all)
        for _ in range(5):
            if self.finished_within(_GRACE_SECONDS / 5):
                return True
            with self._lock:
                # The first thread is the loop's, and it must not be interrupted while it closes.
                for thread in self._threads.started[1 if self._closing else 0 :]:
                    if thread.is_alive():
                        ctypes.pythonapi.PyThreadState_SetAsyncExc(
                            ctypes.c_ulong(thread.ident or 0), ctypes.py_object(_Stop)
                        )
            # A task may shrug off cancellation, and a thread asleep in the loop sees no exception.
            with suppress(RuntimeError):
                self._loop.call_soon_threadsafe(self._loop.stop)
        return self.finished_within(_GRACE_SECONDS)

    def _cancel_all(self) -> None:
        for task in asyncio.all_tasks(self._loop):
            task.cancel()


def awaits(task: "asyncio.Task[Any]") -> Iterator[FrameType]:
    coroutine: Any = task.get_coro()
    while frame := getattr(coroutine, "cr_frame", None):
        yield frame
        coroutine = coroutine.cr_await
