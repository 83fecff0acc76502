"""A learner's latest result for each exercise: one small file each, inside a workspace."""

import json
import math
import time
from dataclasses import asdict, dataclass
from pathlib import Path

from companion.course.storage import write_json

FORMAT = 1
FOLDER = Path(".companion", "progress")


@dataclass(frozen=True)
class Progress:
    exercise: str
    outcome: str
    mistake: str
    """One sentence, the same for everyone who went wrong in the same way. Empty after a pass."""
    attempts: int
    checked_at: float
    """Seconds since the epoch."""
    failing_since: float | None
    """When the present run of failed attempts began."""


def path_of(workspace: Path, exercise: str) -> Path:
    return workspace / FOLDER / f"{exercise}.json"


def read(workspace: Path, exercise: str) -> Progress | None:
    """None if the exercise was never checked, or if its file cannot be understood."""
    try:
        data = json.loads(path_of(workspace, exercise).read_bytes())
        since = data["failing_since"]
        progress = Progress(
            exercise=exercise,
            outcome=str(data["outcome"]),
            mistake=str(data["mistake"]),
            attempts=int(data["attempts"]),
            checked_at=float(data["checked_at"]),
            failing_since=None if since is None else float(since),
        )
    except (OSError, ValueError, KeyError, TypeError, OverflowError, RecursionError):
        return None
    has_times = math.isfinite(progress.checked_at + (progress.failing_since or 0))
    return progress if data.get("format") == FORMAT and has_times else None


def record(workspace: Path, exercise: str, outcome: str, mistake: str) -> None:
    before = read(workspace, exercise)
    now = time.time()
    failed = outcome not in ("passed", "unattempted")
    progress = Progress(
        exercise=exercise,
        outcome=outcome,
        mistake=mistake,
        attempts=(before.attempts if before else 0) + (outcome != "unattempted"),
        checked_at=now,
        failing_since=((before and before.failing_since) or now) if failed else None,
    )
    write_json(path_of(workspace, exercise), {"format": FORMAT, **asdict(progress)})
