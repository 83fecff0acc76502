"""Derive exercises/ from solutions/, and refresh the saved outputs of lessons and solutions."""

import argparse
import os
import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from nbformat import NotebookNode

from companion.authoring.derive import exercises_from
from companion.course import catalogue, live
from companion.course.storage import write_atomically

_KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}


def build(name: str) -> None:
    chapter = catalogue.Chapter(name)
    _save(exercises_from(nbformat.read(chapter.solutions, 4)), chapter.exercises)
    for path in (chapter.lesson, chapter.solutions):
        _save(executed(path), path)


def executed(path: Path, *, allow_errors: bool = False) -> NotebookNode:
    """The notebook after a run in a fresh kernel, with its outputs as the course saves them."""
    notebook: NotebookNode = nbformat.read(path, 4)
    NotebookClient(
        notebook,
        timeout=120,
        allow_errors=allow_errors,
        record_timing=False,
        store_widget_state=False,
        coalesce_streams=True,
        resources={"metadata": {"path": str(path.parent)}},
    ).execute(env={name: value for name, value in os.environ.items() if name != live.MODEL})
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            for kind in unsaved(output):
                del output.data[kind]
            if output.output_type == "error":
                # A traceback quotes the SDK's source and this machine's paths.
                output.traceback = [f"{output.ename}: {output.evalue}"]
    return notebook


def unsaved(output: NotebookNode) -> list[str]:
    """The forms of an output that only a running kernel shows: the SDK's code, and widgets."""
    return list(output.get("metadata", {}).get("companion", {}).get("unsaved", []))


def _save(notebook: NotebookNode, path: Path) -> None:
    notebook.metadata.update(kernelspec=_KERNEL, language_info={"name": "python"})
    nbformat.validate(notebook)
    write_atomically(path, f"{nbformat.writes(notebook)}\n".encode())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chapters", nargs="*", help="such as 01 (default: all)")
    prefixes = tuple(parser.parse_args().chapters or [""])
    paths = sorted(catalogue.ROOT.glob("solutions/*.ipynb"))
    names = [path.stem for path in paths if path.stem.startswith(prefixes)]
    if not names:
        parser.error("no notebook in solutions/ has such a name")
    for name in names:
        try:
            build(name)
        except CellExecutionError as error:
            sys.exit(f"{name}: {error}")
        print(f"Built {name}")


if __name__ == "__main__":
    main()
