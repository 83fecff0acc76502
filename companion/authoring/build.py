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
from companion.authoring.translation.edition import Edition
from companion.course import catalogue, languages, live
from companion.course.storage import write_atomically
from companion.render.messages import ENGLISH

_KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}


def build(name: str, language: str = ENGLISH) -> None:
    chapter = catalogue.Chapter(name, language)
    if language != ENGLISH:
        return _save(executed(chapter.lesson, language=language), chapter.lesson)
    _save(exercises_from(nbformat.read(chapter.solutions, 4)), chapter.exercises)
    for path in (chapter.lesson, chapter.solutions):
        _save(executed(path), path)


def write_prose(language: str) -> None:
    """For every chapter, because a link may lead to a heading in another."""
    edition = Edition(language)
    for chapter in catalogue.chapters(language):
        for path, notebook in edition.notebooks(chapter.name).items():
            _save(notebook, path)
    for path, text in edition.pages().items():
        write_atomically(path, text.encode())


def executed(path: Path, *, allow_errors: bool = False, language: str = ENGLISH) -> NotebookNode:
    """The notebook after a run in a fresh kernel, with its outputs as the course saves them."""
    notebook: NotebookNode = nbformat.read(path, 4)
    environment = {name: value for name, value in os.environ.items() if name != live.MODEL}
    NotebookClient(
        notebook,
        timeout=120,
        allow_errors=allow_errors,
        record_timing=False,
        store_widget_state=False,
        coalesce_streams=True,
        resources={"metadata": {"path": str(path.parent)}},
    ).execute(env=environment | {languages.VARIABLE: language})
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
    parser.add_argument("--language", choices=languages.known(), help="only this (default: all)")
    args = parser.parse_args()
    prefixes = tuple(args.chapters or [""])
    paths = sorted(catalogue.ROOT.glob("solutions/*.ipynb"))
    names = [path.stem for path in paths if path.stem.startswith(prefixes)]
    if not names:
        parser.error("no notebook in solutions/ has such a name")
    for language in [args.language] if args.language else languages.known():
        if language != ENGLISH:
            write_prose(language)
        for name in names:
            try:
                build(name, language)
            except CellExecutionError as error:
                sys.exit(f"{name}: {error}")
            print(f"Built {name}" if language == ENGLISH else f"Built {name} in {language}")


if __name__ == "__main__":
    main()
