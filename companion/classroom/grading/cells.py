"""Read a notebook's cells, whichever editor saved it. Outputs and tags are left behind."""

import json
import re
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from companion.render.errors import CompanionError

MOST_MEGABYTES = 20
MOST_CELLS = 1000

_CHECK_CALL = re.compile(r"""^[^#\n]*?\bcheck\(\s*(?:exercise_id\s*=\s*)?["']([\w-]+)["']""", re.M)
_DEFINITION = re.compile(
    r"^(?:(?:async +)?def +(\w+)|class +(\w+)|(\w[\w, ]*)(?::[^=\n]*)?=(?!=))", re.M
)


class Unreadable(CompanionError):
    pass


@dataclass(frozen=True)
class Cell:
    id: str
    is_code: bool
    source: str
    number: int = 0
    """Its place among the hand-in's cells, from 1."""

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
        return _CHECK_CALL.findall(self.source) if self.is_code else []

    @cached_property
    def defines(self) -> set[str]:
        """Its top-level names. By pattern, because a cell with a syntax error has no tree."""
        found = _DEFINITION.findall(self.source) if self.is_code else []
        return {name for groups in found for name in re.findall(r"\w+", "".join(groups))}


def read_cells(path: Path) -> tuple[Cell, ...]:
    """Raises Unreadable with a reason that can follow the file's name."""
    try:
        if path.stat().st_size > MOST_MEGABYTES * 2**20:
            raise Unreadable(f"is over the limit of {MOST_MEGABYTES} MB. Clear its outputs")
        content = path.read_bytes()
        if not content.strip():
            raise Unreadable("is empty")
        cells = json.loads(content)["cells"]
        if len(cells) > MOST_CELLS:
            raise Unreadable(f"is over the limit of {MOST_CELLS} cells")
        return tuple(_cell(cell, number) for number, cell in enumerate(cells, 1))
    except OSError as error:
        raise Unreadable(f"cannot be opened: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise Unreadable("is damaged: it is not UTF-8 text") from error
    except (ValueError, RecursionError) as error:
        raise Unreadable(f"is damaged: it is not valid JSON ({error})") from error
    except (KeyError, TypeError) as error:
        raise Unreadable("is damaged: it does not hold the cells of a format 4 notebook") from error


course_cells = cache(read_cells)


def code_of(cells: tuple[Cell, ...]) -> tuple[str, ...]:
    """Equal for two notebooks that would do the same."""
    return tuple(cell.gist for cell in cells if cell.is_code and cell.gist)


def _cell(cell: Any, number: int) -> Cell:
    source = re.sub(r"\r\n?", "\n", "".join(cell["source"]))
    return Cell(str(cell.get("id", "")), cell["cell_type"] == "code", source, number)
