"""Fetch Pyodide with npm and the pinned wheels with pip, unless the cache has them."""

import sys
import tarfile
import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory

from companion.authoring.site import tools

PINS = tomllib.loads(Path(__file__).with_name("pins.toml").read_text(encoding="utf-8"))


def pyodide(cache: Path) -> Path:
    folder = cache / f"pyodide-{PINS['pyodide']}"
    if not folder.exists():
        with TemporaryDirectory(dir=cache) as scratch:
            tools.run(
                "npm", "npm", "pack", f"pyodide@{PINS['pyodide']}", "--pack-destination", scratch
            )
            with tarfile.open(next(Path(scratch).glob("*.tgz"))) as archive:
                archive.extractall(scratch, filter="data")
            # Another build may have got there first.
            if not folder.exists():
                Path(scratch, "package").rename(folder)
    return folder


def wheels(cache: Path) -> list[Path]:
    return [
        *_wheels(cache, PINS["same"] | PINS["newer"], PINS["platform"]),
        *_wheels(cache, PINS["stripped"], "manylinux_2_28_x86_64"),
    ]


def wheel_with_pyodides_licence(cache: Path) -> Path:
    return _wheels(cache, PINS["licence"], PINS["platform"])[0]


def _wheels(cache: Path, pins: dict[str, str], platform: str) -> list[Path]:
    folder = cache / f"wheels-{PINS['platform']}"
    folder.mkdir(exist_ok=True)

    def cached(name: str) -> Path | None:
        start = f"{name.replace('-', '_')}-{pins[name]}-"
        return next(
            (each for each in folder.iterdir() if each.name.lower().startswith(start)), None
        )

    if missing := [f"{name}=={pins[name]}" for name in pins if not cached(name)]:
        with TemporaryDirectory(dir=folder) as scratch:
            # pip would work out dependencies for this machine, and not for a tab.
            options = ["--no-deps", "--only-binary=:all:", "--dest", scratch]
            target = ["--platform", platform, "--python-version", PINS["python"]]
            tools.run("pip", sys.executable, "-m", "pip", "download", *options, *target, *missing)
            for new in Path(scratch).iterdir():
                new.replace(folder / new.name)
    return [wheel for name in pins if (wheel := cached(name))]
