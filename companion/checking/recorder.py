"""Keep a learner's results in their workspace, and say so when that cannot be done."""

import hashlib
from collections.abc import Callable
from pathlib import Path

from companion.checking import front_end
from companion.checking.outcomes import Verdict
from companion.course import home, progress
from companion.course.whereabouts import present_workspace
from companion.render.errors import CompanionError
from companion.render.messages import tr


def record(verdict: Verdict, source: str) -> None:
    """`source` is the text of the answer's cell, where that is known."""
    answer = hashlib.sha256(source.encode(errors="replace")).hexdigest()[:12]
    result = (verdict.exercise, verdict.outcome, verdict.mistake, verdict.summary, answer)
    if folder := present_workspace():
        _keep(folder, lambda: progress.record(folder, *result))
    elif front_end.attended():
        front_end.notice(
            tr(
                "This result was not recorded, because this notebook is not in a workspace. "
                "The command 'companion start' makes one."
            )
        )


def record_solution(exercise_id: str) -> None:
    if folder := present_workspace():
        _keep(folder, lambda: progress.record_solution(folder, exercise_id))


def _keep(folder: Path, write: Callable[[], None]) -> None:
    try:
        write()
    except (OSError, CompanionError) as error:
        why = getattr(error, "strerror", None) or error
        front_end.notice(tr("This result was not recorded in your workspace. {why}", why=why))
        return
    try:
        home.write(folder)
    except OSError as error:
        front_end.notice(tr("Your home page could not be updated. {why}", why=error.strerror))
