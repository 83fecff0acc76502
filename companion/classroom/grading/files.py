"""See a folder or a zip, and the zips inside it, as one tree of files."""

import lzma
import os
import shutil
import zipfile
import zlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from companion.course.cells import MOST_MEGABYTES
from companion.render.messages import tr

MOST_IN_A_ZIP = (50_000, 1_000)
MOST_IN_ALL = (200_000, 4_000)
"""Files and megabytes."""
MOST_NESTED = 4
_LONGEST_PATH = 50
_NOBODYS_WORK = {"__MACOSX", "__pycache__", "node_modules", "site-packages", "Thumbs.db"}
_UTF8_NAME = 0x800
_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, ValueError)


@dataclass(eq=False)
class Entry:
    """A file, or else a folder or zip with entries of its own."""

    name: str
    path: Path | None = None
    """Where a file's content is."""
    inside: list["Entry"] = field(default_factory=list)
    fault: str = ""
    """A sentence on why it could not be opened."""

    @property
    def is_folder(self) -> bool:
        return self.path is None

    @property
    def stem(self) -> str:
        return self.name[:-4] if _is_zip(self.name) else self.name


class _Refused(Exception):
    pass


class Opener:
    """A zip's files are unpacked under numbers, so no name in it decides where anything goes."""

    def __init__(self, scratch: Path, ignoring: Collection[Path] = ()) -> None:
        self._places = (scratch / str(number) for number in count())
        self._ignoring = {os.path.abspath(path) for path in (scratch, *ignoring)}
        self._files = self._bytes = 0

    def open(self, path: Path) -> Entry:
        """Whatever cannot be opened is an entry with a fault."""
        if not os.path.isdir(path):
            return self._file(path.name, path, depth=0)
        try:
            return Entry(path.name, inside=list(self._listed(path)))
        except OSError as error:
            fault = tr("{file} cannot be opened: {why}.", file=path.name, why=error.strerror)
            return Entry(path.name, fault=fault)

    def _listed(self, folder: Path) -> Iterator[Entry]:
        for path in sorted(folder.iterdir()):
            if _passed_over(path.name) or str(path) in self._ignoring:
                continue
            if os.path.isfile(path):
                yield self.open(path)
            elif os.path.islink(path):
                fault = tr("{file} is a link, which is not followed.", file=path.name)
                yield Entry(path.name, fault=fault)
            elif os.path.isdir(path) and not os.path.exists(path / "pyvenv.cfg"):
                yield self.open(path)

    def _file(self, name: str, path: Path, depth: int) -> Entry:
        if not _is_zip(name):
            return Entry(name, path)
        try:
            with zipfile.ZipFile(path) as archive:
                return self._unpack(name, archive, depth + 1)
        except _Refused as refusal:
            fault = str(refusal)
        except (*_DAMAGE, NotImplementedError) as error:
            fault = tr("{file} cannot be unpacked: {why}.", file=name, why=error)
        return Entry(name, fault=fault)

    def _unpack(self, name: str, archive: zipfile.ZipFile, depth: int) -> Entry:
        folders: dict[tuple[str, ...], Entry] = {(): Entry(name)}

        def folder(parts: tuple[str, ...]) -> Entry:
            if parts not in folders:
                folders[parts] = Entry(parts[-1])
                folder(parts[:-1]).inside.append(folders[parts])
            return folders[parts]

        for parts, member in self._admitted(name, archive, depth):
            if member.filename.endswith(("/", "\\")):
                folder(parts)
            else:
                folder(parts[:-1]).inside.append(self._member(parts[-1], archive, member, depth))
        return folders[()]

    def _member(
        self, name: str, archive: zipfile.ZipFile, member: zipfile.ZipInfo, depth: int
    ) -> Entry:
        place = next(self._places)
        if member.file_size > MOST_MEGABYTES * 2**20 and not _is_zip(name):
            fault = tr("{file} is over the limit of {most} MB.", file=name, most=MOST_MEGABYTES)
            return Entry(name, place, fault=fault)
        with archive.open(member) as source, place.open("wb") as target:
            shutil.copyfileobj(source, target)
        return self._file(name, place, depth)

    def _admitted(
        self, name: str, archive: zipfile.ZipFile, depth: int
    ) -> list[tuple[tuple[str, ...], zipfile.ZipInfo]]:
        """Judged by the zip's table of contents. zipfile reads no more than that declares."""
        if depth > MOST_NESTED:
            raise _Refused(
                tr("{file} is nested over the limit of {most} zips.", file=name, most=MOST_NESTED)
            )
        members = [(_parts(member), member) for member in archive.infolist()]
        if any(".." in parts or len(parts) > _LONGEST_PATH for parts, _ in members):
            raise _Refused(tr("{file} has a path that leaves it or is too deep.", file=name))
        members = [each for each in members if each[0] and not any(map(_passed_over, each[0]))]
        if any(member.flag_bits & 1 for _, member in members):
            raise _Refused(tr("{file} needs a password.", file=name))
        size = sum(member.file_size for _, member in members)
        if _over(len(members), size, MOST_IN_A_ZIP):
            raise _Refused(
                tr(
                    "{file} is over the limit for a zip, {files:,} files and {mb:,} MB.",
                    file=name,
                    files=MOST_IN_A_ZIP[0],
                    mb=MOST_IN_A_ZIP[1],
                )
            )
        if _over(self._files + len(members), self._bytes + size, MOST_IN_ALL):
            raise _Refused(
                tr(
                    "{file} is over the limit for all zips, {files:,} files and {mb:,} MB.",
                    file=name,
                    files=MOST_IN_ALL[0],
                    mb=MOST_IN_ALL[1],
                )
            )
        self._files, self._bytes = self._files + len(members), self._bytes + size
        return sorted(members, key=lambda each: each[0])


def _parts(member: zipfile.ZipInfo) -> tuple[str, ...]:
    name = member.orig_filename
    if not member.flag_bits & _UTF8_NAME:  # macOS writes UTF-8 without saying so.
        name = name.encode("cp437").decode("utf-8", "surrogateescape")
    return tuple(part for part in name.replace("\\", "/").split("/") if part not in ("", "."))


def _over(files: int, size: int, most: tuple[int, int]) -> bool:
    return files > most[0] or size > most[1] * 2**20


def _passed_over(name: str) -> bool:
    return name.startswith(".") or name in _NOBODYS_WORK


def _is_zip(name: str) -> bool:
    return name.lower().endswith(".zip")
