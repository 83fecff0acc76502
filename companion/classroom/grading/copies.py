"""Tell what each handed-in file is: which chapter's, and whether anyone has worked on it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Literal

from companion.classroom.grading import sites
from companion.classroom.grading.files import Entry
from companion.classroom.grading.gists import Cell, course_cells, read_cells
from companion.classroom.grading.plan import Check, plan
from companion.course import catalogue, home, workspace
from companion.course.catalogue import Chapter
from companion.course.cells import Unreadable

# A browser or a mail program may add a second ending, and Google Drive may leave none.
_ENDINGS = (".ipynb", ".ipynb.json", ".ipynb.txt")
_OPENING = re.compile(rb'[^{]{0,10}\{\s*"(cells|metadata|nbformat)"')
_UPGRADE = re.compile(r"\.new(-\d+)?(?=\.\w+$)")
_ADDED_BY_PROGRAMS = re.compile(r"\(\d+\)|copy ?(of|\d*)|\.new(-\d+)?|\.(ipynb|json|txt|zip)\b")


@dataclass(frozen=True)
class Copy:
    name: str
    """Its path among the learner's files."""
    path: Path | None
    kind: Literal["exercises", "lesson", "notebook", "backups", "other"]
    chapter: Chapter | None = None
    code: int = 0
    """Equal for two notebooks that would do the same."""
    worked: bool = False
    """It has an answer that is not a starter, or may have and cannot be read."""
    spare: bool = False
    """An upgrade put it beside the learner's own, and they have neither run nor finished it."""
    fault: str = ""


class Survey:
    """Remembers what each file is, and keeps none of its cells."""

    def __init__(self) -> None:
        self._identify, self._is_given = cache(_identify), cache(_is_given)

    def of(self, entries: Iterable[Entry], folder: str = "") -> Iterator[Copy]:
        """Every file among and inside these entries, but for what a workspace is given."""
        for entry in self._without_course_files(list(entries)):
            name = folder + entry.name
            if entry.name == "backups" and entry.inside:
                yield Copy(name, None, "backups")
            elif entry.is_folder and not entry.fault:
                yield from self.of(entry.inside, f"{name}/")
            else:
                yield replace(self._identify(entry), name=name)

    def _without_course_files(self, entries: list[Entry]) -> Iterator[Entry]:
        in_workspace = any(entry.name == "exercises" for entry in entries)
        for entry in entries:
            if in_workspace and entry.name in ("notebooks", "solutions"):
                yield replace(entry, inside=[e for e in entry.inside if not self._is_given(e)])
            elif not in_workspace or _UPGRADE.sub("", entry.name) not in _scaffold():
                yield entry


def telling_words(name: str, chapter: Chapter | None = None) -> set[str]:
    """The words of a path that neither the course nor a program put there: perhaps a person's."""
    own = "/".join(map(sites.own_name, name.split("/"))).lower()
    usual = {"exercises", "work", "untitled", "ch", "chapter"}
    return (
        _words(_ADDED_BY_PROGRAMS.sub(" ", own)) - usual - _words(chapter.name if chapter else "")
    )


def _words(text: str) -> set[str]:
    return set(re.findall(r"\d+|[^\W\d_]+", text))


def _is_given(entry: Entry) -> bool:
    """Of a file in notebooks/ or solutions/, where a learner may also have saved their answers."""
    chapter = _named_in(entry.name)
    if not (chapter and entry.path and _UPGRADE.sub("", entry.name) == chapter.lesson.name):
        return False
    with suppress(Unreadable):
        cells = read_cells(entry.path)
        checked = {id for cell in cells for id in cell.checks} & set(chapter.exercise_ids)
        return not checked or any(
            cell.id == f"{id}-explanation" for cell in cells for id in checked
        )
    return False


@cache
def _scaffold() -> set[str]:
    return {home.PAGE, *(path.name for path in workspace.SCAFFOLD.iterdir())}


def _identify(entry: Entry) -> Copy:
    name, path = entry.name, entry.path
    if path is None or not _is_notebook(name, path):
        return Copy(name, path, "other", worked=entry.is_folder, fault=entry.fault)
    try:
        if entry.fault:
            raise Unreadable(entry.fault)
        cells = read_cells(path, name)
    except Unreadable as fault:
        return Copy(name, path, "notebook", _named_in(name), worked=True, fault=str(fault))
    chapter, is_lesson = _closest(cells) or (_named_in(name), False)
    if is_lesson or not chapter:
        return Copy(name, path, "lesson" if is_lesson else "notebook")
    written = [not step.untouched for step in plan(chapter, cells) if isinstance(step, Check)]
    used = all(written) or any(cell.ran for cell in cells)
    spare = bool(_UPGRADE.search(name)) and not used
    return Copy(name, path, "exercises", chapter, code_of(cells), any(written), spare)


def code_of(cells: Iterable[Cell]) -> int:
    return hash(tuple(cell.gist for cell in cells if cell.is_code and cell.gist))


def _is_notebook(name: str, path: Path) -> bool:
    if name.lower().endswith(_ENDINGS):
        return True
    with suppress(OSError), path.open("rb") as file:
        opening = file.read(4096)
        return bool(_OPENING.match(opening)) and (b'"cell' in opening or b'"nbformat"' in opening)
    return False


def _closest(cells: tuple[Cell, ...]) -> tuple[Chapter, bool] | None:
    """By content, since a file may be renamed and a lesson has its exercises' name."""
    marks = _marks(cells)
    likeness = {known: len(marks & theirs) for known, theirs in _course_marks().items()}
    chapter, _ = closest = max(likeness, key=likeness.__getitem__)
    checked = any(id in chapter.exercise_ids for cell in cells for id in cell.checks)
    # A scratch notebook may begin with a copy of the set-up cell, so one match settles nothing.
    return closest if likeness[closest] > 1 or checked else None


def _marks(cells: tuple[Cell, ...]) -> set[str]:
    ids = {cell.id for cell in cells if cell.id.endswith(("-task", "-answer", "-check"))}
    checks = {id for cell in cells for id in cell.checks}
    return ids | checks | {cell.gist for cell in cells if cell.gist and not cell.checks}


@cache
def _course_marks() -> dict[tuple[Chapter, bool], set[str]]:
    """What each of the course's notebooks has that no other has, by chapter and is-a-lesson."""
    marks = {
        (chapter, path == chapter.lesson): _marks(course_cells(path))
        for chapter in _chapters()
        for path in (chapter.exercises, chapter.lesson)
    }
    uses = Counter(mark for each in marks.values() for mark in each)
    return {key: {mark for mark in each if uses[mark] == 1} for key, each in marks.items()}


_chapters = cache(catalogue.chapters)


def _named_in(name: str) -> Chapter | None:
    name = name.lower().replace(" ", "_").replace("-", "_")
    return next((chapter for chapter in _chapters() if chapter.name in name), None)
