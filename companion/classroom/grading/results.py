"""What grading concludes about one exercise of one learner."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from companion.checking.outcomes import Outcome

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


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


def printable(text: str) -> str:
    """Spell out what would steer a terminal or could not be written as UTF-8."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)
