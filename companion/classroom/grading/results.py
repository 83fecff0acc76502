"""What grading concludes about a class."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from companion.checking.outcomes import Outcome
from companion.classroom.mistakes import Mistake, Slip, common_mistakes
from companion.render.messages import phrase, plural, tr

SIGNS: dict[Outcome, str] = {
    "passed": "+",
    "wrong": "x",
    "crashed": "!",
    "timed_out": "T",
    "unattempted": ".",
}
WORDS = {
    "passed": phrase("passed"),
    "wrong": phrase("wrong"),
    "crashed": phrase("crashed"),
    "timed_out": phrase("timed out"),
    "unattempted": phrase("unattempted"),
}


@dataclass(frozen=True, slots=True)
class Result:
    learner: str
    notebook: str
    exercise: str
    outcome: Outcome
    message: str
    mistake: str = ""
    summary: str = ""
    """These two are the verdict's."""
    graded: bool = True
    """If not, the message is about the whole notebook."""

    @property
    def failed(self) -> bool:
        return self.graded and self.outcome not in ("passed", "unattempted")


@dataclass(frozen=True)
class Sheet:
    """All that concerns one learner."""

    learner: str
    results: Sequence[Result]
    notes: Sequence[str] = ()
    """What is missing, and which of their files were not graded."""
    id: str = ""

    @property
    def chapters(self) -> dict[str, list[Result]]:
        chapters = defaultdict(list)
        for result in self.results:
            chapters[result.notebook].append(result)
        return chapters


@dataclass(frozen=True)
class Grades:
    sheets: Sequence[Sheet]
    notes: Sequence[str] = ()
    """On files that belong to no learner."""
    unclaimed_work: bool = False

    @property
    def results(self) -> list[Result]:
        return [result for sheet in self.sheets for result in sheet.results]

    @property
    def all_passed(self) -> bool:
        return passes(self.results) == len(self.results) and not self.unclaimed_work

    @property
    def not_graded(self) -> list[tuple[str, str]]:
        """Each note, after the name of its learner if it has one."""
        own = [(sheet.learner, note) for sheet in self.sheets for note in sheet.notes]
        return [*(("", note) for note in self.notes), *own]

    @property
    def mistakes(self) -> list[Mistake]:
        failed = (result for result in self.results if result.failed)
        return common_mistakes(Slip(r.learner, r.exercise, r.mistake, r.summary) for r in failed)


def passes(results: Iterable[Result]) -> int:
    return sum(result.outcome == "passed" for result in results)


def score(results: Sequence[Result]) -> str:
    return tr("{passed} of {total}", passed=passes(results), total=len(results))


def summary(results: Sequence[Result]) -> str:
    return plural(
        "{passed} of {n} answer passed.",
        "{passed} of {n} answers passed.",
        len(results),
        passed=passes(results),
    )
