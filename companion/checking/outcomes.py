"""What a check can conclude, and how that reads."""

import textwrap
from dataclasses import dataclass
from typing import Literal

from companion.errors import CompanionError
from companion.text import clipped

Outcome = Literal["passed", "wrong", "crashed", "timed_out", "unattempted"]

_HEADLINES: dict[Outcome, str] = {
    "passed": "Passed",
    "wrong": "Not yet",
    "crashed": "Crashed",
    "timed_out": "Timed out",
    "unattempted": "Not started",
}
_LONGEST_DETAIL = 600
STUCK = "Look for a loop with no way out, a long sleep, or an await that never ends."


@dataclass(frozen=True)
class Verdict:
    exercise: str
    outcome: Outcome
    advice: str = ""
    """The closing sentence. It quotes nothing of the learner's, so mistakes can be counted."""
    details: tuple[tuple[str, str], ...] = ()
    """Labelled lines, such as ("Expected", "the model is offered look_up_order")."""
    printed: str = ""
    """The start of what the answer printed while it was checked."""

    @property
    def message(self) -> str:
        lines = [f"{_HEADLINES[self.outcome]}: {self.exercise}"]
        for label, text in self.details:
            if text := clipped(text, _LONGEST_DETAIL):
                lines.append(f"  {label:<9} {textwrap.indent(text, ' ' * 12)[12:]}")
        return "\n".join([*lines, f"  {self.advice}"] if self.advice else lines)


class CheckFailed(CompanionError):
    def __init__(self, verdict: Verdict) -> None:
        super().__init__(verdict.message)
        self.verdict = verdict


class Wrong(BaseException):
    """Ends a checker. Not an Exception, so no `except` in the SDK or in an answer swallows it."""

    def __init__(self, expected: str, got: str, hint: str) -> None:
        super().__init__(hint)
        self.expected, self.got, self.hint = expected, got, hint
