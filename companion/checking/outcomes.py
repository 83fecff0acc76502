"""What a check can conclude, and how that reads."""

import textwrap
from dataclasses import dataclass, field, replace
from typing import Literal

from rich.cells import cell_len

from companion.render.errors import CompanionError
from companion.render.messages import Hint, phrase, tr
from companion.render.text import clipped, printable

Outcome = Literal["passed", "wrong", "crashed", "timed_out", "unattempted"]

_HEADLINES = {
    "passed": phrase("Passed: {exercise}"),
    "wrong": phrase("Not yet: {exercise}"),
    "crashed": phrase("Crashed: {exercise}"),
    "timed_out": phrase("Timed out: {exercise}"),
    "unattempted": phrase("Not started: {exercise}"),
}
_WHITE_ON = "1;38;2;255;255;255;48;2;"
_COLOURS = {
    "wrong": f"{_WHITE_ON}170;85;0",
    "crashed": f"{_WHITE_ON}190;30;45",
    "timed_out": f"{_WHITE_ON}130;60;180",
    "unattempted": f"{_WHITE_ON}95;105;115",
}
_LONGEST_DETAIL = 600
STUCK = Hint("stuck", "Look for a loop with no way out, a long sleep, or an await that never ends.")


@dataclass(frozen=True)
class Verdict:
    exercise: str
    outcome: Outcome
    advice: str = ""
    """The closing sentence."""
    details: tuple[tuple[str, str], ...] = ()
    """Labelled lines, such as ("Expected", "the model is offered look_up_order")."""
    printed: str = ""
    """The start of what the answer printed while it was checked."""
    mistake: str = ""
    """A key that is the same for everyone who went wrong in this way, in any language."""
    error: str = ""
    """After a crash, the exception in one line."""
    guess: str = field(default="", compare=False)
    """The predictions, when the advice is a hint about one of them."""

    @property
    def summary(self) -> str:
        """One line that tells this mistake from the exercise's others."""
        return self.error or self.advice

    @property
    def message(self) -> str:
        lines = [_HEADLINES[self.outcome](exercise=self.exercise)]
        for label, text in self.details:
            if text := clipped(text, _LONGEST_DETAIL):
                padded = label + " " * (9 - cell_len(label))
                lines.append(f"  {padded} {textwrap.indent(text, ' ' * 12)[12:]}")
        return printable("\n".join([*lines, f"  {self.advice}"] if self.advice else lines))


def failure(outcome: Outcome, hint: Hint, *details: tuple[str, str]) -> Verdict:
    """A verdict that does not yet say which exercise it is about."""
    return Verdict("", outcome, str(hint), details, mistake=hint.key)


class CheckFailed(CompanionError):
    def __init__(self, verdict: Verdict, coloured: bool = False) -> None:
        super().__init__(verdict.message)
        self.verdict, self._coloured = verdict, coloured

    def _render_traceback_(self) -> list[str]:
        headline, *rest = super()._render_traceback_()
        if self._coloured:
            headline = f"\x1b[{_COLOURS[self.verdict.outcome]}m {headline} \x1b[0m"
        return [headline, *rest]


class Wrong(BaseException):
    """Ends a checker. Not an Exception, so no `except` in the SDK or in an answer swallows it."""

    def __init__(self, expected: str, got: str, hint: Hint, guess: str = "") -> None:
        super().__init__(str(hint))
        verdict = failure("wrong", hint, (tr("Expected"), expected), (tr("Got"), got))
        self.verdict = replace(verdict, guess=guess)
