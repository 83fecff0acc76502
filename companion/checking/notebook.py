"""The two functions that an exercise notebook calls."""

import time
from dataclasses import dataclass

from companion.checking import answer_cells, front_end, recorder
from companion.checking.judge import judge
from companion.checking.pacing import Pacer
from companion.course import catalogue, fences
from companion.course.cells import course_cells
from companion.render.messages import tr

answer_cells.follow()
_pacer = Pacer()


class _Interrupted(KeyboardInterrupt):
    def _render_traceback_(self) -> list[str]:
        return [str(self)]


def check(exercise_id: str, answer: object) -> None:
    """Say that the answer passed, or raise with what went wrong."""
    catalogue.chapter_of(exercise_id)
    if already_recorded := answer_cells.unparsed.get(exercise_id):
        front_end.announce(already_recorded)
    try:
        verdict = judge(exercise_id, answer)
    except KeyboardInterrupt:
        raise _Interrupted(
            tr("Interrupted: {exercise}. Nothing was recorded.", exercise=exercise_id)
        ) from None
    if verdict.printed:
        print(verdict.printed.rstrip("\n"))
    recorder.record(verdict, answer_cells.sources.get(exercise_id, ""))
    front_end.announce(_pacer.paced(verdict, time.monotonic()) if front_end.attended() else verdict)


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
    recorder.record_solution(exercise_id)
    return Solution(code, text[f"{exercise_id}-explanation"])
