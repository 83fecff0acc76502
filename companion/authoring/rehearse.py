"""Try an answer cell against its check, in this process and with no kernel."""

import ast
import asyncio
import inspect
import json
import linecache
import sys
import types
from functools import cache
from pathlib import Path
from typing import Any

from companion.checking.judge import judge
from companion.checking.outcomes import Verdict
from companion.course import catalogue, fences
from companion.course.cells import course_cells
from companion.running.offline import offline


@cache
def _is_cumulative(solutions: Path) -> bool:
    metadata = json.loads(solutions.read_bytes())["metadata"]
    return bool(metadata.get("companion", {}).get("cumulative"))


def cell_source(exercise: str, role: str) -> str:
    cells = course_cells(catalogue.chapter_of(exercise).solutions)
    return next(cell.source for cell in cells if cell.id == f"{exercise}-{role}")


def answer_from(exercise: str, *answer_cells: str) -> object:
    """What the exercise's check cell would be handed after these cells had run."""
    module = types.ModuleType("rehearsal")
    # Dataclasses and Pydantic look up a class's module to resolve its annotations.
    sys.modules[module.__name__] = module
    with offline():
        for number, cell in enumerate([*_groundwork(exercise), *answer_cells]):
            run_cell(cell, f"<cell {number}>", vars(module))
    handed = []
    scope = vars(module) | {"check": lambda _, answer: handed.append(answer)}
    exec(cell_source(exercise, "check"), scope)
    return handed[0]


def rehearse(exercise: str, *answer_cells: str) -> Verdict:
    return judge(exercise, answer_from(exercise, *answer_cells))


def run_cell(source: str, name: str, namespace: dict[str, Any]) -> None:
    linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
    result = eval(compile(source, name, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), namespace)
    if inspect.iscoroutine(result):
        asyncio.run(result)


def _groundwork(exercise: str) -> list[str]:
    """The set-up cells and the exercise's own; in a cumulative notebook, all that comes before."""
    solutions = catalogue.chapter_of(exercise).solutions
    cumulative = _is_cumulative(solutions)
    cells = []
    for cell in course_cells(solutions):
        if cell.id == f"{exercise}-answer":
            break
        needed = cumulative or "setup" in cell.tags or cell.id == f"{exercise}-given"
        if needed and cell.is_code and "check" not in cell.tags:
            cells.append(fences.reference(cell.source))
    return cells
