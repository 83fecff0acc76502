"""Give learners who share a name different ones, for the board and for the grader's reports."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import takewhile


def shared_start(lists: Iterable[Sequence[str]]) -> int:
    """How many parts they all begin with."""
    return len(list(takewhile(lambda parts: len(set(parts)) == 1, zip(*lists, strict=False))))


def told_apart(paths: Sequence[tuple[str, ...]]) -> list[str]:
    """Each path's last part. Equal ones get their folders from where they differ, or a number."""
    names = []
    uses: Counter[str] = Counter()
    for path in paths:
        shared = shared_start(each[:-1] for each in paths if each[-1] == path[-1])
        name = "/".join(path[shared:])
        uses[name] += 1
        names.append(f"{name} #{uses[name]}" if uses[name] > 1 else name)
    return names
