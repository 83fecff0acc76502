"""What `explain_schema` returns, and how it is shown."""

from dataclasses import dataclass, field
from typing import Literal

from companion.render import Composed, Folded, Note, Stack, Table, View
from companion.schema.comparison import Comparison

Level = Literal["sdk", "api", "warning"]
LABELS: dict[Level, str] = {"sdk": "SDK refuses", "api": "API refuses", "warning": "warning"}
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
        return Stack([self.summary, Folded("The schemas", self.schemas)])

    @property
    def summary(self) -> View:
        """The verdict and the problems, without the schemas."""
        parts: list[View] = [Note(f"{self.name}: {self._verdict()}", strong=True)]
        rows = [
            (each.field or "(whole type)", LABELS[each.level], f"{each.reason}\nFix: {each.fix}")
            for each in self.problems[:_MOST_SHOWN]
        ]
        if rows:
            parts.append(Table(("field", "verdict", "why, and what to do"), rows))
        if len(self.problems) > len(rows):
            parts.append(Note(f"There are {len(self.problems) - len(rows):,} more in .problems."))
        if self.strict:
            parts.append(Note("The API's rules are as documented or reported, and not tested."))
        return Stack(parts)

    def _verdict(self) -> str:
        if not self.sdk_accepts:
            return "the SDK refuses it."
        if any(problem.level == "api" for problem in self.problems):
            return "the SDK accepts it, but it breaks the API's rules."
        if self.strict:
            return "the SDK accepts it, and it keeps to the API's rules."
        if self.schemas.sent is None:
            return "plain text, so no schema is sent."
        return "the SDK accepts it. It is not strict, so the model is not held to it."
