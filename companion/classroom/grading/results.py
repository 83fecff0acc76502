"""What grading concludes about one exercise of one learner."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from companion.checking.outcomes import Outcome


@dataclass(frozen=True, slots=True)
class Result:
    learner: str
    notebook: str
    exercise: str
    outcome: Outcome
    message: str
    advice: str
    """The same sentence for everyone who went wrong in the same way."""


@dataclass(frozen=True)
class Mistake:
    exercise: str
    advice: str
    learners: int


def common_mistakes(results: Iterable[Result], most: int) -> list[Mistake]:
    counts = Counter(
        (result.exercise, result.advice)
        for result in results
        if result.advice and result.outcome not in ("passed", "unattempted")
    )
    return [Mistake(*mistake, learners) for mistake, learners in counts.most_common(most)]
