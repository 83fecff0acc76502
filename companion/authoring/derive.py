"""Derive a chapter's exercise notebook from its solutions."""

import copy

from nbformat import NotebookNode

from companion.course import fences


def exercises_from(solutions: NotebookNode) -> NotebookNode:
    notebook = copy.deepcopy(solutions)
    notebook.cells = [cell for cell in notebook.cells if "explanation" not in tags(cell)]
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
        if "answer" in tags(cell):
            cell.source = fences.starter(cell.source)
    return notebook


def tags(cell: NotebookNode) -> list[str]:
    return list(cell.metadata.get("tags", []))
