"""What the opening page does to the workspace: bring it up to date, pack it and restore it."""

import io
import time
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any

from companion.course import home, languages, workspace
from companion.course.storage import write_atomically
from companion.render import messages
from companion.render.errors import CompanionError
from companion.render.messages import plural, tr

MOST_MEGABYTES = 200
_CLUTTER = {"__MACOSX", ".DS_Store", "__pycache__", ".ipynb_checkpoints", ".git", ".venv"}


def perform(name: str, folder: str, language: str, packed: Any = None) -> dict[str, object]:
    """The reply that chores.js describes."""
    place = Path(folder)
    try:
        languages.speak(language)
        if name == "pack":
            return {"zip": pack(place), "notes": [tr("Your work is in my-work.zip.")]}
        notes = restore(place, packed.to_bytes()) if name == "restore" else update(place, language)
    except CompanionError as error:
        return {"refusal": str(error)}
    return {"notes": notes, "language": messages.language()}


def update(folder: Path, language: str | None = None) -> list[str]:
    notes = workspace.update(folder, language)
    home.write(folder)
    return notes


def pack(folder: Path) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for path in sorted(folder.rglob("*")):
            if path.is_file() and _CLUTTER.isdisjoint(path.parts):
                archive.write(path, path.relative_to(folder))
    return packed.getvalue()


def restore(folder: Path, packed: bytes) -> list[str]:
    """The zip takes the workspace's place. What it replaces or lacks is moved to backups/."""
    files = _workspace_in(packed)
    # A workspace that this release cannot open is refused before anything is touched.
    with TemporaryDirectory() as trial:
        write_atomically(trial / workspace.MANIFEST, files[workspace.MANIFEST.as_posix()])
        try:
            workspace.last_upgrade(Path(trial))
            workspace.speak_as(Path(trial))
        except CompanionError:
            raise CompanionError(
                tr("A newer release of the course made this zip. This site cannot open it.")
            ) from None
    backup = Path("backups", f"before-restore-{time.strftime('%Y%m%d-%H%M%S')}")
    for path in [path for path in folder.rglob("*") if path.is_file()]:
        name = path.relative_to(folder)
        if name.parts[0] != "backups" and files.get(name.as_posix()) != path.read_bytes():
            # Shown by the file browser, and not taken for a second workspace by the grader.
            kept = folder / backup / name.as_posix().replace(".companion/", "records/")
            write_atomically(kept, path.read_bytes())
            path.unlink()
    for inside, content in files.items():
        write_atomically(folder / inside, content)
    notes = [plural("Restored {n} file.", "Restored {n} files.", len(files))]
    if (folder / backup).exists():
        notes.append(tr("What was here before is in {backup}.", backup=backup.as_posix()))
    return notes + update(folder, messages.language())


def _workspace_in(packed: bytes) -> dict[str, bytes]:
    """Its files by name, whether the folder was zipped or only what it holds."""
    try:
        with zipfile.ZipFile(io.BytesIO(packed)) as archive:
            if sum(each.file_size for each in archive.infolist()) > MOST_MEGABYTES * 2**20:
                raise CompanionError(
                    tr("This zip holds over {most} MB, which is the limit.", most=MOST_MEGABYTES)
                )
            entries = {
                path: each
                for each in archive.infolist()
                for path in [PurePosixPath(each.filename.replace("\\", "/"))]
                if not each.is_dir() and _CLUTTER.isdisjoint(path.parts) and ".." not in path.parts
            }
            root = _root_of(list(entries))
            return {
                path.relative_to(root).as_posix(): archive.read(each)
                for path, each in entries.items()
                if path.is_relative_to(root) and not path.is_absolute()
            }
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError):
        raise CompanionError(
            tr("This file is not a zip, or it is damaged or locked with a password.")
        ) from None


def _root_of(paths: list[PurePosixPath]) -> PurePosixPath:
    roots = [path.parents[1] for path in paths if path.match(workspace.MANIFEST.as_posix())]
    if not roots:
        raise CompanionError(
            tr("This zip holds no workspace. Choose one that you downloaded here.")
        )
    if len(roots) > 1:
        raise CompanionError(tr("This zip holds several workspaces. Zip only your own folder."))
    return roots[0]
