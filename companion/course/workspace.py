"""The learner's own copy of the course: made, updated and reset without losing an edit."""

import hashlib
import json
import shutil
import time
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from companion.course import catalogue, progress
from companion.course.storage import write_atomically, write_json
from companion.render.errors import CompanionError

FORMAT = 1
MANIFEST = Path(".companion", "manifest.json")
DEFAULT_HELP = "the workspace (default: the one you are in, or else ./work)"
SCAFFOLD = Path(__file__).with_name("scaffold")


def enclosing(folder: Path) -> Path | None:
    """The workspace that `folder` is in, if any."""
    folder = folder.resolve()
    return next((each for each in (folder, *folder.parents) if (each / MANIFEST).is_file()), None)


def chosen(folder: Path | None) -> Path:
    return (folder or enclosing(Path.cwd()) or Path("work")).expanduser().resolve()


def update(workspace: Path) -> list[str]:
    """Make the workspace or bring it up to date. Returns what the learner should be told."""
    if (workspace / "exercises").resolve() == catalogue.ROOT / "exercises":
        raise CompanionError(f"{workspace} holds the course itself. Choose another folder.")
    given = _read_manifest(workspace)
    notes = []
    for name, original in _originals():
        mine, latest = workspace / name, _fingerprint(original)
        if not mine.exists():
            write_atomically(mine, original.read_bytes())
        elif latest not in (given.get(name), _fingerprint(mine)):
            if _fingerprint(mine) == given.get(name):
                write_atomically(mine, original.read_bytes())
                notes.append(f"Updated {name}.")
            else:
                beside = _put_beside(mine, original)
                notes.append(f"Kept your {name}. The course's version is beside it: {beside.name}")
        given[name] = latest
    write_json(workspace / MANIFEST, {"format": FORMAT, "files": given})
    return notes


def reset(workspace: Path, chapter: catalogue.Chapter) -> Path:
    """Give the chapter a fresh start. Returns the folder that holds what was there before."""
    given = _read_manifest(workspace)
    stem = f"{chapter.name}-{time.strftime('%Y%m%d-%H%M%S')}"
    backup = next(path for path in _numbered(workspace / "backups" / stem) if not path.exists())
    backup.mkdir(parents=True)
    originals = {_name(path): path for path in (chapter.lesson, chapter.exercises)}
    results = [progress.path_of(workspace, exercise) for exercise in chapter.exercise_ids]
    for path in [*(workspace / name for name in originals), *results]:
        if path.exists():
            (backup / path.parent.name).mkdir(exist_ok=True)
            shutil.copy2(path, backup / path.parent.name)
    for name, original in originals.items():
        write_atomically(workspace / name, original.read_bytes())
        given[name] = _fingerprint(original)
    for path in results:
        path.unlink(missing_ok=True)
    write_json(workspace / MANIFEST, {"format": FORMAT, "files": given})
    return backup


def _originals() -> Iterator[tuple[str, Path]]:
    for chapter in catalogue.chapters():
        yield from ((_name(path), path) for path in (chapter.lesson, chapter.exercises))
    for path in sorted(SCAFFOLD.rglob("*")):
        if path.is_file() and "__pycache__" not in path.parts:
            yield path.relative_to(SCAFFOLD).as_posix(), path


def _name(notebook: Path) -> str:
    return notebook.relative_to(catalogue.ROOT).as_posix()


def _read_manifest(workspace: Path) -> dict[str, str]:
    """The fingerprint of each file as it was last handed out.

    A damaged manifest counts as empty, which is safe: every file that differs then looks edited.
    """
    try:
        manifest = json.loads((workspace / MANIFEST).read_bytes())
        if manifest["format"] > FORMAT:
            raise CompanionError(f"A newer release of the course made {workspace}. Upgrade first.")
        return dict(manifest["files"])
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return {}


def _fingerprint(path: Path) -> str:
    """For a notebook only the cells' text counts, since running and saving rewrite the rest."""
    content = path.read_bytes()
    try:
        sources = ("".join(cell["source"]) for cell in json.loads(content)["cells"])
        content = json.dumps([text.splitlines() for text in sources if text.strip()]).encode()
    except (ValueError, KeyError, TypeError):
        content = b"\n".join(content.splitlines())
    return hashlib.sha256(content).hexdigest()


def _put_beside(mine: Path, original: Path) -> Path:
    places = _numbered(mine.with_stem(f"{mine.stem}.new"))
    latest = _fingerprint(original)
    beside = next(path for path in places if not path.exists() or _fingerprint(path) == latest)
    if not beside.exists():
        write_atomically(beside, original.read_bytes())
    return beside


def _numbered(path: Path) -> Iterator[Path]:
    yield path
    yield from (path.with_stem(f"{path.stem}-{number}") for number in count(2))
