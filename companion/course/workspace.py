"""The learner's own copy of the course: made, updated and reset without losing an edit."""

import hashlib
import json
import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from companion.course import catalogue, languages, progress
from companion.course.cells import Unreadable, read_cells
from companion.course.predictions import without_answers
from companion.course.storage import write_atomically, write_json
from companion.render.errors import CompanionError
from companion.render.messages import ENGLISH, plural, tr

FORMAT = 1
MANIFEST = Path(".companion", "manifest.json")
VARIABLE = "COMPANION_WORKSPACE"
"""Names the workspace for a command that is run outside one. Whatever starts JupyterLab sets it."""
SCAFFOLD = Path(__file__).with_name("scaffold")


@dataclass(frozen=True)
class Upgrade:
    """What one upgrade did. Files are named from the workspace: "exercises/04_clone.ipynb"."""

    at: float
    """Seconds since the epoch."""
    added: list[str] = field(default_factory=list)
    renewed: list[str] = field(default_factory=list)
    kept: dict[str, str] = field(default_factory=dict)
    """Each edited file, and the new version that was put beside it."""

    def notes(self) -> Iterator[str]:
        if self.added:
            yield plural("Added {n} file.", "Added {n} files.", len(self.added))
        if self.renewed:
            yield plural(
                "Updated {n} file that you had not edited.",
                "Updated {n} files that you had not edited.",
                len(self.renewed),
            )
        for name, beside in self.kept.items():
            yield tr("Kept your {name}. The new version is {beside}", name=name, beside=beside)


@dataclass
class _Manifest:
    files: dict[str, str] = field(default_factory=dict)
    """The fingerprint of each file as it was last handed out, which tells an edit."""
    editions: dict[str, str] = field(default_factory=dict)
    """The hash of all its bytes then, which tells an upgrade."""
    upgrade: Upgrade | None = None
    language: str = ENGLISH

    def hand_out(self, name: str, content: bytes) -> None:
        with TemporaryDirectory() as folder:
            Path(folder, "file").write_bytes(content)
            self.files[name] = _fingerprint(Path(folder, "file"))
        self.editions[name] = _hash(content)

    def save(self, workspace: Path) -> None:
        write_json(workspace / MANIFEST, {"format": FORMAT, **asdict(self)})


def enclosing(folder: Path) -> Path | None:
    """The workspace that `folder` is in, if any."""
    folder = folder.resolve()
    places = (folder, *folder.parents)
    return next((each for each in places if os.path.isfile(each / MANIFEST)), None)


def chosen(folder: Path | None) -> Path:
    folder = folder or enclosing(Path.cwd()) or Path(os.environ.get(VARIABLE) or "work")
    return folder.expanduser().resolve()


def speak_as(folder: Path | None) -> None:
    """Speak the workspace's language. If this is no workspace, the environment may name one."""
    if folder and os.path.isfile(folder / MANIFEST):
        # Whatever is wrong with it is for the command that needs it to report.
        with suppress(CompanionError, OSError):
            languages.speak(_read_manifest(folder).language)
    else:
        languages.speak(os.environ.get(languages.VARIABLE) or ENGLISH)


def last_upgrade(workspace: Path) -> Upgrade | None:
    """The latest upgrade that changed a file. Making the workspace is not one."""
    return _read_manifest(workspace).upgrade


def update(workspace: Path, language: str | None = None) -> list[str]:
    """Make the workspace or bring it up to date. Returns what the learner should be told."""
    if (workspace / "exercises").resolve() == catalogue.ROOT / "exercises":
        raise CompanionError(
            tr("{folder} holds the course itself. Choose another folder.", folder=workspace)
        )
    manifest, upgrade = _read_manifest(workspace), Upgrade(time.time())
    if not (workspace / MANIFEST).exists():
        language = language or os.environ.get(languages.VARIABLE)
    manifest.language = language or manifest.language
    languages.speak(manifest.language)
    for name, content in _originals().items():
        mine, given = workspace / name, manifest.files.get(name)
        if mine.exists() and manifest.editions.get(name) == _hash(content):
            continue
        manifest.hand_out(name, content)
        unedited = (given, manifest.files[name])
        spares = [path for path in _new_versions(mine) if _fingerprint(path) in unedited]
        for spare in spares:
            spare.unlink()
        if not mine.exists():
            write_atomically(mine, content)
            if not given and (workspace / MANIFEST).exists():
                upgrade.added.append(name)
        elif _fingerprint(mine) in unedited:
            if mine.read_bytes() != content:
                write_atomically(mine, content)
                upgrade.renewed.append(name)
        elif spares or given != manifest.files[name]:
            beside = _unused(mine.with_stem(f"{mine.stem}.new"))
            write_atomically(beside, content)
            upgrade.kept[name] = beside.relative_to(workspace).as_posix()
    if notes := list(upgrade.notes()):
        manifest.upgrade = upgrade
    manifest.save(workspace)
    return notes


def reset(workspace: Path, chapter: catalogue.Chapter) -> Path:
    """Give the chapter a fresh start. Returns the folder that holds what was there before."""
    manifest, originals = _read_manifest(workspace), _notebooks(chapter)
    backup = _unused(workspace / "backups" / f"{chapter.name}-{time.strftime('%Y%m%d-%H%M%S')}")
    backup.mkdir(parents=True)
    leftovers = [progress.path_of(workspace, exercise) for exercise in chapter.exercise_ids]
    leftovers += [path for name in originals for path in _new_versions(workspace / name)]
    for path in [*(workspace / name for name in originals), *leftovers]:
        if path.exists():
            (backup / path.parent.name).mkdir(exist_ok=True)
            shutil.copy2(path, backup / path.parent.name)
    for name, content in originals.items():
        write_atomically(workspace / name, content)
        manifest.hand_out(name, content)
        if manifest.upgrade:
            manifest.upgrade.kept.pop(name, None)
    for path in leftovers:
        path.unlink(missing_ok=True)
    manifest.save(workspace)
    return backup


def _originals() -> dict[str, bytes]:
    """Every file that a workspace is given, by its name there."""
    files: dict[str, bytes] = {}
    for chapter in catalogue.chapters():
        files |= _notebooks(chapter)
    for path in sorted(SCAFFOLD.rglob("*")):
        if path.is_file() and "__pycache__" not in path.parts:
            files[path.relative_to(SCAFFOLD).as_posix()] = path.read_bytes()
    return files


def _notebooks(chapter: catalogue.Chapter) -> dict[str, bytes]:
    return {
        f"notebooks/{chapter.name}.ipynb": without_answers(chapter),
        f"exercises/{chapter.name}.ipynb": chapter.exercises.read_bytes(),
    }


def _read_manifest(workspace: Path) -> _Manifest:
    """A damaged one counts as empty, which is safe: every file that differs then looks edited."""
    try:
        stored = json.loads((workspace / MANIFEST).read_bytes())
        if stored["format"] > FORMAT:
            raise CompanionError(
                tr("A newer release of the course made {folder}. Upgrade first.", folder=workspace)
            )
        upgrade = Upgrade(**stored["upgrade"]) if stored.get("upgrade") else None
        files, editions = dict(stored["files"]), dict(stored.get("editions", {}))
        return _Manifest(files, editions, upgrade, str(stored.get("language", ENGLISH)))
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return _Manifest()


def _fingerprint(path: Path) -> str:
    """For a notebook only the cells' text counts, since running and saving rewrite the rest."""
    try:
        texts = [cell.source.splitlines() for cell in read_cells(path) if cell.source.strip()]
    except Unreadable:
        return _hash(b"\n".join(path.read_bytes().splitlines()))
    return _hash(json.dumps(texts).encode())


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _new_versions(mine: Path) -> list[Path]:
    """What upgrades have put beside an edited file."""
    name = re.compile(rf"{re.escape(mine.stem)}\.new(-\d+)?{re.escape(mine.suffix)}")
    return [path for path in mine.parent.glob("*") if name.fullmatch(path.name)]


def _unused(path: Path) -> Path:
    numbered = (path.with_stem(f"{path.stem}-{n}") if n > 1 else path for n in count(1))
    return next(each for each in numbered if not each.exists())
