"""What a cell says and defines, leaving aside its layout and comments."""

import re
from functools import cache, cached_property
from pathlib import Path

from companion.course import cells

_CHECK_CALL = re.compile(r"""^[^#\n]*?\bcheck\(\s*(?:exercise_id\s*=\s*)?["']([\w-]+)["']""", re.M)
_DEFINITION = re.compile(
    r"^(?:(?:async +)?def +(\w+)|class +(\w+)|(\w[\w, ]*)(?::[^=\n]*)?=(?!=))", re.M
)


class Cell(cells.Cell):
    @cached_property
    def gist(self) -> str:
        """Code without its blank lines and comment lines; of prose, the first line."""
        lines = [line.rstrip() for line in self.source.split("\n") if line.strip()]
        if not self.is_code:
            return "".join(lines[:1])
        return "\n".join(line for line in lines if not line.lstrip().startswith("#"))

    @cached_property
    def checks(self) -> list[str]:
        """The ids of the exercises that it calls `check` for."""
        return _CHECK_CALL.findall(self.source) if self.is_code and "check(" in self.source else []

    @cached_property
    def defines(self) -> set[str]:
        """Its top-level names. By pattern, because a cell with a syntax error has no tree."""
        found = _DEFINITION.findall(self.source) if self.is_code else []
        return {name for groups in found for name in re.findall(r"\w+", "".join(groups))}


def read_cells(path: Path, name: str = "") -> tuple[Cell, ...]:
    return tuple(Cell(**vars(cell)) for cell in cells.read_cells(path, name))


course_cells = cache(read_cells)
