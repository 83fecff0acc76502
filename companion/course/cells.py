"""Read a notebook's cells, whichever editor saved it.

Plain JSON, because importing nbformat would double the time of `companion status`.
"""

import json
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from companion.render.errors import CompanionError
from companion.render.messages import tr

MOST_MEGABYTES = 20
MOST_CELLS = 1000


class Unreadable(CompanionError):
    pass


@dataclass(frozen=True)
class Cell:
    id: str
    kind: str
    """ "code", "markdown" or "raw"."""
    source: str
    tags: tuple[str, ...] = ()
    number: int = 0
    """Its place in the notebook, from 1."""
    ran: bool = False
    """It was saved with an execution count."""

    @property
    def is_code(self) -> bool:
        return self.kind == "code"

    @property
    def headings(self) -> list[tuple[int, str]]:
        """The level of each, and its text as it is displayed."""
        prose = re.sub(r"(?ms)^```.*?^```", "", self.source) if self.kind == "markdown" else ""
        found = re.findall(r"(?m)^(#+) (.*\S)", prose.replace("`", ""))
        return [(len(marks), text) for marks, text in found]


def read_cells(path: Path, name: str = "") -> tuple[Cell, ...]:
    """Raises Unreadable, with a sentence that calls the file `name` or else by its own name."""
    file = name or path.name
    try:
        if path.stat().st_size > MOST_MEGABYTES * 2**20:
            raise Unreadable(
                tr(
                    "{file} is over the limit of {most} MB. Clear its outputs.",
                    file=file,
                    most=MOST_MEGABYTES,
                )
            )
        content = path.read_bytes()
        if not content.strip():
            raise Unreadable(tr("{file} is empty.", file=file))
        cells = json.loads(content)["cells"]
        if len(cells) > MOST_CELLS:
            raise Unreadable(
                tr("{file} is over the limit of {most} cells.", file=file, most=MOST_CELLS)
            )
        return tuple(_cell(cell, number) for number, cell in enumerate(cells, 1))
    except OSError as error:
        reason = tr("{file} cannot be opened: {why}.", file=file, why=error.strerror)
    except UnicodeDecodeError:
        reason = tr("{file} is damaged: it is not UTF-8 text.", file=file)
    except (ValueError, RecursionError) as error:
        reason = tr("{file} is damaged: it is not valid JSON ({why}).", file=file, why=error)
    except (KeyError, TypeError, AttributeError):
        reason = tr(
            "{file} is damaged: it does not hold the cells of a format 4 notebook.", file=file
        )
    raise Unreadable(reason)


course_cells = cache(read_cells)
"""For the course's own notebooks, which do not change while it runs."""


def _cell(cell: Any, number: int) -> Cell:
    source = re.sub(r"\r\n?", "\n", "".join(cell["source"]))
    tags = tuple(map(str, (cell.get("metadata") or {}).get("tags") or ()))
    ran = cell.get("execution_count") is not None
    return Cell(str(cell.get("id", "")), str(cell["cell_type"]), source, tags, number, ran)
