"""List what the site bundles, with the licence texts that each part came with."""

import re
from dataclasses import dataclass
from email import message_from_bytes
from importlib.metadata import distribution
from pathlib import Path

from companion.authoring.site import pages
from companion.authoring.site.archives import Source
from companion.authoring.site.downloads import PINS
from companion.render.messages import tr

_TEXT = re.compile(r"\.dist-info/(licenses/|LICEN[CS]E|COPYING|NOTICE)", re.IGNORECASE)
_FRONT_END = ("jupyterlite-core", "jupyterlite-pyodide-kernel", "jupyterlab-widgets")


@dataclass(frozen=True)
class Part:
    name: str
    version: str
    licence: str
    texts: list[str]
    """Addresses, from the site's root."""


def write(site: Path, packages: list[Source], of_pyodide: Source) -> None:
    pyodide, python = PINS["pyodide"], PINS["python"]
    bundled = sorted(site.rglob("third-party-licenses.json"))
    # Its licence file is Python's own.
    of_python = next(each for each in packages if each.name == "typing_extensions")
    # The MPL asks that people be told where the source is.
    source = f"https://github.com/pyodide/pyodide/tree/{pyodide}"
    notices = f"https://docs.python.org/{python}/license.html"
    parts = [
        Part("Pyodide", pyodide, "MPL-2.0", [*_texts(site, "pyodide", of_pyodide), source]),
        Part("Python", python, "PSF-2.0", [*_texts(site, "python", of_python), notices]),
        *(_part(site, _installed(name)) for name in _FRONT_END),
        Part(tr("JavaScript libraries"), "", "", [p.relative_to(site).as_posix() for p in bundled]),
        *(_part(site, package) for package in sorted(packages, key=lambda each: each.name)),
    ]
    pages.render(
        "licences.html", site / "licences.html", language="en", heading=tr("Licences"), parts=parts
    )


def _installed(name: str) -> Source:
    records = (each for each in distribution(name).files or [] if ".dist-info" in each.parts[0])
    return Source(name, {each.as_posix(): each.read_binary() for each in records})


def _part(site: Path, package: Source) -> Part:
    files = package.files
    facts = message_from_bytes(next(files[n] for n in files if n.endswith(".dist-info/METADATA")))
    kinds = [each for each in facts.get_all("Classifier", []) if each.startswith("License ::")]
    stated = facts["License-Expression"] or next(iter(kinds), None) or facts["License"] or ""
    licence = str(stated).rpartition(":: ")[2].partition("\n")[0]
    return Part(facts["Name"], facts["Version"], licence, _texts(site, package.name, package))


def _texts(site: Path, folder: str, package: Source) -> list[str]:
    texts = []
    for name in filter(_TEXT.search, package.files):
        inside = name.partition("/")[2].removeprefix("licenses/").removesuffix(".txt")
        texts.append(f"licences/{folder}/{inside}.txt")
        (site / texts[-1]).parent.mkdir(parents=True, exist_ok=True)
        (site / texts[-1]).write_bytes(package.files[name])
    return texts
