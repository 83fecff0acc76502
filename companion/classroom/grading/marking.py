"""Run one hand-in's plan to its end, and put each failure down to the exercise that caused it."""

import re
from collections.abc import Callable
from dataclasses import replace

from companion.checking.outcomes import Verdict, failure
from companion.classroom.grading.gists import Cell
from companion.classroom.grading.plan import Check
from companion.classroom.grading.supervisor import Lost, Supervisor
from companion.render.messages import Hint, tr

MOST_RESTARTS = 20
_NO_ANSWER = Hint("no-answer", "The notebook has no answer to this exercise.")
_STARTER = Hint("not-started", "The answer is still the starter.")
_NOT_CODE = Hint(
    "not-code", "The answer is in a Markdown or raw cell, which is never run. Make it a code cell."
)


def mark(steps: list[Cell | Check], start: Callable[[], Supervisor]) -> dict[str, Verdict]:
    """When a step costs the process, begin again in a new one and leave that step out."""
    marking = _Marking(steps)
    for _ in range(MOST_RESTARTS + 1):
        if not marking.unchecked():
            break
        with start() as process:
            marking.resume(process)
    hint = Hint(
        "not-reached",
        "Earlier cells had to be stopped over {most} times, so this was not reached.",
        most=MOST_RESTARTS,
    )
    unreached = {id: replace(failure("crashed", hint), exercise=id) for id in marking.unchecked()}
    return marking.verdicts | unreached


class _Marking:
    def __init__(self, steps: list[Cell | Check]) -> None:
        self.verdicts: dict[str, Verdict] = {}
        self._steps = steps
        self._failures: dict[Cell, Verdict] = {}
        self._fatal: set[Cell] = set()

    def unchecked(self) -> list[str]:
        checks = (step for step in self._steps if isinstance(step, Check))
        return [check.exercise for check in checks if check.exercise not in self.verdicts]

    def resume(self, process: Supervisor) -> None:
        for step in self._steps:
            going = self._run(step, process) if isinstance(step, Cell) else self._ask(step, process)
            if not going:
                return

    def _run(self, cell: Cell, process: Supervisor) -> bool:
        """False if the process can be used no further."""
        if cell in self._fatal:
            return True
        try:
            verdict = process.run(cell.source)
        except Lost as lost:
            verdict = lost.verdict
            self._fatal.add(cell)
        if verdict.outcome != "passed":
            self._failures[cell] = replace(verdict, details=(_place(cell), *verdict.details))
        return cell not in self._fatal

    def _ask(self, check: Check, process: Supervisor) -> bool:
        if check.exercise in self.verdicts:
            return True
        if check.answer in self._failures:
            self._record(check, self._failures[check.answer])
            return True
        try:
            verdict = process.check(check.exercise, check.source)
        except Lost as lost:
            self._record(check, lost.verdict)
            return False
        self._record(check, verdict)
        # An answer that ran out of time may still be running, and would slow the next one down.
        return verdict.outcome != "timed_out"

    def _record(self, check: Check, verdict: Verdict) -> None:
        # An answer cell that is missing here may have been written further up.
        elsewhere = check.answer is None and self._culprit(verdict)
        if verdict.outcome != "passed" and check.answer and not check.answer.is_code:
            verdict = failure("crashed", _NOT_CODE, _place(check.answer))
        elif verdict.outcome != "passed" and check.untouched and not elsewhere:
            verdict = failure("unattempted", _STARTER if check.answer else _NO_ANSWER)
        elif (culprit := self._culprit(verdict)) and culprit != check.answer:
            cause = "\n".join(text for _, text in self._failures[culprit].details if text)
            because = tr("an earlier cell failed") + f"\n{cause}"
            verdict = replace(verdict, details=(*verdict.details, (tr("Because"), because)))
        self.verdicts[check.exercise] = replace(verdict, exercise=check.exercise)

    def _culprit(self, verdict: Verdict) -> Cell | None:
        """The failed cell that would have defined a name which this verdict finds missing."""
        missing = re.search(r"NameError: name '(\w+)' is not defined", verdict.message)
        if not missing:
            return None
        imports = re.compile(rf"\bimport\b(?:[^\n(]*|\s*\([^)]*)\b{missing[1]}\b")
        culprits = (c for c in self._failures if missing[1] in c.defines or imports.search(c.gist))
        return next(culprits, None)


def _place(cell: Cell) -> tuple[str, str]:
    opening = cell.gist.partition("\n")[0][:60]
    if not cell.number:
        return tr("Cell"), tr("one of the course's, which begins: {code}", code=opening)
    return tr("Cell"), tr("number {number}, which begins: {code}", number=cell.number, code=opening)
