"""Generate a language's notebooks and pages: the English ones, with their prose replaced."""

import posixpath
import re
from dataclasses import replace
from functools import cache
from pathlib import Path
from urllib.parse import unquote

import nbformat
from nbformat import NotebookNode

from companion.authoring.derive import exercises_from
from companion.authoring.translation import passages
from companion.authoring.translation.catalogues import Catalogues
from companion.authoring.translation.passages import Passage
from companion.course import catalogue
from companion.course.cells import read_cells
from companion.render.messages import ENGLISH


class Edition:
    def __init__(self, language: str) -> None:
        self.language, self._catalogues = language, Catalogues(language)
        self._folder = catalogue.TRANSLATIONS / language
        self._anchors = cache(self._find_anchors)

    def notebooks(self, name: str) -> dict[Path, NotebookNode]:
        """A chapter's three. The lesson keeps the outputs that it has; the others have none."""
        english = catalogue.Chapter(name, ENGLISH)
        ours = replace(english, language=self.language)
        lesson, solutions = self._translated(english.lesson), self._translated(english.solutions)
        before = nbformat.read(ours.lesson, 4).cells if ours.lesson.exists() else []
        ran = {cell.id: cell for cell in before if cell.cell_type == "code"}
        for cell in lesson.cells:
            if cell.id in ran and ran[cell.id].source == cell.source:
                cell.outputs = ran[cell.id].outputs
        for cell in solutions.cells:
            if cell.cell_type == "code":
                cell.outputs, cell.execution_count = [], None
        exercises = exercises_from(solutions)
        return {ours.lesson: lesson, ours.solutions: solutions, ours.exercises: exercises}

    def pages(self) -> dict[Path, str]:
        return {self._folder / page: self._page(page) for page in passages.PAGES}

    def _translated(self, path: Path) -> NotebookNode:
        notebook: NotebookNode = nbformat.read(path, 4)
        prose = passages.of_notebook(path)

        def follow(link: re.Match[str]) -> str:
            target = (path.parent / link[1]).resolve() if link[1] else path
            return f"]({link[1]}#{self._anchors(target).get(unquote(link[2]), link[2])})"

        for cell in notebook.cells:
            if cell.id in prose:
                text = self._catalogues.text(prose[cell.id])
                cell.source = re.sub(r"\]\(([^):#]*)#([^)]+)\)", follow, text)
        return notebook

    def _find_anchors(self, path: Path) -> dict[str, str]:
        """JupyterLab's anchor for a heading is its text, so a translated heading has a new one."""
        if path.parent.name == "exercises":
            path = path.parents[1] / "solutions" / path.name
        prose, anchors = passages.of_notebook(path), {}
        for cell in (cell for cell in read_cells(path) if cell.id in prose):
            ours = replace(cell, source=self._catalogues.text(prose[cell.id]))
            for (_, old), (_, new) in zip(cell.headings, ours.headings, strict=False):
                anchors[old.replace(" ", "-")] = new.replace(" ", "-")
        return anchors

    def _page(self, page: str) -> str:
        def follow(link: re.Match[str]) -> str:
            here = posixpath.dirname(page)
            target = posixpath.normpath(posixpath.join(here, link[1]))
            if (
                target in passages.PAGES
                or target.endswith(".ipynb")
                and "translations" not in target
            ):
                return link[0]
            return "](" + posixpath.relpath(target, f"translations/{self.language}/{here}")

        blocks = []
        for block in passages.blocks_of(page):
            text = self._catalogues.text(Passage(page, block))
            if heading := re.match(r"#+ (.*)", block):
                anchor = re.sub(r"[^\w -]", "", heading[1]).lower().replace(" ", "-")
                blocks.append(f'<a id="{anchor}"></a>')
            blocks.append(re.sub(r"\]\((?!https?:)([^)#]+)", follow, text))
        return "\n\n".join(blocks) + "\n"
