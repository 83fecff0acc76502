"""Run a lesson's own cells in this process, so that a test can try the code that readers paste."""

import sys
import types
from itertools import takewhile

from companion.authoring.rehearse import run_cell
from companion.course import catalogue
from companion.course.cells import course_cells


def lesson(chapter, *cell_ids):
    """The namespace after the lesson's opening and then these cells."""
    cells = course_cells(catalogue.find_chapter(chapter).lesson)
    opening = takewhile(lambda cell: all(level == 1 for level, _ in cell.headings), cells)
    by_id = {cell.id: cell for cell in cells}
    # Dataclasses and Pydantic look up a class's module to resolve its annotations.
    module = sys.modules["lesson"] = types.ModuleType("lesson")
    for cell in [*opening, *(by_id[id] for id in cell_ids)]:
        if cell.is_code:
            run_cell(cell.source, f"<{cell.id}>", vars(module))
    return vars(module)
