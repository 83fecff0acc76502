"""Where a room of learners has got to, read from their workspaces' progress files."""

import os
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from companion.course import catalogue, progress
from companion.course.progress import Progress
from companion.render import Composed, Note, Stack, Table, View
from companion.render.errors import CompanionError
from companion.render.text import one_line

STUCK_AFTER_SECONDS = 5 * 60
_LONGEST_TEXT = 300


@dataclass(frozen=True)
class Learner:
    name: str
    results: tuple[Progress, ...]
    trouble: str = ""
    """What could not be read."""

    @property
    def latest(self) -> Progress | None:
        return max(self.results, key=lambda result: result.checked_at, default=None)

    @property
    def passed(self) -> int:
        return sum(result.outcome == "passed" for result in self.results)


@dataclass(frozen=True)
class Room(Composed):
    learners: tuple[Learner, ...]
    now: float

    def failing_for(self, learner: Learner) -> float:
        since = learner.latest.failing_since if learner.latest else None
        return 0 if since is None else max(0, self.now - since)

    def mistakes(self) -> list[tuple[tuple[str, str], int]]:
        """Each (exercise, mistake) that still stands, and how many are making it."""
        results = (result for learner in self.learners for result in learner.results)
        failing = (result for result in results if result.failing_since is not None)
        return Counter((result.exercise, result.mistake) for result in failing).most_common()

    def tables(self) -> list[Table]:
        learners = sorted(self.learners, key=lambda each: (-self.failing_for(each), each.name))
        stuck = sum(self.failing_for(learner) >= STUCK_AFTER_SECONDS for learner in learners)
        header = ("learner", "passed", "on", "state", "last check")
        tables = [Table(header, list(map(self._row, learners)), frozenset(range(stuck)))]
        rows = [
            (str(n), id, one_line(mistake, _LONGEST_TEXT))
            for (id, mistake), n in self.mistakes()[:3]
        ]
        if rows:
            tables.append(Table(("learners", "exercise", "most common mistake"), rows))
        return tables

    def layout(self) -> View:
        return Stack(self.tables()) if self.learners else Note("No workspaces yet.")

    def _row(self, learner: Learner) -> tuple[str, ...]:
        name, latest = one_line(learner.name, _LONGEST_TEXT), learner.latest
        if latest is None:
            return name, "0", "", learner.trouble or "no checks yet", ""
        if latest.failing_since is None:
            state = "passed" if latest.outcome == "passed" else "starting"
        else:
            seconds = self.failing_for(learner)
            verb = "STUCK" if seconds >= STUCK_AFTER_SECONDS else "trying"
            state = f"{verb} for {_duration(seconds)}, attempt {latest.attempts}"
        state += f" ({learner.trouble})" if learner.trouble else ""
        ago = f"{_duration(self.now - latest.checked_at)} ago"
        return name, str(learner.passed), latest.exercise, state, ago


def existing(folders: Iterable[str | os.PathLike[str]]) -> list[Path]:
    paths = [Path(folder).expanduser() for folder in folders]
    if missing := [str(path) for path in paths if not path.is_dir()]:
        raise CompanionError(f"There is no folder {', '.join(missing)}.")
    return paths


def read_room(folders: Iterable[Path]) -> Room:
    """Each folder is a learner's workspace, or holds a workspace for each learner."""
    workspaces = list(dict.fromkeys(each for folder in folders for each in _workspaces(folder)))
    counts = Counter(path.name for path in workspaces)
    names = (
        f"{path.parent.name}/{path.name}" if counts[path.name] > 1 else path.name
        for path in workspaces
    )
    return Room(tuple(map(_learner, names, workspaces)), time.time())


def _workspaces(folder: Path) -> Iterator[Path]:
    folder = folder.expanduser().resolve()
    if os.path.isdir(folder / ".companion") or not os.access(folder, os.R_OK):
        yield folder
    else:
        yield from (path for path in sorted(folder.glob("[!.]*")) if os.path.isdir(path))


def _learner(name: str, workspace: Path) -> Learner:
    try:
        files = {path.stem for path in (workspace / progress.FOLDER).iterdir()}
    except FileNotFoundError:
        return Learner(name, (), "" if (workspace / ".companion").is_dir() else "not a workspace")
    except OSError:
        return Learner(name, (), "folder unreadable")
    ids = [id for chapter in catalogue.chapters() for id in chapter.exercise_ids if id in files]
    results = tuple(result for id in ids if (result := progress.read(workspace, id)))
    unreadable = len(ids) - len(results)
    return Learner(name, results, f"{unreadable} unreadable" if unreadable else "")


def _duration(seconds: float) -> str:
    minutes = int(max(0, seconds) // 60)
    return f"{minutes} min" if minutes < 120 else f"{minutes // 60} h"
