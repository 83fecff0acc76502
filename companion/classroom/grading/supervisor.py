"""Keep watch over one process that runs a learner's code, and end all that it started."""

import json
import os
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any, Self

import psutil

from companion.checking.outcomes import STUCK, Outcome, Verdict, failure
from companion.classroom.grading import isolation, worker
from companion.render.errors import CompanionError
from companion.render.messages import Hint, tr

MOST_MEGABYTES = 1024
_START_SECONDS = 300
_POLL_SECONDS = 0.05
_QUICK_SECONDS = 0.25
_FLOOD = Hint("flood", "Look for a loop that prints and has no way out.")
_KILLED = Hint("killed", "The code crashed Python itself. A kernel would have died.")
_EXITED = Hint("exited", "The code ended its own process, as os._exit() does.")
_MEMORY = Hint("memory", "Look for a list or a string that grows without end.")
# Starting a process also collects the exit status of every other, whichever thread owns it.
_process_table = threading.Lock()


@dataclass(frozen=True)
class Conditions:
    context: Any
    """The multiprocessing context that makes the processes."""
    seconds: float
    cancelled: threading.Event = field(default_factory=threading.Event)


class Lost(Exception):
    """The process has ended, or must be ended."""

    def __init__(self, outcome: Outcome, got: str, hint: Hint) -> None:
        super().__init__(got)
        self.verdict = failure(outcome, hint, (tr("Got"), got))


class Supervisor:
    def __init__(self, conditions: Conditions, furnish: Callable[[Path], Path]) -> None:
        """`furnish` fills a scratch folder and returns the folder to work in."""
        self._conditions, self._furnish = conditions, furnish

    def __enter__(self) -> Self:
        self._scratch = isolation.scratch_folder()
        self._root = Path(self._scratch.name).resolve()
        self._older, self._weighed = set(psutil.pids()), time.monotonic()
        self._pipe, theirs = self._conditions.context.Pipe()
        arguments = (theirs, self._root, self._furnish(self._root))
        self._process = self._conditions.context.Process(target=worker.main, args=arguments)
        with theirs, _process_table:
            self._process.start()
        try:
            self._receive(_START_SECONDS)
        except BaseException as error:
            self.__exit__()
            if isinstance(error, Lost):
                raise CompanionError(
                    tr(
                        "The grader's own process did not start: {why}. Try `companion doctor`.",
                        why=error,
                    )
                ) from error
            raise
        return self

    def __exit__(self, *_: object) -> None:
        family = self._family()
        if hasattr(os, "killpg"):
            with suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)
        for process in [*family, *self._strays()]:
            with suppress(psutil.Error):
                process.kill()
        self._exit_code()
        with _process_table:
            self._process.close()
        self._pipe.close()
        self._scratch.cleanup()

    def run(self, source: str) -> Verdict:
        return self._ask({"source": source})

    def check(self, exercise: str, source: str) -> Verdict:
        return self._ask({"source": source, "exercise": exercise})

    def _ask(self, request: dict[str, str]) -> Verdict:
        with suppress(OSError):  # If it has died, the wait for its reply says how.
            self._pipe.send(request)
        reply = self._receive(self._conditions.seconds)
        details = tuple((label, text) for label, text in reply["details"])
        return Verdict(**reply | {"details": details})

    def _receive(self, seconds: float) -> Any:
        """The next reply. Before it may come word of a flood, or of a check's own time limit."""
        started, flooded = time.monotonic(), False
        while not self._conditions.cancelled.is_set():
            ready = wait([self._pipe, self._process.sentinel], _POLL_SECONDS)
            if (now := time.monotonic()) - self._weighed >= _POLL_SECONDS:
                self._weigh(with_children=now - started > _QUICK_SECONDS)
            if ready:
                message = self._read()
                if "outcome" in message:
                    return message
                seconds += message.get("extra_seconds", 0)
                flooded |= message.get("flooded", False)
            elif time.monotonic() - started > seconds:
                if flooded:
                    got = tr(
                        "a flood of output, and no result after {seconds:g} seconds",
                        seconds=seconds,
                    )
                    raise Lost("timed_out", got, _FLOOD)
                got = tr("no result after {seconds:g} seconds", seconds=seconds)
                raise Lost("timed_out", got, STUCK)
        raise CancelledError

    def _read(self) -> Any:
        # JSON and not pickle, so that nothing a learner's process says is ever run here.
        with suppress(EOFError, OSError, ValueError):
            if self._pipe.poll():
                return json.loads(self._pipe.recv_bytes(2**20))
        code = self._exit_code()
        if code is not None and code < 0:
            name = signal.strsignal(-code)
            got = tr("Python was killed by signal {number} ({name})", number=-code, name=name)
            raise Lost("crashed", got, _KILLED)
        raise Lost("crashed", tr("Python exited with status {code}", code=code), _EXITED)

    def _weigh(self, with_children: bool) -> None:
        self._weighed, used = time.monotonic(), 0
        for process in self._family(with_children):
            with suppress(psutil.Error):
                used += process.memory_info().rss
        if used > MOST_MEGABYTES * 2**20:
            got = tr("more than {most} MB of memory in use", most=MOST_MEGABYTES)
            raise Lost("crashed", got, _MEMORY)

    def _family(self, with_children: bool = True) -> list[psutil.Process]:
        try:
            process = psutil.Process(self._process.pid)
            # To find children is to read about every process, so first see that there are new ones.
            if with_children and set(psutil.pids()) - self._older - {process.pid}:
                return [process, *process.children(recursive=True)]
            return [process]
        except psutil.Error:
            return []

    def _strays(self) -> list[psutil.Process]:
        """Processes that have lost their parent and left its group still carry its mark."""
        strays = []
        for pid in set(psutil.pids()) - self._older:
            with suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                if process.environ().get(isolation.MARK) == str(self._root):
                    strays.append(process)
        return strays

    def _exit_code(self) -> int | None:
        wait([self._process.sentinel], 30)
        with _process_table:
            self._process.join(5)
            code: int | None = self._process.exitcode
        return code
