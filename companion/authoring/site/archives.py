"""Choose the files of each package that a tab needs, and have them compiled, once."""

import hashlib
import json
import os
import re
import zipfile
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib.metadata import distribution, distributions
from pathlib import Path
from tempfile import TemporaryDirectory

import companion
from companion.authoring.site import tools
from companion.authoring.site.downloads import PINS
from companion.course import catalogue

_COMPILER = Path(__file__).with_name("compiler.py")
_MATERIAL = ("notebooks", "exercises", "solutions", "service", "translations")
_UNUSED = re.compile(
    r"(^|/)__pycache__/|\.ipynb_checkpoints/|-linux-gnu\.so$|\.(c|h|a|pxd|pyx)$|/$"
    r"|^companion/material/.*\.(venv|\w+_cache)/|^(numpy|jsonschema|referencing)/(.*/)?tests/"
)
_AT_A_TIME = 12


@dataclass(frozen=True)
class Source:
    name: str
    files: dict[str, bytes]
    suffix: str = ".bin"

    @property
    def modules(self) -> list[str]:
        tops = {name.partition("/")[0].removesuffix(".py") for name in self.files}
        return sorted(filter(str.isidentifier, tops))

    def file_name(self) -> str:
        """It changes with the content, so no cache can hold an old one under it."""
        digest = hashlib.sha256(PINS["pyodide"].encode() + _COMPILER.read_bytes())
        for name, content in sorted(self.files.items()):
            digest.update(f"{name}\0{len(content)}\0".encode() + content)
        return f"{self.name}-{digest.hexdigest()[:16]}{self.suffix}"


def from_wheel(wheel: Path, languages: Iterable[str]) -> Source:
    # Babel knows a thousand locales, in 30 MB.
    other_locale = re.compile(rf"babel/locale-data/(?!(root|{'|'.join(languages)})[._]|LICENSE)")
    files = {name: data for name, data in _unzipped(wheel).items() if not other_locale.match(name)}
    return Source(wheel.name.partition("-")[0].lower(), files)


def standard_library(pyodide: Path) -> Source:
    return Source("python", _unzipped(pyodide / "python_stdlib.zip"), ".zip")


def course() -> Source:
    """The installed package, laid out as its wheel is."""
    folders = {"companion": Path(companion.__file__).parent}
    folders |= {f"companion/material/{name}": catalogue.ROOT / name for name in _MATERIAL}
    files = {
        name: path.read_bytes()
        for inside, folder in folders.items()
        for path in sorted(folder.rglob("*"))
        if path.is_file()
        and not _UNUSED.search(name := f"{inside}/{path.relative_to(folder).as_posix()}")
    }
    installed = distribution("agents-sdk-companion")
    for record in installed.files or []:
        if record.name in ("METADATA", "LICENSE") and record.parts[0].endswith(".dist-info"):
            files[record.as_posix()] = record.read_binary()
    return Source("agents_sdk_companion", files)


def only_on_desktop(bundled: list[Source]) -> list[str]:
    """Modules that are installed here and not in a tab, as a failed import would name them."""

    def modules(files: Iterable[str]) -> set[str]:
        # Two levels, since several packages may share a namespace such as `opentelemetry`.
        paths = [name.removesuffix(".py").split("/") for name in files if name.endswith(".py")]
        return {".".join(path[:depth]) for path in paths for depth in (1, 2)}

    in_tab = modules(name for source in bundled for name in source.files)
    here = modules(file.as_posix() for each in distributions() for file in each.files or [])
    return sorted(name for name in here - in_tab if "." not in name or name.split(".")[0] in in_tab)


def compiled(
    sources: list[Source], pyodide: Path, cache: Path, advance: Callable[[float], None]
) -> dict[str, Path]:
    """Each source's archive, by its name. `advance` is told the share that has just been done."""
    folder = cache / "compiled"
    folder.mkdir(exist_ok=True)
    archives = {source.name: folder / source.file_name() for source in sources}
    missing = [source for source in sources if not archives[source.name].exists()]

    def compile_all(batch: list[Source]) -> float:
        with TemporaryDirectory(dir=cache) as scratch:
            jobs = {f"{source.name}.in": archives[source.name].name for source in batch}
            Path(scratch, "jobs.json").write_text(json.dumps(jobs), encoding="utf-8")
            for source in batch:
                with zipfile.ZipFile(Path(scratch, f"{source.name}.in"), "w") as archive:
                    for name, content in source.files.items():
                        archive.writestr(name, content)
            tools.run("node", "node", _COMPILER.with_suffix(".mjs"), pyodide, scratch)
            for made in jobs.values():
                Path(scratch, made).replace(folder / made)
        return len(batch) / len(missing)

    batches = [missing[start : start + _AT_A_TIME] for start in range(0, len(missing), _AT_A_TIME)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for share in pool.map(compile_all, batches):
            advance(share)
    return archives


def _unzipped(path: Path) -> dict[str, bytes]:
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist() if not _UNUSED.search(name)}
