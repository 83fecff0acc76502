"""Grade a class: one job for each notebook, and one process for each job."""

import atexit
import multiprocessing
import os
import shutil
import signal
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from multiprocessing import forkserver, resource_tracker
from pathlib import Path
from typing import Any

from companion.classroom.grading import handins, isolation, sites
from companion.classroom.grading.gists import read_cells
from companion.classroom.grading.handins import Absence, HandIn
from companion.classroom.grading.learners import Roll
from companion.classroom.grading.marking import mark
from companion.classroom.grading.plan import plan
from companion.classroom.grading.results import Grades, Result, Sheet
from companion.classroom.grading.supervisor import Conditions, Supervisor
from companion.course.catalogue import Chapter
from companion.course.cells import MOST_MEGABYTES, Unreadable
from companion.render.messages import plural
from companion.render.text import printable

MOST_FILES = 500


def grade(
    roll: Roll,
    chapters: Sequence[Chapter],
    *,
    jobs: int,
    seconds: float,
    fork: bool = True,
    on_notebook: Callable[[], object] = lambda: None,
) -> Grades:
    """A result for every exercise of every learner, in the order given."""
    found = [handins.find(learner, chapters) for learner in roll.learners]
    entries = [entry for own, _ in found for entry in own]
    to_run = {entry.chapter for entry in entries if isinstance(entry, HandIn)}
    conditions = Conditions(_context(fork, to_run), seconds)

    def job(entry: HandIn | Absence) -> list[Result]:
        results = _results(entry, conditions)
        on_notebook()
        return results

    sheets = []
    with _without_secrets():
        pool = ThreadPoolExecutor(jobs, initializer=_hold_back_interrupts)
        try:
            done = pool.map(job, entries)
            for learner, (_, notes) in zip(roll.learners, found, strict=True):
                results = [result for each in islice(done, len(chapters)) for result in each]
                sheets.append(Sheet(learner.name, results, [*map(printable, notes)], learner.id))
        finally:
            conditions.cancelled.set()
            pool.shutdown(cancel_futures=True)
    return Grades(sheets, _about_strays(roll), any(copy.worked for copy in roll.strays))


def _about_strays(roll: Roll) -> list[str]:
    note = plural(
        "{files} lies among the learners' work and is not in any learner's folder.",
        "{files} lie among the learners' work and are not in any learner's folder.",
        len(roll.strays),
        files=printable(handins.listed(sorted(roll.strays, key=lambda copy: not copy.worked))),
    )
    return [note] if roll.strays else []


def _results(entry: HandIn | Absence, conditions: Conditions) -> list[Result]:
    result = partial(Result, entry.learner.name, entry.chapter.name)
    ids = entry.chapter.exercise_ids
    if isinstance(entry, Absence):
        return [result(id, entry.outcome, printable(entry.reason), graded=False) for id in ids]
    assert entry.copy.path
    try:
        steps = plan(entry.chapter, read_cells(entry.copy.path, entry.copy.name))
    except Unreadable as fault:  # It has changed since it was found.
        return _results(Absence(entry.learner, entry.chapter, "crashed", str(fault)), conditions)
    marked = mark(steps, lambda: Supervisor(conditions, partial(_copy_files, entry)))
    return [
        result(id, each.outcome, printable(each.message), each.mistake, printable(each.summary))
        for id in ids
        for each in [marked[id]]
    ]


def _copy_files(handin: HandIn, root: Path) -> Path:
    """Copy the modules and data that came with the notebook. Returns the copy of its folder."""

    def place(name: str) -> Path:
        # Windows would take a name with a colon for a drive.
        parts = (sites.own_name(part).replace(":", "_") for part in name.split("/"))
        return root.joinpath("hand-in", *(part for part in parts if part != ".."))

    folder, room = place(handin.copy.name).parent, MOST_MEGABYTES * 2**20
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:  # A name in a zip that this system cannot give to a folder.
        return root
    others = (copy for copy in handin.learner.files if copy.kind == "other")
    for copy in islice(others, MOST_FILES):
        with suppress(OSError):
            if copy.path and (size := copy.path.stat().st_size) <= room:
                room -= size
                place(copy.name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(copy.path, place(copy.name))
    return folder


def _hold_back_interrupts() -> None:
    """A process inherits this from its thread, and so cannot die noisily of Ctrl-C as it starts."""
    if os.name == "posix":
        resource_tracker.ensure_running()  # First, because starting it lets the signal through.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])


@contextmanager
def _without_secrets() -> Iterator[None]:
    before = dict(os.environ)
    isolation.drop_secrets()
    # Or the fork server would import from the current folder, which may be a learner's.
    os.environ["PYTHONSAFEPATH"] = "1"
    try:
        yield
    finally:
        del os.environ["PYTHONSAFEPATH"]
        os.environ.update(before)


def _context(fork: bool, chapters: Iterable[Chapter]) -> Any:
    if os.name == "posix":
        atexit.unregister(_stop_servers)
        atexit.register(_stop_servers)
    if not fork or "forkserver" not in multiprocessing.get_all_start_methods():
        return multiprocessing.get_context("spawn")
    context = multiprocessing.get_context("forkserver")
    checkers = (f"companion.chapters.ch{chapter.name}.checks" for chapter in chapters)
    context.set_forkserver_preload([f"{__package__}.warm", "companion.cli", *sorted(checkers)])
    return context


def _stop_servers() -> None:
    """Left alone they outlive this process by a moment, and there is no public way to wait."""
    forkserver._forkserver._stop()  # type: ignore[attr-defined]
    resource_tracker._resource_tracker._stop()  # type: ignore[attr-defined]
