"""Where a room of learners has got to, read from their workspaces' progress files."""

import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

from companion.classroom.mistakes import Mistake, Slip, common_mistakes
from companion.classroom.names import told_apart
from companion.course import catalogue, progress
from companion.course.progress import Progress
from companion.render.errors import CompanionError
from companion.render.messages import all_of, plural, tr

STUCK_AFTER_SECONDS = 5 * 60
INSTRUCTORS = "instructors"
"""The group that the hub's configuration puts them in."""


class State(IntEnum):
    """In the order in which they need the instructor."""

    STUCK = 0
    TRYING = 1
    QUIET = 2
    STARTING = 3
    PASSED = 4


@dataclass(frozen=True)
class Learner:
    name: str
    state: State = State.STARTING
    seconds: float = 0
    """How long they have been in that state."""
    on: Progress | None = None
    """The exercise that they last did something new with."""
    passed: int = 0
    trouble: str = ""
    """What could not be read."""


@dataclass(frozen=True)
class Room:
    learners: tuple[Learner, ...]
    """Whoever has needed help for longest comes first."""
    now: float
    instructors: tuple[str, ...] = ()

    def names(self, state: State) -> list[str]:
        return [learner.name for learner in self.learners if learner.state is state]

    def mistakes(self) -> list[Mistake]:
        """Those being made now, and first those on which most people are stuck."""
        slips = (
            Slip(learner.name, learner.on.exercise, *learner.on.mistakes[-1])
            for learner in self.learners
            if learner.state <= State.TRYING and learner.on and learner.on.mistakes
        )
        stuck = set(self.names(State.STUCK))
        return sorted(common_mistakes(slips), key=lambda each: -len(stuck & set(each.learners)))


def existing(folders: Iterable[str | os.PathLike[str]]) -> list[Path]:
    paths = [Path(folder).expanduser() for folder in folders]
    if missing := [str(path) for path in paths if not path.is_dir()]:
        raise CompanionError(tr("There is no folder {names}.", names=all_of(missing)))
    return paths


def read_room(folders: Iterable[Path]) -> Room:
    """Each folder is a learner's workspace, or holds a workspace for each learner."""
    paths = list(dict.fromkeys(each for folder in folders for each in _workspaces(folder)))
    names = dict(zip(paths, told_apart([path.parts for path in paths]), strict=True))
    staff = [path for path in paths if _is_an_instructors(path)]
    staff = [] if staff == paths else staff
    now = time.time()
    learners = [_learner(names[path], path, now) for path in paths if path not in staff]
    learners.sort(key=lambda x: (x.state, -x.seconds if x.state <= State.TRYING else 0, x.name))
    return Room(tuple(learners), now, tuple(names[path] for path in staff))


def _workspaces(folder: Path) -> Iterator[Path]:
    folder = folder.expanduser().resolve()
    if os.path.isdir(folder / ".companion") or not os.access(folder, os.R_OK):
        yield folder
    else:
        yield from (path for path in sorted(folder.glob("[!.]*")) if os.path.isdir(path))


def _is_an_instructors(workspace: Path) -> bool:
    """The workspace that the board was started in, or one that an instructor's account has."""
    if sys.platform not in ("win32", "emscripten"):
        import grp

        with suppress(KeyError, OSError):
            owner = workspace.owner()
            if owner in workspace.parts[-2:] and owner in grp.getgrnam(INSTRUCTORS).gr_mem:
                return True
    return Path.cwd().is_relative_to(workspace)


def _learner(name: str, workspace: Path, now: float) -> Learner:
    try:
        files = {path.stem for path in (workspace / progress.FOLDER).iterdir()}
    except FileNotFoundError:
        is_new = (workspace / ".companion").is_dir()
        return Learner(name, trouble="" if is_new else tr("not a workspace"))
    except OSError:
        return Learner(name, trouble=tr("folder unreadable"))
    ids = [id for chapter in catalogue.chapters() for id in chapter.exercise_ids if id in files]
    results = [result for id in ids if (result := progress.read(workspace, id))]
    lost = len(ids) - len(results)
    trouble = plural("{n} file unreadable", "{n} files unreadable", lost) if lost else ""
    if not results:
        return Learner(name, trouble=trouble)
    results.sort(key=lambda result: (result.worked_at, result.checked_at))
    passed = sum(result.passed for result in results)
    return Learner(name, *_state(results, now), results[-1], passed, trouble)


def _state(results: list[Progress], now: float) -> tuple[State, float]:
    *earlier, on = results
    silence = now - max(result.checked_at for result in results)
    if silence >= progress.BREAK_SECONDS:
        return State.QUIET, silence
    if on.failing_since is None:
        return (State.PASSED, now - on.worked_at) if on.passed else (State.STARTING, silence)
    # Time spent on another exercise, before coming back to this one, was not spent stuck here.
    seconds = now - max([on.failing_since, *(result.worked_at for result in earlier)])
    return State.STUCK if seconds >= STUCK_AFTER_SECONDS else State.TRYING, seconds
