"""What `explain_schema` returns, and how it is shown."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from companion.render import Composed, Folded, Note, Stack, Table, View
from companion.render.messages import phrase, plural, tr
from companion.schema.comparison import Comparison

Level = Literal["sdk", "api", "warning"]
LABELS: dict[Level, Callable[[], str]] = {
    "sdk": phrase("SDK refuses"),
    "api": phrase("API refuses"),
    "warning": phrase("warning"),
}
_MOST_SHOWN = 50


@dataclass(frozen=True)
class Problem:
    field: str
    """Python names joined by dots, or "" for the type as a whole."""
    level: Level
    reason: str
    fix: str


@dataclass(frozen=True)
class Report(Composed):
    name: str
    sdk_accepts: bool
    problems: tuple[Problem, ...]
    strict: bool
    """False for plain text and for a non-strict schema, to which the API's rules do not apply."""
    schemas: Comparison = field(repr=False)

    def layout(self) -> View:
        if not (self.schemas.pydantic or self.schemas.sent):
            return self.summary
        return Stack([self.summary, Folded(tr("The schemas"), self.schemas)])

    @property
    def summary(self) -> View:
        """The verdict and the problems, without the schemas."""
        parts: list[View] = [Note(self._verdict(), strong=True)]
        rows = [
            (
                each.field or tr("(whole type)"),
                LABELS[each.level](),
                tr("{reason}\nFix: {fix}", reason=each.reason, fix=each.fix),
            )
            for each in self.problems[:_MOST_SHOWN]
        ]
        if rows:
            parts.append(Table((tr("field"), tr("verdict"), tr("why, and what to do")), rows))
        if rest := len(self.problems) - len(rows):
            more = plural(
                "There is {n:,} more in .problems.", "There are {n:,} more in .problems.", rest
            )
            parts.append(Note(more))
        if self.strict:
            parts.append(Note(tr("The API's rules are as documented or reported, and not tested.")))
        return Stack(parts)

    def _verdict(self) -> str:
        if not self.sdk_accepts:
            return tr("{type}: the SDK refuses it.", type=self.name)
        if any(problem.level == "api" for problem in self.problems):
            return tr("{type}: the SDK accepts it, but it breaks the API's rules.", type=self.name)
        if self.strict:
            return tr(
                "{type}: the SDK accepts it, and it keeps to the API's rules.", type=self.name
            )
        if self.schemas.sent is None:
            return tr("{type}: plain text, so no schema is sent.", type=self.name)
        return tr(
            "{type}: the SDK accepts it. It is not strict, so the model is not held to it.",
            type=self.name,
        )
