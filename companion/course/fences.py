"""Split a solution's answer cell into the reference answer and the learner's starter.

given code, which both keep
# --- answer
the reference answer
# --- starter
# the starter, commented out
# --- end
"""

import re

_FENCED = re.compile(
    r"^ *# --- answer\n(?P<answer>.*?)^ *# --- starter\n(?P<starter>.*?)^ *# --- end$\n?",
    re.M | re.S,
)


def reference(cell: str) -> str:
    return _FENCED.sub(lambda block: block["answer"], cell).rstrip()


def starter(cell: str) -> str:
    if not _FENCED.search(cell):
        raise ValueError(f"This answer cell has no complete set of fences:\n{cell}")
    return _FENCED.sub(
        lambda block: re.sub(r"(?m)^ *#$|^( *)# ?", r"\1", block["starter"]), cell
    ).rstrip()


def answer_lines(cell: str) -> set[int]:
    """The lines of `reference(cell)`, counted from 1, that the learner has to write."""
    lines: set[int] = set()
    for block in _FENCED.finditer(cell):
        first = _FENCED.sub(lambda each: each["answer"], cell[: block.start()]).count("\n") + 1
        lines.update(range(first, first + block["answer"].count("\n")))
    return lines
