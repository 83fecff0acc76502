"""Pick the learner's own lines out of a stack."""

import site
import sysconfig
from collections.abc import Iterable
from pathlib import Path
from traceback import FrameSummary

_NOT_THE_LEARNERS = (
    str(Path(__file__).parents[1]),
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
    site.getusersitepackages(),
    "<frozen",
    "<string>",
)


def own_lines(stack: Iterable[FrameSummary]) -> str:
    """The innermost three at most, with no path: a cell's file name means nothing to its author."""
    lines = dict.fromkeys(
        f"{frame.name}, line {frame.lineno}: {frame.line}".removesuffix(": ")
        for frame in stack
        if not frame.filename.startswith(_NOT_THE_LEARNERS)
    )
    return "\n".join(list(lines)[-3:])
