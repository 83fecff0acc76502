"""Write the support desk as a project of the learner's own."""

import shutil
from pathlib import Path

from companion.course.catalogue import ROOT
from companion.render.errors import CompanionError
from companion.render.messages import tr

SERVICE = ROOT / "service"
# What running the service in a clone of the course leaves beside its code.
_LEFTOVERS = shutil.ignore_patterns(
    ".venv", "__pycache__", ".*_cache", "desk.db*", "uv.lock", ".env"
)


def write_project(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise CompanionError(
            tr("{folder} is not an empty folder, so nothing was written.", folder=folder)
        )
    if folder.resolve().is_relative_to(SERVICE):
        raise CompanionError(tr("Choose a folder outside {folder}.", folder=SERVICE))
    # Contents only: the installed course may be read-only, and the learner's copy must not be.
    for source in _files(SERVICE):
        target = folder / source.relative_to(SERVICE)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)


def _files(folder: Path) -> list[Path]:
    names = sorted(path.name for path in folder.iterdir())
    kept = [folder / name for name in names if name not in _LEFTOVERS(str(folder), names)]
    return [file for path in kept for file in (_files(path) if path.is_dir() else [path])]
