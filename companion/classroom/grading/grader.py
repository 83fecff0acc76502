"""Grade a class: one job for each notebook, and one process for each job."""

import atexit
import multiprocessing
import os
import shutil
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache, partial
from itertools import islice
from multiprocessing import forkserver, resource_tracker
from pathlib import Path
from typing import Any

from companion.classroom.grading import handins, isolation
from companion.classroom.grading.cells import MOST_MEGABYTES, Unreadable, read_cells
from companion.classroom.grading.handins import Absence, HandIn, Learner
from companion.classroom.grading.marking import mark
from companion.classroom.grading.plan import plan
from companion.classroom.grading.results import Result
from companion.classroom.grading.supervisor import Conditions, Supervisor
from companion.course.catalogue import Chapter
from companion.render.text import printable

MOST_FILES = 500


def grade(
    learners: Sequence[Learner],
    chapters: Sequence[Chapter],
    *,
    jobs: int,
    seconds: float,
    fork: bool = True,
    on_notebook: Callable[[], object] = lambda: None,
) -> list[Result]:
    """A result for every exercise of every learner, in the order given."""
    conditions = Conditions(_context(fork), seconds)

    def job(entry: HandIn | Absence) -> list[Result]:
        results = _results(entry, conditions)
        on_notebook()
        return results

    entries = (entry for learner in learners for entry in handins.find(learner, chapters))
    with _without_secrets():
        pool = ThreadPoolExecutor(jobs, initializer=_hold_back_interrupts)
        try:
            return [result for results in pool.map(job, entries) for result in results]
        finally:
            conditions.cancelled.set()
            pool.shutdown(cancel_futures=True)


def _results(entry: HandIn | Absence, conditions: Conditions) -> list[Result]:
    result = partial(Result, printable(entry.learner.name), entry.chapter.name)
    ids = entry.chapter.exercise_ids
    if isinstance(entry, Absence):
        return [result(id, entry.outcome, printable(entry.reason), "") for id in ids]
    try:
        steps = plan(entry.chapter, read_cells(entry.path))
    except Unreadable as fault:  # It has changed since it was found.
        return [result(id, "crashed", printable(f"{entry.path.name} {fault}."), "") for id in ids]
    marked = mark(steps, lambda: Supervisor(conditions, partial(_copy_files, entry)))
    verdicts = (marked[id] for id in ids)
    return [
        result(each.exercise, each.outcome, printable(each.message), printable(each.advice))
        for each in verdicts
    ]


def _copy_files(handin: HandIn, root: Path) -> Path:
    """Copy the modules and data that came with the notebook. Returns the copy of its folder."""
    source, copy, room = handin.learner.folder, root / "hand-in", MOST_MEGABYTES * 2**20
    others = (path for path in handins.files_of(handin.learner) if not handins.is_notebook(path))
    for path in islice(others, MOST_FILES):
        with suppress(OSError):
            if (size := path.stat().st_size) <= room:
                room -= size
                (copy / path.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, copy / path.relative_to(source))
    folder = copy / handin.path.parent.relative_to(source)
    folder.mkdir(parents=True, exist_ok=True)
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


@cache
def _context(fork: bool) -> Any:
    if os.name == "posix":
        atexit.register(_stop_servers)
    if not fork or "forkserver" not in multiprocessing.get_all_start_methods():
        return multiprocessing.get_context("spawn")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([f"{__package__}.warm", "companion.cli"])
    return context


def _stop_servers() -> None:
    """Left alone they outlive this process by a moment, and there is no public way to wait."""
    forkserver._forkserver._stop()  # type: ignore[attr-defined]
    resource_tracker._resource_tracker._stop()  # type: ignore[attr-defined]
