"""Try an answer cell against its check, in this process and with no kernel."""

import ast
import asyncio
import inspect
import linecache
import sys
import types
from functools import cache
from typing import Any

import nbformat
from nbformat import NotebookNode

from companion.authoring.derive import tags
from companion.checking.judge import judge
from companion.checking.outcomes import Verdict
from companion.course import catalogue, fences
from companion.running.offline import offline


@cache
def solutions_of(chapter: catalogue.Chapter) -> NotebookNode:
    notebook: NotebookNode = nbformat.read(chapter.solutions, 4)
    return notebook


def cell_source(exercise: str, role: str) -> str:
    cells = solutions_of(catalogue.chapter_of(exercise)).cells
    return str(next(cell.source for cell in cells if cell.id == f"{exercise}-{role}"))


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
    notebook = solutions_of(catalogue.chapter_of(exercise))
    cumulative = notebook.metadata.get("companion", {}).get("cumulative", False)
    cells = []
    for cell in notebook.cells:
        if cell.id == f"{exercise}-answer":
            break
        needed = cumulative or "setup" in tags(cell) or cell.id == f"{exercise}-given"
        if needed and cell.cell_type == "code" and "check" not in tags(cell):
            cells.append(fences.reference(cell.source))
    return cells
