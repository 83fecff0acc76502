"""The two functions that an exercise notebook calls."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from companion.checking.judge import judge
from companion.checking.outcomes import CheckFailed
from companion.course import catalogue, fences, progress, workspace
from companion.course.cells import course_cells


def check(exercise_id: str, answer: object) -> None:
    """Say that the answer passed, or raise with what went wrong."""
    verdict = judge(exercise_id, answer)
    if verdict.printed:
        print(verdict.printed.rstrip("\n"))
    # Being unable to note a result is no reason to withhold it.
    with suppress(OSError):
        if folder := workspace.enclosing(Path.cwd()):
            progress.record(folder, exercise_id, verdict.outcome, verdict.advice)
    if verdict.outcome != "passed":
        raise CheckFailed(verdict)
    print(verdict.message)


@dataclass(frozen=True, repr=False)
class Solution:
    code: str
    explanation: str

    def __repr__(self) -> str:
        return f"{self.code}\n\n{self.explanation}"

    def _repr_markdown_(self) -> str:
        return f"````python\n{self.code}\n````\n\n{self.explanation}"


def solution(exercise_id: str) -> Solution:
    """The reference answer, and why it works."""
    text = {
        cell.id: cell.source for cell in course_cells(catalogue.chapter_of(exercise_id).solutions)
    }
    code = fences.reference(text[f"{exercise_id}-answer"])
    return Solution(code, text[f"{exercise_id}-explanation"])
