"""Count a class's mistakes, for the board and for the grader's reports."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple


class Slip(NamedTuple):
    """One learner's failed check."""

    learner: str
    exercise: str
    key: str
    """`Verdict.mistake`. Empty in a result that was stored with its wording alone."""
    wording: str
    """`Verdict.summary`."""


@dataclass(frozen=True)
class Mistake:
    exercise: str
    key: str
    wording: str
    """The one that most of these learners saw."""
    learners: tuple[str, ...]


def common_mistakes(slips: Iterable[Slip]) -> list[Mistake]:
    """The commonest first. A slip with no key counts with the others that are worded as it is."""
    slips = list(slips)
    keys = {(slip.exercise, slip.wording): slip.key for slip in slips if slip.key}
    alike: dict[tuple[str, str], list[Slip]] = defaultdict(list)
    for slip in slips:
        key = slip.key or keys.get((slip.exercise, slip.wording), slip.wording)
        alike[slip.exercise, key].append(slip)
    mistakes = (
        Mistake(
            exercise,
            key,
            Counter(slip.wording for slip in group).most_common(1)[0][0],
            tuple(dict.fromkeys(slip.learner for slip in group)),
        )
        for (exercise, key), group in alike.items()
    )
    return sorted(mistakes, key=lambda mistake: -len(mistake.learners))
