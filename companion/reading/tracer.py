"""Collect the SDK's calls, lines and Agent field reads while a `with` block is open."""

import dataclasses
import inspect
import os
import sys
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from types import FrameType
from typing import Any
from unittest.mock import patch

from agents import Agent, AgentBase

from companion.reading.landmarks import LANDMARKS
from companion.reading.symbols import SDK_FOLDER, Address
from companion.reading.visits import Landmark, Raised, Visit, address_of, latest_landmark

FIELDS = tuple(field.name for field in dataclasses.fields(Agent))
_SDK_PREFIX = f"{SDK_FOLDER}{os.sep}"


class Log:
    """Every mapping keeps the order in which things first happened."""

    def __init__(self) -> None:
        self.open = True
        self.calls: Counter[Address] = Counter()
        self.callers: dict[Address, dict[Address, None]] = defaultdict(dict)
        self.lines: dict[str, set[int]] = defaultdict(set)
        self.reads: dict[str, dict[Address, set[int]]] = {field: {} for field in FIELDS}
        self.landmarks: list[Landmark] = []
        self.raised: Raised = {}


# Tasks inherit this, so a log gets the run's own tasks and no others that share the event loop.
_logs: ContextVar[tuple[Log, ...]] = ContextVar("logs", default=())


@contextmanager
def logging_to(log: Log) -> Iterator[None]:
    with _patches.held(), _tracing((*_logs.get(), log)):
        try:
            yield
        finally:
            log.open = False


class _Shared:
    """Keeps a change in place for as long as any block needs it, whichever ends first."""

    def __init__(self, apply: Callable[[ExitStack], None]) -> None:
        self._apply, self._undo, self._holders = apply, ExitStack(), 0
        self._lock = threading.Lock()

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._lock:
            if not self._holders:
                self._apply(self._undo)
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._undo.close()


def _set_trace(undo: ExitStack) -> None:
    undo.callback(sys.settrace, sys.gettrace())
    sys.settrace(_on_call)


def _patch(undo: ExitStack) -> None:
    submit, start = ThreadPoolExecutor.submit, threading.Thread.start

    def submit_traced(pool: ThreadPoolExecutor, job: Any, /, *args: Any, **kwargs: Any) -> Any:
        if logs := _logs.get():
            job = _tracing(logs)(job)
        # A worker that the pool starts now will go on to do other callers' jobs.
        token = _logs.set(())
        try:
            return submit(pool, job, *args, **kwargs)
        finally:
            _logs.reset(token)

    def start_traced(thread: threading.Thread) -> None:
        if logs := _logs.get():
            thread.run = _tracing(logs)(thread.run)  # type: ignore[method-assign]
        start(thread)

    undo.enter_context(patch.object(ThreadPoolExecutor, "submit", submit_traced))
    undo.enter_context(patch.object(threading.Thread, "start", start_traced))
    undo.enter_context(patch.object(AgentBase, "__getattribute__", _on_attribute))


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.trace = _Shared(_set_trace)


_patches = _Shared(_patch)
_thread = _PerThread()


@contextmanager
def _tracing(logs: tuple[Log, ...]) -> Iterator[None]:
    outer, landmark = _logs.get(), latest_landmark.get()
    _logs.set(logs)
    try:
        with _thread.trace.held():
            yield
    finally:
        _logs.set(outer)
        latest_landmark.set(landmark)


def _in_sdk_function(frame: FrameType) -> bool:
    code = frame.f_code
    return (
        code.co_filename.startswith(_SDK_PREFIX)
        and bool(code.co_flags & inspect.CO_OPTIMIZED)
        # From Python 3.14, annotations are worked out by a function that is in no file.
        and code.co_name != "__annotate__"
    )


def _address(frame: FrameType) -> Address:
    return address_of(frame.f_globals["__name__"], frame.f_code.co_qualname)


def _on_call(frame: FrameType, event: str, arg: object) -> Any:
    if not _in_sdk_function(frame) or not (logs := [log for log in _logs.get() if log.open]):
        return None
    # A coroutine is "called" again each time it resumes, and by then it has its line tracer.
    if frame.f_trace is None and not frame.f_code.co_name.startswith("<"):
        callee, caller = _address(frame), frame.f_back
        for log in logs:
            log.calls[callee] += 1
            if caller and _in_sdk_function(caller):
                log.callers[callee][_address(caller)] = None
    visit = frame.f_trace if isinstance(frame.f_trace, Visit) else _begin(frame, logs)
    module = frame.f_globals["__name__"]
    visit.resume([log.lines[module] for log in logs], [log.raised for log in logs])
    return visit


def _begin(frame: FrameType, logs: list[Log]) -> Visit:
    if frame.f_code.co_qualname not in LANDMARKS:
        return Visit(frame)
    landmark = Landmark(frame)
    for log in logs:
        log.landmarks.append(landmark)
    return landmark


def _on_attribute(agent: object, name: str) -> Any:
    if name in FIELDS and _in_sdk_function(reader := sys._getframe(1)):
        for log in _logs.get():
            if log.open:
                log.reads[name].setdefault(_address(reader), set()).add(reader.f_lineno)
    return object.__getattribute__(agent, name)
