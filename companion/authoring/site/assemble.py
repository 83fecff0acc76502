"""Put the site together in a scratch folder, and copy it into place once it is whole."""

import json
import shutil
import zlib
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from companion.authoring.site import archives, downloads, licences, lite, pages, tools
from companion.course import languages
from companion.render.errors import CompanionError
from companion.render.messages import tr

RELEASE = Path("course", "release.json")
_RUNTIME = ("pyodide.mjs", "pyodide.asm.mjs", "pyodide-lock.json")

Report = Callable[[str, float], None]
"""Is told what is being done, and the share of the whole that has just been finished."""


def build(folder: Path, cache: Path, report: Report = lambda doing, share: None) -> None:
    folder = folder.resolve()
    if folder.exists() and not (folder / RELEASE).is_file() and not _is_empty(folder):
        raise CompanionError(
            tr(
                "{folder} holds something other than a site. Choose a new or empty folder.",
                folder=folder,
            )
        )
    tools.require()
    cache.mkdir(parents=True, exist_ok=True)
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as scratch:
        site = Path(scratch, "site")
        _write(site, cache.resolve(), report)
        # What the host needs, such as .git or CNAME, stays.
        for part in site.iterdir():
            if (folder / part.name).is_dir():
                shutil.rmtree(folder / part.name)
        shutil.copytree(site, folder, dirs_exist_ok=True)


def _is_empty(folder: Path) -> bool:
    return folder.is_dir() and not any(folder.iterdir())


def _write(site: Path, cache: Path, report: Report) -> None:
    codes = languages.known()
    report(tr("Downloading Python and its packages"), 0)
    pyodide = downloads.pyodide(cache)
    wheels = [*downloads.wheels(cache), *lite.kernel_wheels()]
    packages = [archives.course(), *(archives.from_wheel(wheel, codes) for wheel in wheels)]

    compiling = tr("Compiling them, which takes minutes the first time")
    report(compiling, 0.15)
    python = archives.standard_library(pyodide)
    made = archives.compiled(
        [python, *packages], pyodide, cache, lambda share: report(compiling, 0.7 * share)
    )

    report(tr("Writing the site"), 0)
    lite.write(site)
    for folder, files in {
        pyodide.name: [pyodide / name for name in _RUNTIME],
        "packages": list(made.values()),
    }.items():
        (site / folder).mkdir()
        for file in files:
            shutil.copyfile(file, site / folder / file.name)
    interpreter = zlib.compress((pyodide / "pyodide.asm.wasm").read_bytes())
    (site / pyodide.name / "pyodide.asm.wasm.deflated").write_bytes(interpreter)
    of_pyodide = archives.from_wheel(downloads.wheel_with_pyodides_licence(cache), codes)
    licences.write(site, packages, of_pyodide)
    release = {
        "id": made[packages[0].name].stem,
        "pyodide": pyodide.name,
        "standardLibrary": f"packages/{made[python.name].name}",
        "importHook": packages[0].files["companion/tab/packages.py"].decode(),
        "archives": [
            {"name": each.name, "modules": each.modules, "file": f"packages/{made[each.name].name}"}
            for each in packages
        ],
        "onlyOnDesktop": archives.only_on_desktop(packages),
        "languages": pages.write_openings(site, codes),
    }
    (site / RELEASE).write_text(json.dumps(release), encoding="utf-8")
    # Or GitHub Pages, serving a branch, leaves out every file whose name starts with "_".
    (site / ".nojekyll").touch()
