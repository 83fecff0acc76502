"""Choose a learner's notebook for each chapter, and say why their other files are not graded."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from companion.checking.outcomes import Outcome
from companion.classroom.grading.copies import Copy, code_of, telling_words
from companion.classroom.grading.gists import course_cells
from companion.classroom.grading.learners import Learner
from companion.classroom.grading.sites import is_receipt
from companion.course.catalogue import Chapter
from companion.render.messages import all_of, plural, tr

_MOST_NAMES = 20


@dataclass(frozen=True)
class HandIn:
    learner: Learner
    chapter: Chapter
    copy: Copy


@dataclass(frozen=True)
class Absence:
    """Why a learner has nothing that can be graded for a chapter."""

    learner: Learner
    chapter: Chapter
    outcome: Outcome
    reason: str


def find(learner: Learner, chapters: Sequence[Chapter]) -> tuple[list[HandIn | Absence], list[str]]:
    """One entry for each chapter, and sentences on what is missing or is not graded."""
    others = list(_about_others([copy for copy in learner.files if not copy.chapter]))
    copies = {each: [copy for copy in learner.files if copy.chapter == each] for each in chapters}
    missing = [chapter for chapter in chapters if not copies[chapter]]
    if missing and (unasked := [c for c in learner.files if c.chapter and c.chapter not in copies]):
        others.append(tr("Not among the chapters to grade: {files}.", files=listed(unasked)))
    entries: list[HandIn | Absence] = []
    notes: list[str] = []
    unused: list[Copy] = []
    for chapter in chapters:
        if chapter in missing:
            reason = tr("The exercise notebook {file} is missing.", file=chapter.exercises.name)
            entries.append(
                Absence(learner, chapter, "unattempted", " ".join([reason, *others[:5]]))
            )
            continue
        entries.append(entry := _choose(learner, chapter, copies[chapter]))
        if isinstance(entry, HandIn):
            unused += [copy for copy in copies[chapter] if copy.code != entry.copy.code]
        elif entry.outcome == "crashed":
            notes.append(entry.reason)
    if missing:
        numbers = all_of(chapter.number for chapter in missing)
        notes.append(
            plural(
                "Chapter {numbers} is missing.",
                "Chapters {numbers} are missing.",
                len(missing),
                numbers=numbers,
            )
        )
    return entries, [*notes, *_about_unused(unused), *others]


def listed(copies: Sequence[Copy]) -> str:
    names = [copy.name for copy in copies[:_MOST_NAMES]]
    if more := len(copies) - len(names):
        names.append(plural("{n} more file", "{n} more files", more))
    return all_of(names)


def _choose(learner: Learner, chapter: Chapter, copies: list[Copy]) -> HandIn | Absence:
    worked = [copy for copy in copies if copy.worked]
    rivals = [copy for copy in worked if not copy.spare] or worked
    if rivals and not learner.known:
        # ben.ipynb, left blank, is no spare copy of ada.ipynb.
        words = {word for copy in rivals for word in telling_words(copy.name, chapter)}
        blanks = ((c, telling_words(c.name, chapter)) for c in copies if not c.worked)
        rivals += [copy for copy, theirs in blanks if words and theirs and not words & theirs]
    faults = [copy.fault for copy in rivals if copy.fault]
    if len({copy.code for copy in rivals}) > 1:
        reason = plural(
            "There is {n} copy of this chapter: {files}.",
            "There are {n} different copies of this chapter: {files}.",
            len(rivals),
            files=listed(rivals),
        )
        advice = (
            tr("Keep the one that counts.")
            if learner.known
            else tr("Keep one, or give each learner a folder.")
        )
        return Absence(learner, chapter, "crashed", " ".join([reason, advice, *faults[:10]]))
    if faults:
        return Absence(learner, chapter, "crashed", " ".join(faults[:10]))
    # An answer may be where the plan does not look for it, so any edit earns a run.
    blank = code_of(course_cells(chapter.exercises))
    edited = sorted((c for c in copies if c.code != blank), key=lambda copy: copy.spare)
    if rivals or edited:
        return HandIn(learner, chapter, (rivals or edited)[0])
    reason = tr("{file} is as it was given out.", file=copies[0].name)
    return Absence(learner, chapter, "unattempted", reason)


def _about_unused(copies: list[Copy]) -> Iterator[str]:
    if blank := [copy for copy in copies if not copy.worked]:
        yield plural(
            "{files} has no answers in it.",
            "{files} have no answers in them.",
            len(blank),
            files=listed(blank),
        )
    for copy in copies:
        if copy.worked:
            yield tr("{file} is a copy from an upgrade, and was never run.", file=copy.name)


def _about_others(copies: list[Copy]) -> Iterator[str]:
    for copy in copies:
        if copy.fault:
            yield copy.fault
        elif copy.kind == "lesson":
            yield tr("{file} is a lesson, and not its exercises.", file=copy.name)
        elif copy.kind == "notebook":
            yield tr("{file} holds none of the course's exercises.", file=copy.name)
        elif copy.kind == "backups":
            yield tr("{folder} holds what was there before a reset.", folder=copy.name)
    files = [copy for copy in copies if copy.kind == "other" and not copy.fault]
    if files := [copy for copy in files if not is_receipt(copy.name)]:
        yield plural(
            "{files} is not a notebook or a zip.",
            "{files} are not notebooks or zips.",
            len(files),
            files=listed(files),
        )
