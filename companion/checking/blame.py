"""Pick the learner's own lines out of a stack."""

import re
import site
import sysconfig
from collections.abc import Iterable
from pathlib import Path
from traceback import FrameSummary

from companion.render.messages import tr
from companion.render.text import one_line

_NOT_THE_LEARNERS = (
    str(Path(__file__).parents[1]),
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
    *filter(None, [site.getusersitepackages()]),
    "<frozen",
    "<string>",
)


def own_lines(stack: Iterable[FrameSummary]) -> str:
    """The innermost three at most, with no path: a cell's file name means nothing to its author."""
    lines = dict.fromkeys(
        tr(
            "{function}, line {number}: {code}",
            function=frame.name,
            number=frame.lineno,
            code=frame.line or "",
        ).removesuffix(": ")
        for frame in stack
        if not frame.filename.startswith(_NOT_THE_LEARNERS)
    )
    return "\n".join(list(lines)[-3:])


def in_brief(error: BaseException) -> str:
    text = error.msg if isinstance(error, SyntaxError) else str(error).partition("\n")[0]
    return f"{type(error).__name__}: {one_line(text or '', 160)}".removesuffix(": ")


def crash_key(error: BaseException) -> str:
    """The same for one slip wherever it is made: `result.output` is "AttributeError:output"."""
    if isinstance(error, AttributeError | NameError) and error.name:
        subject = error.name
    elif isinstance(error, SyntaxError):
        return "SyntaxError"
    elif isinstance(error, KeyError):
        subject = str(error)
    else:
        # Numbers, and the name of the learner's own function, differ from one person to the next.
        subject = re.sub(r"^[\w.<>]+\(\) (?=missing|takes)|0x\w+|\d+", "", str(error))
    return f"{type(error).__name__}:{one_line(subject, 80)}".removesuffix(":")
