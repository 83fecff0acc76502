"""How a learner has fared with each exercise: one small file each, inside a workspace."""

import json
import math
import time
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from companion.course import catalogue
from companion.course.storage import write_json
from companion.render.errors import CompanionError
from companion.render.messages import tr

FORMAT = 2
FOLDER = Path(".companion", "progress")
BREAK_SECONDS = 20 * 60
"""Someone who has checked nothing for this long has stopped working on it."""
_MOST_MISTAKES = 5


@dataclass(frozen=True)
class Progress:
    """Times are seconds since the epoch."""

    exercise: str
    outcome: str = "unattempted"
    """Of the latest attempt. A pass outlasts it: see `passed`."""
    attempts: int = 0
    checked_at: float = 0
    worked_at: float = 0
    """The first pass, or else the latest new attempt. Running old cells again does not move it."""
    failing_since: float | None = None
    """When the present run of failed attempts began. None once the exercise has been passed."""
    passed: bool = False
    saw_solution: bool = False
    """Whether `solution` was called before the first pass."""
    mistakes: list[tuple[str, str]] = field(default_factory=list)
    """The key and wording of each one made before the pass, latest last. Format 1 had no keys."""
    answer: str = ""
    """A fingerprint of the latest attempt."""


def path_of(workspace: Path, exercise: str) -> Path:
    return workspace / FOLDER / f"{exercise}.json"


def read(workspace: Path, exercise: str) -> Progress | None:
    """None if the exercise was never checked, or if its file cannot be understood."""
    try:
        return _load(workspace, exercise)
    except (OSError, CompanionError):
        return None


def read_all(workspace: Path) -> dict[str, Progress]:
    """For every exercise, in the course's order."""
    ids = (id for chapter in catalogue.chapters() for id in chapter.exercise_ids)
    return {id: read(workspace, id) or Progress(id) for id in ids}


def next_up(results: dict[str, Progress]) -> str | None:
    """The first exercise still to pass, from the one last worked on; then those left behind."""
    ordered = list(results.values())
    start = ordered.index(max(ordered, key=lambda result: result.worked_at))
    return next((r.exercise for r in ordered[start:] + ordered[:start] if not r.passed), None)


def record(
    workspace: Path, exercise: str, outcome: str, key: str = "", wording: str = "", answer: str = ""
) -> None:
    """`key` and `wording` are those of a failure's mistake. `answer` tells attempts apart."""
    before, now = _load(workspace, exercise) or Progress(exercise), time.time()
    after = replace(before, checked_at=now)
    if outcome != "unattempted":
        after = replace(after, outcome=outcome, attempts=before.attempts + 1, answer=answer)
    if before.passed or outcome == "unattempted":
        pass
    elif outcome == "passed":
        after = replace(after, passed=True, worked_at=now, failing_since=None)
    else:
        goes_on = now - before.checked_at < BREAK_SECONDS
        is_repeat = answer == before.answer and before.mistakes[-1:] == [(key, wording)]
        others = [(k, w) for k, w in before.mistakes if k != key and w != wording]
        after = replace(
            after,
            worked_at=before.worked_at if is_repeat else now,
            failing_since=(goes_on and before.failing_since) or now,
            mistakes=[*others, (key, wording)][-_MOST_MISTAKES:],
        )
    _save(workspace, after)


def record_solution(workspace: Path, exercise: str) -> None:
    before = _load(workspace, exercise) or Progress(exercise)
    if not before.passed:
        _save(workspace, replace(before, saw_solution=True, checked_at=time.time()))


def _save(workspace: Path, result: Progress) -> None:
    write_json(path_of(workspace, result.exercise), {"format": FORMAT, **asdict(result)})


def _load(workspace: Path, exercise: str) -> Progress | None:
    """Raises where the file may hold a pass that this release cannot read, so that it is kept."""
    try:
        data = json.loads(path_of(workspace, exercise).read_bytes())
        if data["format"] > FORMAT:
            raise CompanionError(tr("A newer release of the course wrote this exercise's record."))
        data = _from_format_1(data) if data["format"] == 1 else data
        since = data["failing_since"]
        return Progress(
            exercise=exercise,
            outcome=str(data["outcome"]),
            attempts=int(data["attempts"]),
            checked_at=_moment(data["checked_at"]),
            worked_at=_moment(data["worked_at"]),
            failing_since=None if since is None else _moment(since),
            passed=bool(data["passed"]),
            saw_solution=bool(data["saw_solution"]),
            mistakes=[(str(key), str(wording)) for key, wording in data["mistakes"]],
            answer=str(data["answer"]),
        )
    except (FileNotFoundError, ValueError, KeyError, TypeError, OverflowError, RecursionError):
        return None


def _from_format_1(data: dict[str, Any]) -> dict[str, Any]:
    return data | {
        "worked_at": 0 if data["outcome"] == "unattempted" else data["checked_at"],
        "passed": data["outcome"] == "passed",
        "saw_solution": False,
        "mistakes": [] if data["failing_since"] is None else [("", data["mistake"])],
        "answer": "",
    }


def _moment(value: Any) -> float:
    if not math.isfinite(value):
        raise ValueError(value)
    return float(value)
