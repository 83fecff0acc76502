"""Find each learner's copy of each chapter's exercises."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from companion.checking.outcomes import Outcome
from companion.classroom.grading.cells import Cell, Unreadable, code_of, course_cells, read_cells
from companion.course import catalogue
from companion.course.catalogue import Chapter
from companion.render.errors import CompanionError

MISSING = "is missing."
# A browser or a mail program may add a second ending.
_ENDINGS = (".ipynb", ".ipynb.json", ".ipynb.txt")
_NOT_HANDED_IN = {"backups", "__MACOSX", "__pycache__", "node_modules", "site-packages"}


@dataclass(frozen=True)
class Learner:
    name: str
    folder: Path


@dataclass(frozen=True)
class HandIn:
    learner: Learner
    chapter: Chapter
    path: Path


@dataclass(frozen=True)
class Absence:
    """Why a learner has nothing that can be graded for a chapter."""

    learner: Learner
    chapter: Chapter
    outcome: Outcome
    reason: str


@dataclass(frozen=True)
class _Copy:
    path: Path
    name: str
    code: tuple[str, ...] | None = None
    fault: str = ""


def learners_in(folders: Sequence[Path]) -> list[Learner]:
    """Named after their folders. Where two folders share a name, their parents tell them apart."""
    for folder in folders:
        if not folder.is_dir():
            raise CompanionError(
                f"{folder} is not a folder. Give one folder for each learner, as in hand-ins/*/"
            )
    paths = list(dict.fromkeys(Path(os.path.abspath(folder)) for folder in folders))
    uses = Counter(path.name for path in paths)
    shared = [path.parent for path in paths if uses[path.name] > 1]
    root = os.path.commonpath(shared) if shared else ""
    return [
        Learner(path.relative_to(root).as_posix() if uses[path.name] > 1 else path.name, path)
        for path in paths
    ]


def files_of(learner: Learner) -> Iterator[Path]:
    """Ordinary files, leaving out what is hidden, backed up, installed or the course's own."""
    for parent, folders, names in os.walk(learner.folder):
        skipped = _NOT_HANDED_IN | ({"notebooks", "solutions"} if "exercises" in folders else set())
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in skipped)
        if "pyvenv.cfg" in names:
            folders.clear()
        paths = (Path(parent, name) for name in sorted(names) if name[0] != ".")
        yield from filter(os.path.isfile, paths)


def is_notebook(path: Path) -> bool:
    return path.name.lower().endswith(_ENDINGS)


def find(learner: Learner, chapters: Sequence[Chapter]) -> list[HandIn | Absence]:
    """One entry for each chapter."""
    copies: dict[Chapter | None, list[_Copy]] = defaultdict(list)
    notes = []
    for path in files_of(learner):
        name = path.relative_to(learner.folder).as_posix()
        if path.suffix.lower() == ".zip":
            notes.append(f"{name} has to be unpacked first.")
        elif is_notebook(path):
            try:
                cells = read_cells(path)
                copies[_chapter_of(path, cells)].append(_Copy(path, name, code_of(cells)))
            except Unreadable as fault:
                copies[_named_in(path)].append(_Copy(path, name, fault=f"{name} {fault}."))
    notes += [copy.fault for copy in copies[None] if copy.fault]
    if not os.access(learner.folder, os.R_OK | os.X_OK):
        notes.append("You do not have permission to read the folder.")
    return [_choose(learner, chapter, copies[chapter], notes[:5]) for chapter in chapters]


def _choose(
    learner: Learner, chapter: Chapter, copies: list[_Copy], notes: list[str]
) -> HandIn | Absence:
    if not copies:
        missing = f"The exercise notebook {chapter.name}.ipynb {MISSING}"
        return Absence(learner, chapter, "unattempted", " ".join([missing, *notes]))
    blank = code_of(course_cells(chapter.exercises))
    worked = [copy for copy in copies if copy.code != blank]
    if not worked:
        return Absence(learner, chapter, "unattempted", f"{copies[0].name} is as it was given out.")
    faults = [copy.fault for copy in worked if copy.fault]
    if len({copy.code for copy in worked}) > 1:
        names = " and ".join(copy.name for copy in worked[:10])
        reason = f"There are {len(worked)} different copies of this chapter: {names}. Keep one."
        return Absence(learner, chapter, "crashed", " ".join([reason, *faults[:10]]))
    if faults:
        return Absence(learner, chapter, "crashed", " ".join(faults[:10]))
    return HandIn(learner, chapter, worked[0].path)


def _chapter_of(path: Path, cells: tuple[Cell, ...]) -> Chapter | None:
    """By content first, since a file may be renamed and a lesson has its exercises' name."""
    marks = _marks(cells)
    likeness = {known: len(marks & theirs) for known, theirs in _course_marks().items()}
    chapter, is_lesson = closest = max(likeness, key=likeness.__getitem__)
    checked = any(id in chapter.exercise_ids for cell in cells for id in cell.checks)
    # A scratch notebook may begin with a copy of the set-up cell, so one match settles nothing.
    if likeness[closest] > 1 or checked:
        return None if is_lesson else chapter
    return _named_in(path)


def _marks(cells: tuple[Cell, ...]) -> set[str]:
    ids = {cell.id for cell in cells if cell.id.endswith(("-task", "-answer", "-check"))}
    checks = {id for cell in cells for id in cell.checks}
    return ids | checks | {cell.gist for cell in cells if cell.gist and not cell.checks}


@cache
def _course_marks() -> dict[tuple[Chapter, bool], set[str]]:
    """What each of the course's notebooks has that no other has, by chapter and is-a-lesson."""
    marks = {
        (chapter, path == chapter.lesson): _marks(course_cells(path))
        for chapter in catalogue.chapters()
        for path in (chapter.exercises, chapter.lesson)
    }
    uses = Counter(mark for each in marks.values() for mark in each)
    return {key: {mark for mark in each if uses[mark] == 1} for key, each in marks.items()}


def _named_in(path: Path) -> Chapter | None:
    name = path.name.lower().replace(" ", "_").replace("-", "_")
    return next((chapter for chapter in catalogue.chapters() if chapter.name in name), None)
