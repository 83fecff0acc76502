"""Give learners who share a name different ones, for the board and for the grader's reports."""

import os
from collections import Counter
from collections.abc import Sequence


def told_apart(paths: Sequence[tuple[str, ...]]) -> list[str]:
    """Each path's last part. Equal ones get their folders from where they differ, or a number."""
    names = []
    uses: Counter[str] = Counter()
    for path in paths:
        shared = os.path.commonprefix([each[:-1] for each in paths if each[-1] == path[-1]])
        name = "/".join(path[len(shared) :])
        uses[name] += 1
        names.append(f"{name} #{uses[name]}" if uses[name] > 1 else name)
    return names
