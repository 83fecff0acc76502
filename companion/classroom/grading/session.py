"""Inside a hand-in's process: run each cell and check that the supervisor sends, and reply."""

import asyncio
import builtins
import getpass
import io
import json
import os
import sys
import threading
import traceback
from dataclasses import asdict, replace
from multiprocessing.connection import Connection
from typing import Any, NoReturn

from companion.checking import notebook
from companion.checking.blame import crash_key, in_brief, own_lines
from companion.checking.judge import judge
from companion.checking.outcomes import Verdict, failure
from companion.checking.registry import lookup
from companion.classroom.grading.shell import Shell
from companion.render.messages import Hint, phrase, tr
from companion.running.offline import Blocked, offline

_FLOOD_CHARACTERS = 100_000
_LONGEST_TEXT = 2000
_PASSED = Verdict("", "passed")


class NobodyToAsk(EOFError):
    pass


_NOT_STARTED = Hint("not-started", "The answer still raises NotImplementedError.")
_ADVICE = {
    SyntaxError: phrase("The cell has a syntax error, so none of it ran."),
    NobodyToAsk: phrase("The cell waits for input(), and nobody is there to type."),
    SystemExit: phrase("The cell called exit()."),
    MemoryError: phrase("The cell asked for more memory than there is."),
    Blocked: phrase("The cell tried to use a real model or the network. Grading runs offline."),
}


def serve(pipe: Connection) -> NoReturn:
    session = _Session(pipe)
    # One loop and one context for all the cells, as in a kernel.
    with offline(), asyncio.Runner() as runner:
        session.reply(_PASSED)
        while True:
            request = pipe.recv()
            try:
                verdict = runner.run(session.answer(**request))
            except BaseException as error:
                verdict = _explain(error)
            session.reply(verdict)


class _Session:
    def __init__(self, pipe: Connection) -> None:
        self._pipe, self._pid, self._sending = pipe, os.getpid(), threading.Lock()
        self._shell = Shell.start()
        self._output = _Drain(lambda: self._send({"flooded": True}))
        sys.stdout = sys.stderr = self._output
        builtins.input = getpass.getpass = _nobody_to_ask
        # The learner's own calls of `check` decide nothing, and must not stop a cell halfway.
        notebook.check = lambda exercise_id, answer: None

    async def answer(self, source: str, exercise: str = "") -> Verdict:
        self._output.written = 0
        return self._check(exercise, source) if exercise else await self._run(source)

    def reply(self, verdict: Verdict) -> None:
        details = tuple((label, text[:_LONGEST_TEXT]) for label, text in verdict.details)
        self._send(asdict(replace(verdict, details=details, printed="")))

    async def _run(self, source: str) -> Verdict:
        self._shell.failure = None
        result = await self._shell.run_cell_async(
            source, store_history=True, transformed_cell=self._shell.transform_cell(source)
        )
        # Let a task that the cell started begin now, while the blame for it is still this cell's.
        await asyncio.sleep(0)
        error = result.error_before_exec or result.error_in_exec
        if source.lstrip().startswith("%%"):
            error = error or self._shell.failure
        return _explain(error) if error else _PASSED

    def _check(self, exercise: str, source: str) -> Verdict:
        self._send({"extra_seconds": lookup(exercise).seconds})
        handed: list[object] = []
        exec(source, self._shell.user_ns | {"check": lambda _, answer: handed.append(answer)})
        return judge(exercise, handed[0])

    def _send(self, message: dict[str, Any]) -> None:
        if os.getpid() != self._pid:
            os._exit(0)  # A cell has forked, and only one of the two may answer.
        with self._sending:
            self._pipe.send_bytes(json.dumps(message).encode())


class _Drain(io.TextIOWrapper):
    """Throws output away, and gives word once when a cell has made a great deal of it."""

    def __init__(self, on_flood: Any) -> None:
        super().__init__(io.FileIO(os.devnull, "w"), encoding="utf-8")
        self.written, self._on_flood = 0, on_flood

    def write(self, text: str) -> int:
        if self.written <= _FLOOD_CHARACTERS < self.written + len(text):
            self._on_flood()
        self.written += len(text)
        return len(text)


def _explain(error: BaseException) -> Verdict:
    where = own_lines(traceback.extract_tb(error.__traceback__))
    got = "".join(traceback.format_exception_only(error)).strip()
    if isinstance(error, SyntaxError):
        # Python 3.13 has a private subclass for input that stops short.
        name = type(error).__name__
        got = f"{'SyntaxError' if name.startswith('_') else name}: {error.msg}"
        where = tr("line {number}: {code}", number=error.lineno, code=(error.text or "").strip())
    elif isinstance(error, NobodyToAsk | Blocked):
        got = str(error)
    elif type(error) is NotImplementedError and not error.args and where:
        return failure("unattempted", _NOT_STARTED)
    usual = phrase(
        "{error} was raised before the answer could be checked.", error=type(error).__name__
    )
    advice = next((text for kind, text in _ADVICE.items() if isinstance(error, kind)), usual)
    details = ((tr("Got"), got), (tr("Where"), where))
    return Verdict(
        "", "crashed", advice(), details, mistake=crash_key(error), error=in_brief(error)
    )


def _nobody_to_ask(*args: object, **kwargs: object) -> NoReturn:
    raise NobodyToAsk(tr("input() cannot be answered during grading."))
